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
    branches: list[ResolvedSpace]
    """The first has the starting recipe."""
    strategy: Strategy = field(default_factory=Strategy)

    @property
    def start(self) -> Settings:
        return self.branches[0].start

    @cached_property
    def corners(self) -> list[Settings]:
        return [settings for branch in self.branches for settings in branch.corners()]

    @property
    def has_proposals(self) -> bool:
        return len(self.branches) > 1 or bool(self.branches[0].section("encoder"))

    def walk(self, pick: Callable[[str, Range, Any], Any]) -> Proposal:
        """`pick(key, range, start)` gives each value in turn, and is asked only for what the earlier ones lead to."""
        proposal: Proposal = {}
        while True:
            branch = self.branch_of(proposal)
            ranges = branch.decided | branch.section("encoder")
            if (key := next((key for key in ranges if key not in proposal), None)) is None:
                return proposal
            proposal[key] = pick(key, ranges[key], branch.values.get(key))

    def nearest(self, *wanted: Mapping[str, Any]) -> Proposal:
        """Each value from the first of these that the space allows, or else from the starting recipe."""

        def pick(key: str, span: Range, start: Any) -> Any:
            offered = [*(values[key] for values in wanted if key in values), start, span.first]
            return next(value for value in offered if span.holds(value))

        return self.walk(pick)

    def grid(self) -> Iterator[Proposal]:
        for branch in self.branches:
            ranges, chosen = branch.section("encoder"), {key: branch.values[key] for key in branch.decided}
            for values in product(*(span.grid for span in ranges.values())):
                yield chosen | dict(zip(ranges, values, strict=True))

    def branch_of(self, values: Mapping[str, Any]) -> ResolvedSpace:
        return next(b for b in self.branches if all(values[key] == b.values[key] for key in b.decided if key in values))

    def at(self, values: Mapping[str, Any]) -> Settings:
        return self.branch_of(values).at(values)

    def effective(self, proposal: Proposal) -> str:
        """Equal for proposals that differ only in what has no effect."""
        settings = self.at(proposal)
        unused = {key for key in settings.unused() if key.startswith("encoder.")}
        return json.dumps({key: value for key, value in from_settings(settings).items() if key not in unused})

    def boundary_candidates(self, proposal: Proposal, without: str = "") -> list[dict[str, Any]]:
        """A Latin hypercube over the boundary's ranges, the same for all folds. The starting recipe's comes first."""
        branch, random = self.branch_of(proposal), np.random.RandomState(0)
        ranges = {key: span for key, span in branch.section("boundary").items() if key != without}
        shares = {key: (random.permutation(BOUNDARY_CANDIDATES) + 0.5) / BOUNDARY_CANDIDATES for key in ranges}
        drawn = [{key: ranges[key].at(float(shares[key][i])) for key in shares} for i in range(BOUNDARY_CANDIDATES)]
        drawn[0] |= {key: start for key, start in branch.values.items() if key in ranges and ranges[key].holds(start)}
        # The recipe may have no value for an option of a user's own.
        drawn[0] |= {k: span.first for k, span in ranges.items() if ".options." in k and k not in branch.values}
        # Neighbours that agree on dropout are fitted together, which is far quicker.
        first_dropout = drawn[0].get("boundary.dropout")
        drawn.sort(key=lambda candidate: candidate.get("boundary.dropout") != first_dropout)
        return list({json.dumps(candidate): candidate for candidate in drawn}.values())

    def boundary_count(self, method: str) -> int:
        """Say roughly how many boundaries a trial of this method fits. A threshold needs no fit of its own."""
        ranges = self.branch_of({"method": method}).section("boundary")
        spans = [span for key, span in ranges.items() if key != "boundary.keep"]
        sizes = [len(span.choices) if isinstance(span, Choices) else BOUNDARY_CANDIDATES for span in spans]
        return min(math.prod(sizes), BOUNDARY_CANDIDATES)

    def with_training(self, wanted: Mapping[str, Any]) -> "SpaceTree":
        """Fix all but the boundary, at these values as far as the space allows them."""
        proposal = self.nearest(wanted)
        branch = self.branch_of(proposal)
        return SpaceTree([ResolvedSpace(branch.at(proposal), branch.section("boundary"))])

    @cached_property
    def log_scaled(self) -> list[str]:
        """List the settings whose values the space spreads on a logarithmic scale."""
        return sorted({key for branch in self.branches for key, span in branch.ranges.items() if span.is_log_scaled})
