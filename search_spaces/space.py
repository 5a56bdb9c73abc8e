"""A recipe or space as it is written, and what it comes to for one dataset and ratio."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from search_spaces.ranges import Choices, Interval, Range
from search_spaces.recipe_name import RecipeName
from search_spaces.resolved import ResolvedSpace
from search_spaces.strategy import Strategy
from search_spaces.values import as_typed, flatten, from_settings, to_settings
from trainers.errors import BadInput
from trainers.settings import Settings
from trainers.settings.methods import Method


@dataclass(frozen=True)
class RecipeContext:
    """What an override's `when` may ask about, besides the method, its parts, the model and the settings."""

    dataset: str
    known_ratio: float
    own_data: bool = False
    equal_steps: bool = False
    multilingual: bool = False
    marked_rows: bool = False


@dataclass(frozen=True)
class Clause:
    when: dict[str, list[Any]]
    values: dict[str, Any]
    by_user: bool = False

    def applies(self, facts: Mapping[str, Any]) -> bool:
        return all(name in facts and facts[name] in allowed for name, allowed in self.when.items())


@dataclass(frozen=True)
class Space:
    """A recipe is a space with no ranges. Later clauses win."""

    name: RecipeName
    clauses: tuple[Clause, ...]
    tuned_for: dict[str, Any] = field(default_factory=dict)
    """Of a search's winner, its `dataset` and `known_ratio`."""
    repeated_keys: tuple[str, ...] = ()
    strategy: Strategy = field(default_factory=Strategy)

    def changed(self, changes: Mapping[str, Any], shown: Mapping[str, Any] | None = None) -> "Space":
        """With values set over all others, and a name that shows it."""
        if not changes:
            return self
        shown = {**changes, **(shown or {})}
        name = self.name._replace(changes={key: as_typed(shown[key]) for key in sorted(shown)})
        return replace(self.with_values(changes, by_user=True), name=name)

    def with_values(self, values: Mapping[str, Any], by_user: bool = False) -> "Space":
        return replace(self, clauses=(*self.clauses, Clause({}, flatten(values), by_user)))

    def asks_about(self, condition: str) -> bool:
        return any(condition in clause.when for clause in self.clauses)

    def resolve(self, context: RecipeContext, method: str | None = None) -> ResolvedSpace:
        """A recipe's only branch, or the one that a search starts in."""
        return self.branches(context, method)[0]

    def branches(self, context: RecipeContext, method: str | None = None) -> list[ResolvedSpace]:
        """One for each way to choose the method, the model and the settings that conditions ask about."""
        space = self.with_values({"method": method}) if method else self
        asked = [key for clause in self.clauses for key in clause.when if key == "model" or "." in key]
        found = list(space._branches(asdict(context), list(dict.fromkeys(["method", *asked, "model"])), {}))
        found = [replace(branch, models=tuple(dict.fromkeys(b.start.model for b in found))) for branch in found]
        for branch in found:
            # This refuses a range that reaches a wrong value.
            branch.corners()
        return found

    def _branches(self, facts: dict[str, Any], keys: list[str], decided: dict[str, Choices]) -> Iterator[ResolvedSpace]:
        values, ranges = self._applied(facts)
        if not keys:
            yield self._resolved(facts, decided)
            return
        key, span = keys[0], ranges.get(keys[0])
        if isinstance(span, Interval):
            raise BadInput(f"An override depends on {key}, so give that choices or one value, not low and high.")
        start: Any = (from_settings(Settings()) | values).get(key)
        offered: list[Any] = span.choices if span else [start]
        for value in sorted(offered, key=lambda choice: choice != start):
            parts = Method.parse(value) if key == "method" else None
            learnt = {"method": parts.name, "loss": parts.loss, "detector": parts.detector} if parts else {key: value}
            yield from self._branches(facts | learnt, keys[1:], decided | ({key: span} if span else {}))

    def _applied(self, facts: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Range]]:
        values: dict[str, Any] = {}
        ranges: dict[str, Range] = {}
        for clause in self.clauses:
            for key, value in clause.values.items() if clause.applies(facts) else ():
                if isinstance(value, Range):
                    ranges[key] = value
                else:
                    values[key] = value
                    ranges.pop(key, None)
        return values, ranges

    def _resolved(self, facts: dict[str, Any], decided: dict[str, Choices]) -> ResolvedSpace:
        values, ranges = self._applied(facts)
        for key in facts.keys() & (values.keys() | ranges.keys()):
            if ranges.pop(key, None) != decided.get(key) or (key not in decided and values[key] != facts[key]):
                raise BadInput(
                    f"An override sets {key}, and depends on what is chosen after it. The method is chosen first, "
                    "and then each setting in the order in which conditions name them. Reorder the overrides."
                )
            values[key] = facts[key]
        given = frozenset(key for c in self.clauses if c.by_user and c.applies(facts) for key in c.values)
        return ResolvedSpace(to_settings(values), ranges, given, decided)
