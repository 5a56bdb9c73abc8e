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
    """It keeps one search's deadline, and estimates what still fits before that."""

    search: Search
    estimate: TimeEstimate
    seeds: range
    """These are the numbers of seeds that may be run, from the fewest to the most."""
    deadline: float = math.inf
    """The search is to end at this `time.monotonic`."""
    grace: float = 0.0
    """It may end this many seconds late to finish a round of folds."""
    slots: int = 1
    _paid_folds: dict[str | None, int] = field(default_factory=dict)
    """It counts the folds of each training whose encoder is in the cache. None stands for a frozen encoder."""
    _timed_folds: dict[str | None, float] = field(default_factory=dict)
    """It has the measured seconds of a fold, for each training."""
    _paid_stages: set[object] = field(default_factory=set)
    """The output of these frozen stages is in the cache."""

    def allow(self, since: float, seconds: float) -> None:
        """Give the search so many seconds, counted from the time `since`."""
        self.deadline = since + seconds
        self.grace = _GRACE * seconds

    def record(self, settings: Settings, folds: int, columns: Record) -> None:
        """Note that a trial has run so many folds, whose encoders are now in the cache."""
        if columns.get("matmul_rate"):
            self.estimate.set_pace(Pace(columns["matmul_rate"], columns["on_gpu"]))
        if not self.search.seconds:
            return
        training = settings.training_key()
        seconds = columns.get("fold_seconds") or 0.0
        if folds > self._paid_folds.get(training, 0):
            if folds == 1:
                # A first fold also loads libraries and the model, and encodes the texts, which may take far longer.
                fold = self._expected_fold(settings)
                stages = sum(self._frozen_stages(settings).values())
                seconds = max(seconds - START_SECONDS, 0.0) * fold / (fold + stages)
            self._paid_folds[training] = folds
            self._timed_folds[training] = seconds
        self._paid_stages |= self._frozen_stages(settings).keys()

    def seconds_short(self, settings: Settings, folds: range, rivals: Iterable[Settings] = ()) -> float:
        """Say by how much the search would end late, if a trial ran these folds, and then it or a rival won."""
        if self.deadline == math.inf:
            return -math.inf
        racing = self._seconds_to_race(settings, folds)
        if settings.training_key() and settings.training_key() not in self._paid_folds:
            racing += _VIEWS_OF_AN_ENCODER * len(folds) * self._seconds_to_judge(settings)
        ending = max(self._seconds_to_end(winner, self.search.folds) for winner in (settings, *rivals))
        return time.monotonic() + racing + ending - self.deadline

    def seconds_for(self, settings: Settings) -> float:
        """Return the time limit with which a search would try these settings, with some to spare."""
        stages = self._frozen_stages(self.search.start) | self._frozen_stages(settings)
        racing = self.search.folds * self._seconds_a_fold(settings) + sum(stages.values())
        return 1.1 * (START_SECONDS + racing + self._seconds_to_end(settings, self.search.folds))

    def least_seconds_left(self) -> float:
        """Estimate the work that no limit can cut: the starting recipe is always tried, confirmed and run."""
        start = self.search.start
        training = start.training_key()
        # Only a trained one stops after a round of folds.
        folds = self.search.folds if training else self.search.fold_count
        unscored = range(self._paid_folds.get(training, 0), folds)
        confirming = self._batches_of(folds) * self._seconds_a_fold(start)
        running = self._seconds_to_run(start, self._fewest_seeds(start), folds)
        return self._seconds_to_race(start, unscored) + confirming + running

    def fresh_folds(self, contender: Settings) -> int:
        """Choose how many folds confirm the winner: all, or one round in which each intent is hidden once."""
        if self.search.training:
            # Only its boundary is in question, and each fold costs a training.
            return self.search.folds
        all_folds = self.search.fold_count
        if self.deadline == math.inf or not contender.training_key():
            return all_folds
        ends_at = time.monotonic() + self._seconds_to_end(contender, all_folds)
        return all_folds if ends_at <= self.deadline else self.search.folds

    def seeds_of(self, winner: Settings, fresh_folds: int) -> int:
        """Choose as many seeds as end in time, or no later than the fewest would."""
        if self._fewest_seeds(winner) == self.seeds[-1]:
            return self.seeds[-1]
        left = max(self.deadline - time.monotonic(), self._seconds_to_run(winner, self.seeds[0], fresh_folds))
        return max(count for count in self.seeds if self._seconds_to_run(winner, count, fresh_folds) <= left)

    def _fewest_seeds(self, winner: Settings) -> int:
        """Count the seeds that are run however late it is. A frozen winner's are cheap, and it gets them all."""
        return self.seeds[0] if winner.training_key() else self.seeds[-1]

    def _seconds_to_race(self, settings: Settings, folds: range) -> float:
        """Estimate the seconds in which a trial runs these folds, given what the cache already has."""
        paid = self._paid_folds.get(settings.training_key(), 0)
        stages = self._frozen_stages(settings)
        of_stages = sum(seconds for stage, seconds in stages.items() if stage not in self._paid_stages)
        of_folds = 0.0
        for fold in folds:
            of_folds += self._seconds_to_judge(settings) if fold < paid else self._seconds_a_fold(settings)
        return of_stages + of_folds

    def _seconds_to_end(self, winner: Settings, fresh_folds: int) -> float:
        """Estimate the seconds after the last trial: to confirm this winner, and to run its fewest seeds."""
        confirming = self._batches_of(fresh_folds) * (
            self._seconds_a_fold(winner) + self._seconds_a_fold(self.search.start)
        )
        return confirming + self._seconds_to_run(winner, self._fewest_seeds(winner), fresh_folds)

    def _seconds_to_run(self, winner: Settings, seeds: int, fresh_folds: int) -> float:
        """Estimate the seconds to run so many seeds of a winner, and to fit its model if no seed does that."""
        if not seeds:
            return 0.0
        estimate = self.estimate
        seconds = 0.0
        for place in self.search.places:
            if estimate.is_cross_validated(place, winner):
                # The first seeds are the confirmation's folds. No seed fits the model itself, so `export` has to.
                shared = fresh_folds if self.search.folds == RUN_PARTS and not place.shots else 0
                trained = self._batches_of(max(seeds - shared, 0)) * estimate.fold_encoder(place, winner, RUN_PARTS)
                judged = self._batches_of(seeds) * estimate.fold_detectors(place, winner, RUN_PARTS)
                seconds += trained + judged + estimate.whole_model(place, winner)
            else:
                stages = estimate.frozen_stages(place, winner, with_test=True)
                of_test = stages.keys() - self._frozen_stages(winner).keys()
                seconds += self._batches_of(seeds) * estimate.run(place, winner)
                seconds += sum(stages[stage] for stage in of_test) / self.slots
        slowness = self._seconds_a_fold(winner) / self._expected_fold(winner)
        return slowness * seconds

    def _frozen_stages(self, settings: Settings) -> dict[object, float]:
        """Estimate the seconds of each frozen stage that a trial of these settings needs, at all places."""
        stages: dict[object, float] = {}
        for place in self.search.places:
            stages |= self.estimate.frozen_stages(place, settings, with_test=False)
        return stages

    def _batches_of(self, jobs: int) -> int:
        """Count the batches in which so many jobs run, one batch after another, on the search's slots."""
        return math.ceil(jobs / self.slots)

    def _seconds_to_judge(self, settings: Settings) -> float:
        """Estimate the seconds of a fold whose encoder is in the cache, from a frozen trial's if one was timed."""
        return self._timed_folds.get(None) or self.search.seconds_to_judge(settings, self.estimate)

    def _seconds_a_fold(self, settings: Settings) -> float:
        """Estimate the seconds of a fold with its training, or take its measured time if that is longer.

        A quick fold may have come from the cache, so only a slow one counts.
        """
        return max(self._expected_fold(settings), self._timed_folds.get(settings.training_key(), 0))

    def _expected_fold(self, settings: Settings) -> float:
        """Estimate the seconds of a fold with its training, without using any measured time of that training."""
        return self._seconds_to_judge(settings) + self.search.seconds_to_train(settings, self.estimate)
