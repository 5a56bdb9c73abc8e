"""What workers do for a search: a trial, fold by fold, and one fold of the confirmation."""

import time
from collections.abc import Iterator
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np

from study.data.split import Fold, labels_of
from study.execute.stopwatch import Stopwatch
from study.searching.scoring.confirmation import FreshAnswers, FreshResult
from study.searching.scoring.scorer import JudgedCandidates
from study.searching.scoring.speed import predict_ms
from study.searching.scoring.trial_scores import TrialScores
from study.searching.scoring.trials import FoldResult, FreshFold, Trial
from trainers.settings import Settings

if TYPE_CHECKING:
    # The driver handles jobs too, and has no other need of torch.
    from study.fitting.workbench import Workbench
    from study.model.model import Model


class TrialJob(Trial):
    def steps(self, workbench: "Workbench") -> Iterator[FoldResult]:
        search, before = self.search, self.done[-1].columns if self.done else {}
        watch, durations = Stopwatch(before), [result.columns["fold_seconds"] for result in self.done]
        milliseconds = self.predict_ms or before.get("predict_ms")
        scores = TrialScores(search, self.proposal, protocols := search.protocols(workbench.inputs))
        pace = {"matmul_rate": workbench.hardware.matmul_rate(), "on_gpu": workbench.hardware.device != "cpu"}
        for result in self.done:
            scores.add(result.judged)
        for index, folds in list(enumerate(search.deal(protocols)))[len(self.done) :]:
            start = time.perf_counter()
            models, judged = zip(*(_judged(scores.settings, fold, workbench) for fold in folds), strict=True)
            standing = scores.add(judged)
            durations.append(time.perf_counter() - start)
            milliseconds = milliseconds or max(map(predict_ms, models))
            costs = {"fold_seconds": median_low(durations), "predict_ms": milliseconds}
            yield FoldResult(
                index, standing, watch.columns() | costs | pace, tuple(map(JudgedCandidates.packed, judged))
            )


class FreshFoldJob(FreshFold):
    def steps(self, workbench: "Workbench") -> Iterator[FreshResult]:
        search, watch, found = self.search, Stopwatch(), {side: list[FreshAnswers]() for side in self.sides}
        for fold in search.deal(search.protocols(workbench.inputs), "confirmation")[self.fold]:
            intents = labels_of(fold.held_out, fold.known)
            sources = np.where(intents < 0, fold.numbers, intents)
            _, judged = _judged(list(self.sides.values()), fold, workbench)
            for side, answers in zip(self.sides, judged.answers(), strict=True):
                found[side].append(FreshAnswers(answers, sources, len(fold.known)))
        yield FreshResult(found, watch.columns())


def _judged(candidates: list[Settings], fold: Fold, workbench: "Workbench") -> tuple["Model", JudgedCandidates]:
    """And the first one's model."""
    from study.fitting.fit import judge_together

    model, nearest, scores = judge_together(candidates, fold, workbench)
    return model, JudgedCandidates(fold.labels, fold.places, nearest, scores)
