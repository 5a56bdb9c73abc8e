"""What a model says about one text."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Nearby:
    intent: str
    distance: float
    confidence: float = 0.0
    """The chance that it is the right answer."""


@dataclass(frozen=True)
class Example:
    text: str
    intent: str
    distance: float


@dataclass(frozen=True)
class Prediction:
    text: str
    intent: str | None
    """None if the text is of no known intent."""
    nearest: str
    """The closest intent, also when the text is unknown."""
    score: float
    """How far outside the boundary the text is. Below 0, it is inside."""
    candidates: tuple[Nearby, ...]
    """The closest intents, closest first: three, or `top`."""
    examples: tuple[Example, ...] = ()
    """With `explain`, the three closest training sentences."""
    truncated: bool = False
    """Whether it was too long to be read at once."""
    confidence: float = 0.0
    """The chance that `nearest` is the right answer, from 0 to 1."""
    requests: tuple[str, ...] = ()
    """Every intent that the text asks for, in order. An unknown text has none."""
    like_out_of_scope: bool = False
    """Whether it is unknown, and like the rows that the model learnt to reject."""

    def as_dict(self) -> dict[str, Any]:
        """Plain values, for JSON. It has `examples` only if there are any."""
        fields = vars(self) | {
            name: [dict(vars(each)) for each in getattr(self, name)] for name in ("candidates", "examples")
        }
        fields["requests"] = list(self.requests)
        return {name: value for name, value in fields.items() if name != "examples" or value}
