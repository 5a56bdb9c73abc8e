"""What a search can still afford, so that its confirmation, its seeds and its model end on time."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from study.data.protocols import RUN_PARTS
from study.plan.costs import Pace
from study.plan.estimate import START_SECONDS, TimeEstimate
from study.searching.definition.search import Search
from study.store.reader import Record
from trainers.settings import Settings

# Time is kept for so many cheap trials on a newly trained encoder.
_VIEWS_OF_AN_ENCODER = 3
# The share of its time by which a search may end late, rather than give up a round of folds that it has begun.
_GRACE = 0.05


@dataclass
class Budget:
    search: Search
    estimate: TimeEstimate
    seeds: range
    """How many may be run: from the fewest to the most."""
    deadline: float = math.inf
    """By `time.monotonic`."""
    grace: float = 0.0
    slots: int = 1
    _paid_folds: dict[str | None, int] = field(default_factory=dict)
    """How many folds of each training have their encoder in the cache. None stands for a frozen encoder."""
    _timed_folds: dict[str | None, float] = field(default_factory=dict)
    _paid_stages: set[object] = field(default_factory=set)

    def allow(self, since: float, seconds: float) -> None:
        self.deadline, self.grace = since + seconds, _GRACE * seconds

    def record(self, settings: Settings, folds: int, columns: Record) -> None:
        """Note that a trial has run so many folds, whose encoders are now in the cache."""
        if columns.get("matmul_rate"):
            self.estimate.set_pace(Pace(columns["matmul_rate"], columns["on_gpu"]))
        if not self.search.seconds:
            return
        training, seconds = settings.training_key(), columns.get("fold_seconds") or 0.0
        if folds > self._paid_folds.get(training, 0):
            if folds == 1:
                # A first fold also loads libraries and the model, and encodes the texts, which may take far longer.
                fold, stages = self._expected_fold(settings), sum(self._stages(settings).values())
                seconds = max(seconds - START_SECONDS, 0.0) * fold / (fold + stages)
            self._paid_folds[training], self._timed_folds[training] = folds, seconds
        self._paid_stages |= self._stages(settings).keys()

    def seconds_short(self, settings: Settings, folds: range, rivals: Iterable[Settings] = ()) -> float:
        """Say by how much the search would end late, if a trial ran these folds, and then it or a rival won."""
        if self.deadline == math.inf:
            return -math.inf
        racing = self._racing(settings, folds)
        if settings.training_key() and settings.training_key() not in self._paid_folds:
            racing += _VIEWS_OF_AN_ENCODER * len(folds) * self._judging(settings)
        ending = max(self._ending(each, self.search.folds) for each in (settings, *rivals))
        return time.monotonic() + racing + ending - self.deadline

    def seconds_for(self, settings: Settings) -> float:
        """Return the time limit with which a search would try these settings, with some to spare."""
        stages = self._stages(self.search.start) | self._stages(settings)
        racing = self.search.folds * self._fold(settings) + sum(stages.values())
        return 1.1 * (START_SECONDS + racing + self._ending(settings, self.search.folds))

    def least_seconds_left(self) -> float:
        """Estimate the work that no limit can cut: the starting recipe is always tried, confirmed and run."""
        start, training = self.search.start, self.search.start.training_key()
        # Only a trained one stops after a round of folds.
        folds = self.search.folds if training else self.search.fold_count
        unscored = range(self._paid_folds.get(training, 0), folds)
        confirming = self._rounds(folds) * self._fold(start)
        return self._racing(start, unscored) + confirming + self._runs(start, self._fewest_seeds(start), folds)

    def fresh_folds(self, contender: Settings) -> int:
        """Choose how many folds confirm the winner: all, or one round in which each intent is hidden once."""
        if self.search.training:
            # Only its boundary is in question, and each fold costs a training.
            return self.search.folds
        most = self.search.fold_count
        in_time = self.deadline == math.inf or time.monotonic() + self._ending(contender, most) <= self.deadline
        return most if in_time or not contender.training_key() else self.search.folds

    def seeds_of(self, winner: Settings, fresh_folds: int) -> int:
        """Choose as many seeds as end in time, or no later than the fewest would."""
        if self._fewest_seeds(winner) == self.seeds[-1]:
            return self.seeds[-1]
        left = max(self.deadline - time.monotonic(), self._runs(winner, self.seeds[0], fresh_folds))
        return max(count for count in self.seeds if self._runs(winner, count, fresh_folds) <= left)

    def _fewest_seeds(self, winner: Settings) -> int:
        """Count the seeds that are run however late it is. A frozen winner's are cheap, and it gets them all."""
        return self.seeds[0] if winner.training_key() else self.seeds[-1]

    def _racing(self, settings: Settings, folds: range) -> float:
        paid = self._paid_folds.get(settings.training_key(), 0)
        stages = sum(seconds for stage, seconds in self._stages(settings).items() if stage not in self._paid_stages)
        return stages + sum(self._judging(settings) if fold < paid else self._fold(settings) for fold in folds)

    def _ending(self, winner: Settings, fresh_folds: int) -> float:
        confirming = self._rounds(fresh_folds) * (self._fold(winner) + self._fold(self.search.start))
        return confirming + self._runs(winner, self._fewest_seeds(winner), fresh_folds)

    def _runs(self, winner: Settings, seeds: int, fresh_folds: int) -> float:
        if not seeds:
            return 0.0
        estimate, seconds = self.estimate, 0.0
        for place in self.search.places:
            if estimate.is_cross_validated(place, winner):
                # The first seeds are the confirmation's folds. No seed fits the model itself, so `export` has to.
                shared = fresh_folds if self.search.folds == RUN_PARTS and not place.shots else 0
                trained = self._rounds(max(seeds - shared, 0)) * estimate.fold_encoder(place, winner, RUN_PARTS)
                judged = self._rounds(seeds) * estimate.fold_detectors(place, winner, RUN_PARTS)
                seconds += trained + judged + estimate.whole_model(place, winner)
            else:
                stages = estimate.frozen_stages(place, winner, with_test=True)
                of_test = stages.keys() - self._stages(winner).keys()
                seconds += self._rounds(seeds) * estimate.run(place, winner)
                seconds += sum(stages[stage] for stage in of_test) / self.slots
        slowness = self._fold(winner) / self._expected_fold(winner)
        return slowness * seconds

    def _stages(self, settings: Settings) -> dict[object, float]:
        stages: dict[object, float] = {}
        for place in self.search.places:
            stages |= self.estimate.frozen_stages(place, settings, with_test=False)
        return stages

    def _rounds(self, jobs: int) -> int:
        return math.ceil(jobs / self.slots)

    def _judging(self, settings: Settings) -> float:
        """Estimate a fold whose encoder is in the cache. A frozen trial's measured folds are such."""
        return self._timed_folds.get(None) or self.search.seconds_to_judge(settings, self.estimate)

    def _fold(self, settings: Settings) -> float:
        """Estimate a fold with its training. A quick one may have come from the cache, so only a slow one counts."""
        return max(self._expected_fold(settings), self._timed_folds.get(settings.training_key(), 0))

    def _expected_fold(self, settings: Settings) -> float:
        return self._judging(settings) + self.search.seconds_to_train(settings, self.estimate)
