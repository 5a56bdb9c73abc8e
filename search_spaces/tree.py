"""All that a search may choose among. A *proposal* is one way through it, short of the boundary's settings."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from search_spaces.ranges import Choices, Range
from search_spaces.resolved import ResolvedSpace
from search_spaces.strategy import Strategy
from search_spaces.values import from_settings
from trainers.settings import Settings

BOUNDARY_CANDIDATES = 300
Proposal = dict[str, Any]


@dataclass(frozen=True)
class SpaceTree:
    """The tree holds all branches of a space, for one dataset and ratio."""

    branches: list[ResolvedSpace]
    """The first branch has the starting recipe."""
    strategy: Strategy = field(default_factory=Strategy)

    @property
    def start(self) -> Settings:
        """Return the settings of the starting recipe."""
        return self.branches[0].start

    @cached_property
    def corners(self) -> list[Settings]:
        """List the settings at each end or choice of each range, in all branches."""
        return [settings for branch in self.branches for settings in branch.corners()]

    @property
    def has_proposals(self) -> bool:
        """Say whether there is more to choose than the boundary, so that a search needs several trials."""
        return len(self.branches) > 1 or bool(self.branches[0].section("encoder"))

    def walk(self, pick: Callable[[str, Range, Any], Any]) -> Proposal:
        """Build a proposal by asking `pick(key, range, start)` for one value after another.

        It is asked only for the settings that the earlier values lead to.
        """
        proposal: Proposal = {}
        while True:
            branch = self.branch_of(proposal)
            ranges = branch.decided | branch.section("encoder")
            open_keys = [key for key in ranges if key not in proposal]
            if not open_keys:
                return proposal
            key = open_keys[0]
            proposal[key] = pick(key, ranges[key], branch.values.get(key))

    def nearest(self, *wanted: Mapping[str, Any]) -> Proposal:
        """Return the proposal that is nearest to the wanted values.

        Each value comes from the first mapping that has one which the space allows, or else from the starting recipe.
        """

        def pick(key: str, span: Range, start: Any) -> Any:
            offered = [values[key] for values in wanted if key in values]
            offered += [start, span.first]
            return next(value for value in offered if span.holds(value))

        return self.walk(pick)

    def grid(self) -> Iterator[Proposal]:
        """Yield a proposal for each point of the grid over the encoder's ranges, branch by branch."""
        for branch in self.branches:
            ranges = branch.section("encoder")
            chosen = {key: branch.values[key] for key in branch.decided}
            for values in product(*(span.grid for span in ranges.values())):
                yield chosen | dict(zip(ranges, values, strict=True))

    def branch_of(self, values: Mapping[str, Any]) -> ResolvedSpace:
        """Return the first branch whose choices agree with these values."""

        def agrees(branch: ResolvedSpace) -> bool:
            return all(values[key] == branch.values[key] for key in branch.decided if key in values)

        return next(filter(agrees, self.branches))

    def at(self, values: Mapping[str, Any]) -> Settings:
        """Return the full settings that these values give, in the branch that they belong to."""
        return self.branch_of(values).at(values)

    def effective(self, proposal: Proposal) -> str:
        """Return a text that is equal for proposals that differ only in settings with no effect."""
        settings = self.at(proposal)
        unused = {key for key in settings.unused() if key.startswith("encoder.")}
        return json.dumps({key: value for key, value in from_settings(settings).items() if key not in unused})

    def boundary_candidates(self, proposal: Proposal, without: str = "", seed: int = 0) -> list[dict[str, Any]]:
        """List the boundary values that a trial tries, beginning with the starting recipe's.

        They are a Latin hypercube over the boundary's ranges but for the key `without`, and the same for all folds.
        An enqueued proposal may have boundary values of its own, which all candidates then keep.
        """
        branch = self.branch_of(proposal)
        ranges = {key: span for key, span in branch.section("boundary").items() if key != without}
        ranges |= {key: Choices(choices=[proposal[key]]) for key in ranges if key in proposal}
        random = np.random.RandomState(seed)
        candidates: list[dict[str, Any]] = [{} for _ in range(BOUNDARY_CANDIDATES)]
        for key, span in ranges.items():
            shares = (random.permutation(BOUNDARY_CANDIDATES) + 0.5) / BOUNDARY_CANDIDATES
            for candidate, share in zip(candidates, shares, strict=True):
                candidate[key] = span.at(float(share))

        first = candidates[0]
        for key, span in ranges.items():
            if key in branch.values and span.holds(branch.values[key]):
                first[key] = branch.values[key]
            elif key not in branch.values and ".options." in key:
                # The recipe may have no value for an option of a user's own.
                first[key] = span.first

        # Neighbours that agree on dropout are fitted together, which is far quicker.
        candidates.sort(key=lambda candidate: candidate.get("boundary.dropout") != first.get("boundary.dropout"))
        distinct = {json.dumps(candidate): candidate for candidate in candidates}
        return list(distinct.values())

    def boundary_count(self, method: str) -> int:
        """Say roughly how many boundaries a trial of this method fits. A threshold needs no fit of its own."""
        ranges = self.branch_of({"method": method}).section("boundary")
        spans = [span for key, span in ranges.items() if key != "boundary.keep"]
        sizes = [len(span.choices) if isinstance(span, Choices) else BOUNDARY_CANDIDATES for span in spans]
        return min(math.prod(sizes), BOUNDARY_CANDIDATES)

    def with_training(self, wanted: Mapping[str, Any]) -> "SpaceTree":
        """Return a space in which all but the boundary is fixed, as near to these values as is allowed."""
        proposal = self.nearest(wanted)
        branch = self.branch_of(proposal)
        return SpaceTree([ResolvedSpace(branch.at(proposal), branch.section("boundary"))])

    def ranges_by_method(self) -> dict[str, dict[str, list[dict[str, Any]]]]:
        """Return each method's searched settings as plain data, each with the ranges that its branches give it."""
        by_method: dict[str, dict[str, list[dict[str, Any]]]] = {}
        for branch in self.branches:
            ranges = by_method.setdefault(branch.start.method, {})
            for key, span in (branch.decided | branch.ranges).items():
                if span.model_dump() not in ranges.setdefault(key, []):
                    ranges[key].append(span.model_dump())
        return by_method

    @cached_property
    def log_scaled(self) -> list[str]:
        """List the settings whose values the space spreads on a logarithmic scale."""
        keys: set[str] = set()
        for branch in self.branches:
            keys.update(key for key, span in branch.ranges.items() if span.is_log_scaled)
        return sorted(keys)
