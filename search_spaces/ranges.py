"""The two kinds of range that may stand in a space in place of a value."""

import math
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from trainers.common.frozen import Frozen

_MOST_WHOLE_POINTS = 10


class Interval(Frozen):
    """Of whole numbers if both ends are `int`."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high}); swap them")
        if self.log and self.low <= 0:
            raise ValueError("a log range needs a low above 0")
        return self

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def is_log_scaled(self) -> bool:
        return self.log

    @property
    def corners(self) -> list[Any]:
        return [self.low, self.high]

    @property
    def first(self) -> int | float:
        """Where a search starts if the recipe's value is outside."""
        return self.at(0.5)

    @property
    def grid(self) -> list[Any]:
        if self.whole and self.high - self.low < _MOST_WHOLE_POINTS:
            return list(range(int(self.low), int(self.high) + 1))
        return list(dict.fromkeys([self.low, self.at(0.5), self.high]))

    def holds(self, value: Any) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def at(self, share: float) -> int | float:
        """The value that this share of the way along the range has, for 0 ≤ share < 1."""
        low, high = self.low, self.high + self.whole
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        return min(math.floor(value) if self.whole else max(float(f"{value:.4g}"), low), self.high)


class Choices(Frozen):
    choices: list[bool | int | float | str | list[Any] | None] = Field(min_length=1)

    @property
    def is_log_scaled(self) -> bool:
        """Say whether these are numbers that grow by factors, as 1, 3, 10 and 30 do, and not by steps."""
        numbers = sorted({choice for choice in self.choices if isinstance(choice, int | float)})
        if len(numbers) < 3 or numbers[0] <= 0:
            return False
        steps, factors = np.diff(numbers), np.diff(np.log(numbers))
        return bool(factors.std() / factors.mean() < steps.std() / steps.mean())

    @property
    def corners(self) -> list[Any]:
        return self.choices

    @property
    def first(self) -> Any:
        return self.choices[0]

    @property
    def grid(self) -> list[Any]:
        return self.choices

    def holds(self, value: Any) -> bool:
        return value in self.choices

    def at(self, share: float) -> Any:
        return self.choices[int(share * len(self.choices))]


Range = Interval | Choices
