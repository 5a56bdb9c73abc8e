"""A space's settings as Optuna's parameters."""

from collections import defaultdict
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from search_spaces.ranges import Choices, Range
from search_spaces.tree import SpaceTree
from search_spaces.values import as_typed


class Parameters:
    def __init__(self, space: SpaceTree) -> None:
        self.space = space
        self._kinds: dict[str, list[Any]] = defaultdict(list)
        for branch in space.branches:
            for key, span in (branch.decided | branch.ranges).items():
                if _kind(span) not in self._kinds[key]:
                    self._kinds[key].append(_kind(span))

    def name(self, key: str, span: Range) -> str:
        """Optuna lets a name have one list of choices, and branches may have several."""
        index = self._kinds[key].index(_kind(span))
        return f"{key} #{index + 1}" if index else key

    def suggest(self, trial: optuna.Trial, key: str, span: Range) -> Any:
        name = self.name(key, span)
        if isinstance(span, Choices):
            offered = list(map(_scalar, span.choices))
            return span.choices[offered.index(trial.suggest_categorical(name, offered))]
        if span.whole:
            return trial.suggest_int(name, int(span.low), int(span.high), log=span.log)
        return trial.suggest_float(name, span.low, span.high, log=span.log)

    def ranges(self, values: dict[str, Any]) -> dict[str, Range]:
        """Of those of these values that were searched."""
        # An earlier form of the space may have had another branch.
        branch = self.space.branch_of(self.space.nearest(values))
        return {
            k: span for k, span in (branch.decided | branch.ranges).items() if k in values and span.holds(values[k])
        }

    def params(self, values: dict[str, Any]) -> dict[str, Any]:
        return {self.name(key, span): _scalar(values[key]) for key, span in self.ranges(values).items()}

    def distributions(self, values: dict[str, Any]) -> dict[str, BaseDistribution]:
        return {self.name(key, span): _distribution(span) for key, span in self.ranges(values).items()}


def _kind(span: Range) -> Any:
    return span if isinstance(span, Choices) else (span.whole, span.log)


def _scalar(value: Any) -> Any:
    return as_typed(value) if isinstance(value, list) else value


def _distribution(span: Range) -> BaseDistribution:
    if isinstance(span, Choices):
        return CategoricalDistribution(list(map(_scalar, span.choices)))
    if span.whole:
        return IntDistribution(int(span.low), int(span.high), log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)
