"""A space's settings as Optuna's parameters."""

from collections import defaultdict
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from search_spaces.ranges import Choices, Range
from search_spaces.tree import SpaceTree
from search_spaces.values import as_typed


class Parameters:
    """It translates between a space's settings and ranges, and Optuna's parameters and distributions."""

    def __init__(self, space: SpaceTree) -> None:
        self.space = space
        self._kinds: dict[str, list[Any]] = defaultdict(list)
        for branch in space.branches:
            for key, span in (branch.decided | branch.ranges).items():
                if _kind(span) not in self._kinds[key]:
                    self._kinds[key].append(_kind(span))

    def name(self, key: str, span: Range) -> str:
        """Return Optuna's name for a setting with this range: its key, or such as `key #2` for a further range.

        Optuna lets a name have one list of choices, and branches may have several.
        """
        index = self._kinds[key].index(_kind(span))
        return f"{key} #{index + 1}" if index else key

    def suggest(self, trial: optuna.Trial, key: str, span: Range) -> Any:
        """Ask an Optuna trial for a value of this setting within its range, and return the value."""
        name = self.name(key, span)
        if isinstance(span, Choices):
            offered = list(map(_scalar, span.choices))
            return span.choices[offered.index(trial.suggest_categorical(name, offered))]
        if span.whole:
            return trial.suggest_int(name, int(span.low), int(span.high), log=span.log)
        return trial.suggest_float(name, span.low, span.high, log=span.log)

    def ranges(self, values: dict[str, Any]) -> dict[str, Range]:
        """Return the range of each of these values that the space searches, if the value lies within it."""
        # An earlier form of the space may have had another branch.
        branch = self.space.branch_of(self.space.nearest(values))
        searched = branch.decided | branch.ranges
        return {key: span for key, span in searched.items() if key in values and span.holds(values[key])}

    def params(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the searched ones of these values as Optuna's parameters."""
        return {self.name(key, span): _scalar(values[key]) for key, span in self.ranges(values).items()}

    def values(self, params: dict[str, Any]) -> dict[str, Any]:
        """Return Optuna's parameters as the values of settings, by their keys."""
        values = {}
        for name, value in params.items():
            key = name.partition(" #")[0]
            values[key] = value
            for kind in self._kinds.get(key, ()):
                if isinstance(kind, Choices):
                    values[key] = next((choice for choice in kind.choices if _scalar(choice) == value), values[key])
        return values

    def distributions(self, values: dict[str, Any]) -> dict[str, BaseDistribution]:
        """Return Optuna's distribution for each of the searched ones of these values."""
        return {self.name(key, span): _distribution(span) for key, span in self.ranges(values).items()}


def _kind(span: Range) -> Any:
    """Return what Optuna needs to be equal among ranges that share one name."""
    return span if isinstance(span, Choices) else (span.whole, span.log)


def _scalar(value: Any) -> Any:
    """Return a choice as Optuna can store it, which for a list is as text."""
    return as_typed(value) if isinstance(value, list) else value


def _distribution(span: Range) -> BaseDistribution:
    """Return Optuna's distribution for a range."""
    if isinstance(span, Choices):
        return CategoricalDistribution(list(map(_scalar, span.choices)))
    if span.whole:
        return IntDistribution(int(span.low), int(span.high), log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)
