"""What workers do for a search: a trial, fold by fold, and one fold of the confirmation."""

import time
import timeit
from collections.abc import Iterator
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np

from study.data.split import Fold, labels_of
from study.execute.stopwatch import Stopwatch
from study.searching.confirmation import FreshAnswers, FreshResult
from study.searching.scoring import Judged, TrialScores
from study.searching.trials import FoldResult, FreshFold, Trial
from trainers.settings import Settings

if TYPE_CHECKING:
    # The driver handles jobs too, and has no other need of torch.
    from study.model.model import Model
    from study.model.workbench import Workbench


class TrialJob(Trial):
    def steps(self, workbench: "Workbench") -> Iterator[FoldResult]:
        search, watch, durations, predict_ms = self.search, Stopwatch(), [], None
        dataset = workbench.inputs.datasets[search.dataset]
        scores = TrialScores(search, self.proposal, search.protocol(dataset))
        pace = {"matmul_rate": workbench.hardware.matmul_rate(), "on_gpu": workbench.hardware.device != "cpu"}
        for index, fold in enumerate(search.deal(dataset)):
            start = time.perf_counter()
            model, judged = _judged(scores.settings, fold, workbench)
            standing = scores.add(judged)
            durations.append(time.perf_counter() - start)
            predict_ms = predict_ms or _predict_ms(model)
            costs = {"fold_seconds": median_low(durations), "predict_ms": predict_ms}
            yield FoldResult(index, standing, watch.columns() | costs | pace)


class FreshFoldJob(FreshFold):
    def steps(self, workbench: "Workbench") -> Iterator[FreshResult]:
        watch = Stopwatch()
        fold = self.search.deal(workbench.inputs.datasets[self.search.dataset], "confirmation")[self.fold]
        answers = _judged(list(self.sides.values()), fold, workbench)[1].answers()
        intents = labels_of(fold.held_out, fold.known)
        sources = np.where(intents < 0, fold.numbers, intents)
        fresh = [FreshAnswers(own, sources, len(fold.known)) for own in answers]
        yield FreshResult(dict(zip(self.sides, fresh, strict=True)), watch.columns())


def _judged(candidates: list[Settings], fold: Fold, workbench: "Workbench") -> tuple["Model", Judged]:
    """And the first one's model."""
    from study.model.fit import judge_together

    model, nearest, scores = judge_together(candidates, fold, workbench)
    return model, Judged(fold, nearest, scores)


def _predict_ms(model: "Model") -> float:
    """For one text of the median length."""
    texts = sorted((row.text for row in model.examples.rows), key=len)

    def predict() -> None:
        model.boundary.judge(model.featurizer.features([texts[len(texts) // 2]]))

    return 1000 * min(timeit.repeat(predict, number=1, repeat=2))
