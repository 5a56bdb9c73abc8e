"""What a model says about one text."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Nearby:
    """This is an intent that lies near a text."""

    intent: str
    distance: float
    confidence: float = 0.0
    """This is the chance that it is the right answer."""


@dataclass(frozen=True)
class Example:
    """This is a training sentence that lies near a text."""

    text: str
    intent: str
    distance: float


@dataclass(frozen=True)
class Prediction:
    """This is a model's answer to one text."""

    text: str
    intent: str | None
    """This is None if the text is of no known intent, or if the model is not sure enough of a risky one."""
    nearest: str
    """This is the closest intent, also when the text is unknown."""
    score: float
    """This says how far outside the boundary the text is. Below 0, it is inside."""
    candidates: tuple[Nearby, ...]
    """These are the closest intents, closest first: three, or `top`."""
    examples: tuple[Example, ...] = ()
    """These are the three closest training sentences, if `explain` was given."""
    truncated: bool = False
    """This says whether the text was too long to be read at once."""
    confidence: float = 0.0
    """This is the chance that `nearest` is the right answer, from 0 to 1."""
    requests: tuple[str, ...] = ()
    """This lists every intent that the text asks for, in order. An unknown text has none."""
    like_out_of_scope: bool = False
    """This says whether the text is unknown, and like the rows that the model learnt to reject."""

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as plain values, for JSON. `examples` is left out if there are none."""
        fields = dict(vars(self))
        fields["candidates"] = [dict(vars(candidate)) for candidate in self.candidates]
        fields["examples"] = [dict(vars(example)) for example in self.examples]
        fields["requests"] = list(self.requests)
        if not self.examples:
            del fields["examples"]
        return fields
