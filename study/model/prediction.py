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
    """The three closest intents, closest first."""
    examples: tuple[Example, ...] = ()
    """With `explain`, the three closest training sentences."""
    truncated: bool = False
    """Whether the model read only its beginning."""
    confidence: float = 0.0
    """The chance that `nearest` is the right answer, from 0 to 1."""

    def as_dict(self) -> dict[str, Any]:
        """Plain values, for JSON. It has `examples` only if there are any."""
        fields = vars(self) | {
            name: [dict(vars(each)) for each in getattr(self, name)] for name in ("candidates", "examples")
        }
        return {name: value for name, value in fields.items() if name != "examples" or value}
