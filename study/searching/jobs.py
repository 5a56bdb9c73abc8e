"""What workers do for a search: a trial, fold by fold, and one fold of the confirmation."""

import time
import timeit
from collections.abc import Iterator
from itertools import chain
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np

from study.data.split import Fold, labels_of
from study.execute.stopwatch import Stopwatch
from study.searching.confirmation import FreshAnswers
from study.searching.scoring import Answers, TrialScores
from study.searching.trials import FoldResult, FreshFold, Trial
from trainers.common.memoize import memoizing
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
            model, answers = _answers(scores.settings, fold, workbench)
            standing = scores.add(answers)
            durations.append(time.perf_counter() - start)
            predict_ms = predict_ms or _predict_ms(model)
            costs = {"fold_seconds": median_low(durations), "predict_ms": predict_ms}
            yield FoldResult(index, standing, watch.columns() | costs | pace)


class FreshFoldJob(FreshFold):
    def steps(self, workbench: "Workbench") -> Iterator[dict[str, FreshAnswers]]:
        fold = self.search.deal(workbench.inputs.datasets[self.search.dataset], "confirmation")[self.fold]
        _, answers = _answers(list(self.sides.values()), fold, workbench)
        intents = labels_of(fold.held_out, fold.known)
        sources = np.where(intents < 0, fold.numbers, intents)
        yield {side: FreshAnswers(own, sources, len(fold.known)) for side, own in zip(self.sides, answers, strict=True)}


def _answers(candidates: list[Settings], fold: Fold, workbench: "Workbench") -> tuple["Model", list[Answers]]:
    """And the first one's model."""
    from study.model.fit import judge_each

    labels, places = fold.labels, fold.places
    with memoizing():
        model, first = next(judged := judge_each(candidates, fold, workbench))
        return model, [Answers.of(each, labels, places) for each in chain([first], (verdict for _, verdict in judged))]


def _predict_ms(model: "Model") -> float:
    """For one text of the median length."""
    texts = sorted((row.text for row in model.examples.rows), key=len)

    def predict() -> None:
        model.boundary.judge(model.featurizer.features([texts[len(texts) // 2]]))

    return 1000 * min(timeit.repeat(predict, number=1, repeat=2))
