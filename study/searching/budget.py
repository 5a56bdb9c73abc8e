"""What a search can still afford, so that its confirmation, its seeds and its model end on time."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from study.data.folds import ROW_PARTS
from study.data.protocols import RUN_PARTS, Protocol
from study.plan.costs import SECONDS_A_FOLD, START_SECONDS, Costs, Pace
from study.searching.search import Search
from study.store.reader import Record
from trainers.settings import Settings

# Time is kept for so many cheap trials on a newly trained encoder.
_VIEWS_OF_AN_ENCODER = 3
# The share of its time by which a search may end late, rather than give up a round of folds that it has begun.
_GRACE = 0.05


@dataclass
class Budget:
    search: Search
    protocols: list[Protocol]
    """One for each place."""
    costs: dict[str, Costs]
    """By dataset."""
    seeds: range
    """How many may be run: from the fewest to the most."""
    deadline: float = math.inf
    """By `time.monotonic`."""
    grace: float = 0.0
    slots: int = 1
    _paid_folds: dict[str | None, int] = field(default_factory=dict)
    _timed: dict[str | None, float] = field(default_factory=dict)
    _paid_stages: set[object] = field(default_factory=set)

    def allow(self, since: float, seconds: float) -> None:
        self.deadline, self.grace = since + seconds, _GRACE * seconds

    @property
    def pace(self) -> Pace:
        return self.costs[self.search.dataset].pace

    def record(self, settings: Settings, folds: int, columns: Record) -> None:
        """A trial has run so many folds, whose encoders are now in the cache."""
        for costs in self.costs.values() if columns.get("matmul_rate") else ():
            costs.pace = Pace(columns["matmul_rate"], columns["on_gpu"])
        if not self.search.seconds:
            return
        key, seconds = settings.training_key(), columns.get("fold_seconds") or 0.0
        if folds > self._paid_folds.get(key, 0):
            if folds == 1:
                # A first fold also loads libraries and the model, and encodes the texts, which may take far longer.
                own, stages = self._expected_fold(settings), sum(self._stages(settings).values())
                seconds = max(seconds - START_SECONDS, 0.0) * own / (own + stages)
            self._paid_folds[key], self._timed[key] = folds, seconds
        self._paid_stages |= self._stages(settings).keys()

    def seconds_short(self, settings: Settings, folds: range, rivals: Iterable[Settings] = ()) -> float:
        """By how much the search would end late, if a trial ran these folds, and then it or a rival won."""
        if self.deadline == math.inf:
            return -math.inf
        paid, stages = self._paid_folds.get(settings.training_key(), 0), self._stages(settings)
        racing = sum(self._judging if fold < paid else self._fold(settings) for fold in folds)
        racing += sum(seconds for stage, seconds in stages.items() if stage not in self._paid_stages)
        if settings.training_key() and not paid:
            racing += _VIEWS_OF_AN_ENCODER * len(folds) * self._judging
        ending = max(self._ending(each, self.search.folds) for each in (settings, *rivals))
        return time.monotonic() + racing + ending - self.deadline

    def seconds_for(self, settings: Settings) -> float:
        """The time limit with which a search would try these settings, with some to spare."""
        stages = self._stages(self.search.space.start) | self._stages(settings)
        racing = self.search.folds * self._fold(settings) + sum(stages.values())
        return 1.1 * (START_SECONDS + racing + self._ending(settings, self.search.folds))

    def fresh_folds(self, contender: Settings) -> int:
        """One round, in which each intent is hidden once, if the time does not allow all."""
        if self.search.training:
            # Only its boundary is in question, and each fold costs a training.
            return self.search.folds
        most = self.search.fold_count
        in_time = self.deadline == math.inf or time.monotonic() + self._ending(contender, most) <= self.deadline
        return most if in_time or not contender.training_key() else self.search.folds

    def seeds_of(self, winner: Settings, fresh_folds: int) -> int:
        """As many as end in time, or no later than the fewest would."""
        if len(self.seeds) == 1 or not winner.training_key():
            return self.seeds[-1]
        left = max(self.deadline - time.monotonic(), self._runs(winner, self.seeds[0], fresh_folds))
        return max(count for count in self.seeds if self._runs(winner, count, fresh_folds) <= left)

    def _ending(self, winner: Settings, fresh_folds: int) -> float:
        confirming = self._rounds(fresh_folds) * (self._fold(winner) + self._fold(self.search.space.start))
        seeds = self.seeds[0] if winner.training_key() else self.seeds[-1]
        return confirming + self._runs(winner, seeds, fresh_folds)

    def _runs(self, winner: Settings, seeds: int, fresh_folds: int) -> float:
        if not seeds:
            return 0.0
        slowness, seconds = self._fold(winner) / self._expected_fold(winner), 0.0
        for protocol in self.protocols:
            costs, test, places = self.costs[protocol.dataset.name], len(protocol.dataset.test), len(self.protocols)
            whole = costs.training(winner, len(protocol.split.train)) + costs.encoding(winner, _pool(protocol))
            if protocol.is_cross_validated:
                # The first seeds are the confirmation's folds. No seed fits the model itself, so `export` has to.
                shared = fresh_folds if self.search.folds == RUN_PARTS and not protocol.place.shots else 0
                seconds += self._rounds(max(seeds - shared, 0)) * self._fold(winner) / places + slowness * whole
            else:
                each = slowness * (self._judging / places + whole + costs.encoding(winner, test))
                seconds += self._rounds(seeds) * each + sum(costs.frozen_stages(winner, test).values()) / self.slots
        return seconds

    def _stages(self, settings: Settings) -> dict[object, float]:
        """Whole splits are encoded, with the intents that only other seeds know."""
        rows = {p.dataset.name: sum(len(getattr(p.dataset, split)) for split in p.pooled) for p in self.protocols}
        return {
            (name, stage): seconds
            for name, count in rows.items()
            for stage, seconds in self.costs[name].frozen_stages(settings, count).items()
        }

    def _rounds(self, jobs: int) -> int:
        return math.ceil(jobs / self.slots)

    @property
    def _judging(self) -> float:
        return self._timed.get(None) or SECONDS_A_FOLD * len(self.protocols)

    def _fold(self, settings: Settings) -> float:
        """With its training. A quick fold may have come from the cache, so only a slow one corrects the estimate."""
        return max(self._expected_fold(settings), self._timed.get(settings.training_key(), 0))

    def _expected_fold(self, settings: Settings) -> float:
        share = (1 - 1 / self.search.folds) * (1 - 1 / ROW_PARTS)
        pools = [(self.costs[protocol.dataset.name], _pool(protocol)) for protocol in self.protocols]
        return self._judging + sum(
            costs.training(settings, share * rows, share) + costs.encoding(settings, rows) for costs, rows in pools
        )


def _pool(protocol: Protocol) -> int:
    return len(protocol.split.train) + len(protocol.split.dev)
