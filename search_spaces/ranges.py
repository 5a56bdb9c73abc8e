"""The two kinds of range that may stand in a space in place of a value."""

import math
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from trainers.common.frozen import Frozen

_MOST_WHOLE_POINTS = 10


class Interval(Frozen):
    """An interval holds all numbers from `low` to `high`, or only the whole ones if both ends are `int`."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        """Refuse ends that are swapped, and a logarithmic range that reaches 0."""
        if self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high}); swap them")
        if self.log and self.low <= 0:
            raise ValueError("a log range needs a low above 0")
        return self

    @property
    def whole(self) -> bool:
        """Say whether the range holds only whole numbers."""
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def is_log_scaled(self) -> bool:
        return self.log

    @property
    def corners(self) -> list[Any]:
        """Return the two ends."""
        return [self.low, self.high]

    @property
    def first(self) -> int | float:
        """Return the middle, where a search starts if the recipe's value is outside the range."""
        return self.at(0.5)

    @property
    def grid(self) -> list[Any]:
        """List the values that a grid tries: a few whole numbers in full, or else the ends and the middle."""
        if self.whole and self.high - self.low < _MOST_WHOLE_POINTS:
            return list(range(int(self.low), int(self.high) + 1))
        return list(dict.fromkeys([self.low, self.at(0.5), self.high]))

    def holds(self, value: Any) -> bool:
        """Say whether this value is a number between the ends."""
        return isinstance(value, int | float) and self.low <= value <= self.high

    def at(self, share: float) -> int | float:
        """Return the value that lies this share of the way along the range, for 0 ≤ share < 1."""
        low = self.low
        # Rounding down gives the last whole number its share only if the range reaches one further.
        high = self.high + 1 if self.whole else self.high
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        if self.whole:
            return min(math.floor(value), self.high)
        rounded = float(f"{value:.4g}")
        return min(max(rounded, low), self.high)


class Choices(Frozen):
    """This range holds only the values that it lists."""

    choices: list[bool | int | float | str | list[Any] | None] = Field(min_length=1)

    @property
    def is_log_scaled(self) -> bool:
        """Say whether these are numbers that grow by factors, as 1, 3, 10 and 30 do, and not by steps."""
        numbers = sorted({choice for choice in self.choices if isinstance(choice, int | float)})
        if len(numbers) < 3 or numbers[0] <= 0:
            return False
        steps = np.diff(numbers)
        factors = np.diff(np.log(numbers))
        return bool(factors.std() / factors.mean() < steps.std() / steps.mean())

    @property
    def corners(self) -> list[Any]:
        """Return all choices, as any of them may be an extreme."""
        return self.choices

    @property
    def first(self) -> Any:
        """Return the first choice, where a search starts if the recipe's value is not among them."""
        return self.choices[0]

    @property
    def grid(self) -> list[Any]:
        """List the values that a grid tries, which are all choices."""
        return self.choices

    def holds(self, value: Any) -> bool:
        """Say whether this value is one of the choices."""
        return value in self.choices

    def at(self, share: float) -> Any:
        """Return the choice that lies this share of the way along the list, for 0 ≤ share < 1."""
        return self.choices[int(share * len(self.choices))]


Range = Interval | Choices
