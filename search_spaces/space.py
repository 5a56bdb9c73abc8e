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
    """An override's `when` may ask about these facts, besides the method, the model and the settings."""

    dataset: str
    known_ratio: float
    own_data: bool = False
    equal_steps: bool = False
    multilingual: bool = False
    marked_rows: bool = False


@dataclass(frozen=True)
class Clause:
    """A clause sets values or ranges where all the conditions in `when` are met."""

    when: dict[str, list[Any]]
    values: dict[str, Any]
    by_user: bool = False

    def applies(self, facts: Mapping[str, Any]) -> bool:
        """Say whether these facts meet all of the clause's conditions."""
        return all(name in facts and facts[name] in allowed for name, allowed in self.when.items())


@dataclass(frozen=True)
class Space:
    """A recipe is a space with no ranges. Later clauses win."""

    name: RecipeName
    clauses: tuple[Clause, ...]
    tuned_for: dict[str, Any] = field(default_factory=dict)
    """If this is a search's winner, it has the `dataset` and `known_ratio` of that search."""
    repeated_keys: tuple[str, ...] = ()
    strategy: Strategy = field(default_factory=Strategy)

    def changed(self, changes: Mapping[str, Any], shown: Mapping[str, Any] | None = None) -> "Space":
        """Return the space with the user's changes over all its values, and under a name that lists them.

        `shown` gives other texts for some of the values in that name.
        """
        if not changes:
            return self
        shown = {**changes, **(shown or {})}
        name = self.name._replace(changes={key: as_typed(shown[key]) for key in sorted(shown)})
        return replace(self.with_values(changes, by_user=True), name=name)

    def with_values(self, values: Mapping[str, Any], by_user: bool = False) -> "Space":
        """Return the space with these values over all others, under the same name."""
        return replace(self, clauses=(*self.clauses, Clause({}, flatten(values), by_user)))

    def asks_about(self, condition: str) -> bool:
        """Say whether any override has a condition on this fact or setting."""
        return any(condition in clause.when for clause in self.clauses)

    def resolve(self, context: RecipeContext, method: str | None = None) -> ResolvedSpace:
        """Return a recipe's only branch in this context, or the branch that a search starts in."""
        return self.branches(context, method)[0]

    def branches(self, context: RecipeContext, method: str | None = None) -> list[ResolvedSpace]:
        """List a branch for each way to choose the method, the model and the settings that conditions ask about."""
        space = self.with_values({"method": method}) if method else self
        asked_about = []
        for clause in self.clauses:
            asked_about += [key for key in clause.when if key == "model" or "." in key]
        keys = list(dict.fromkeys(["method", *asked_about, "model"]))
        branches = list(space._branches(asdict(context), keys, {}))
        models = tuple(dict.fromkeys(branch.start.model for branch in branches))
        branches = [replace(branch, models=models) for branch in branches]
        for branch in branches:
            # This refuses a range that reaches a wrong value.
            branch.corners()
        return branches

    def _branches(self, facts: dict[str, Any], keys: list[str], decided: dict[str, Choices]) -> Iterator[ResolvedSpace]:
        """Yield the branches that follow from these facts, by trying each value of the first of `keys` in turn."""
        values, ranges = self._apply_clauses(facts)
        if not keys:
            yield self._finish_branch(facts, decided)
            return
        key = keys[0]
        span = ranges.get(key)
        if isinstance(span, Interval):
            raise BadInput(f"An override depends on {key}, so give that choices or one value, not low and high.")
        start: Any = (from_settings(Settings()) | values).get(key)
        offered: list[Any] = [start]
        if span:
            offered = span.choices
            decided = decided | {key: span}
        # The branch of the starting value comes first.
        for value in sorted(offered, key=lambda choice: choice != start):
            if key == "method":
                method = Method.parse(value)
                new_facts = {"method": method.name, "loss": method.loss, "detector": method.detector}
            else:
                new_facts = {key: value}
            yield from self._branches(facts | new_facts, keys[1:], decided)

    def _apply_clauses(self, facts: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Range]]:
        """Apply the clauses that these facts meet, in order. Return the values and the ranges that they set."""
        values: dict[str, Any] = {}
        ranges: dict[str, Range] = {}
        for clause in self.clauses:
            if not clause.applies(facts):
                continue
            for key, value in clause.values.items():
                if isinstance(value, Range):
                    ranges[key] = value
                else:
                    values[key] = value
                    ranges.pop(key, None)
        return values, ranges

    def _finish_branch(self, facts: dict[str, Any], decided: dict[str, Choices]) -> ResolvedSpace:
        """Build the branch in which all choices are made. Refuse an override that would undo one of them."""
        values, ranges = self._apply_clauses(facts)
        for key in facts.keys() & (values.keys() | ranges.keys()):
            span = ranges.pop(key, None)
            if span != decided.get(key) or (key not in decided and values[key] != facts[key]):
                raise BadInput(
                    f"An override sets {key}, and depends on what is chosen after it. The method is chosen first, "
                    "and then each setting in the order in which conditions name them. Reorder the overrides."
                )
            values[key] = facts[key]
        given: set[str] = set()
        for clause in self.clauses:
            if clause.by_user and clause.applies(facts):
                given.update(clause.values)
        return ResolvedSpace(to_settings(values), ranges, frozenset(given), decided)
