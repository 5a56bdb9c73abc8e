"""What workers do for a search: a trial, fold by fold, and one fold of the confirmation."""

import time
import timeit
from collections.abc import Iterator
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np

from study.data import protocol
from study.execute.stopwatch import Stopwatch
from study.searching.confirmation import FreshAnswers
from study.searching.scoring import TrialScores
from study.searching.trials import FoldResult, FreshFold, Trial
from trainers.common.memoize import memoizing
from trainers.settings import Settings

if TYPE_CHECKING:
    # The driver handles jobs too, and has no other need of torch.
    from study.execute.pipeline import Pipeline, TrainedEncoder


class TrialJob(Trial):
    def steps(self, pipeline: "Pipeline") -> Iterator[FoldResult]:
        from study.execute.validation import TrainedFold

        search, watch, durations, predict_ms = self.search, Stopwatch(), [], None
        dataset = pipeline.inputs.datasets[search.dataset]
        scores = TrialScores(search, self.proposal, protocol.known_count(dataset, search.known_ratio))
        for index, fold in enumerate(search.deal(dataset)):
            start = time.perf_counter()
            trained = TrainedFold.of(pipeline, search.dataset, fold, scores.settings[0], search.seed)
            with memoizing():
                standing = scores.add([trained.answers(settings) for settings in scores.settings])
            durations.append(time.perf_counter() - start)
            predict_ms = predict_ms or _predict_ms(trained.trained, scores.settings[0])
            costs = {"fold_seconds": median_low(durations), "predict_ms": predict_ms}
            yield FoldResult(index, standing, watch.columns() | costs)


def _predict_ms(trained: "TrainedEncoder", settings: Settings) -> float:
    """For one text of the median length."""
    from trainers.encoders.states import States

    featurizer, boundary, pipeline = trained.featurizer, trained.boundary(settings), trained.pipeline
    text = sorted(featurizer.spelt_rightly, key=len)[len(featurizer.spelt_rightly) // 2]

    def predict() -> None:
        boundary.judge(featurizer.features([text], lambda stage, one: States.of([pipeline.kept(stage).encode(one)])))

    return 1000 * min(timeit.repeat(predict, number=1, repeat=2))


class FreshFoldJob(FreshFold):
    def steps(self, pipeline: "Pipeline") -> Iterator[dict[str, FreshAnswers]]:
        from study.execute.validation import TrainedFold

        search, dataset = self.search, pipeline.inputs.datasets[self.search.dataset]
        fold = search.deal(dataset, "confirmation")[self.fold]
        trained = TrainedFold.of(pipeline, search.dataset, fold, next(iter(self.sides.values())), search.seed)
        with memoizing():
            answers = {side: trained.answers(settings) for side, settings in self.sides.items()}
        known, rows = search.open_set(dataset), fold.open_set.source(dataset, "dev")
        intents = known.labels([rows[row] for row in fold.held_out])
        sources = np.where(intents < 0, fold.held_out, intents)
        yield {side: FreshAnswers(each, sources, len(known.known)) for side, each in answers.items()}
