"""What workers do for a search: a trial, one fold of the confirmation, and a training ahead of its use."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np

from study.data.split import Fold, labels_of
from study.execute.stopwatch import Stopwatch
from study.searching.definition.search import Search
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
    """This job runs one trial, with a fold in each step."""

    def steps(self, workbench: "Workbench") -> Iterator[FoldResult]:
        """Score the trial's boundaries on each fold that it has not yet run, and yield its standing after each."""
        search = self.search
        earlier_columns = self.done[-1].columns if self.done else {}
        watch = Stopwatch(earlier_columns)
        durations = [result.columns["fold_seconds"] for result in self.done]
        milliseconds = self.predict_ms or earlier_columns.get("predict_ms")
        protocols = search.protocols(workbench.inputs)
        scores = TrialScores(search, self.proposal, protocols)
        pace = {"matmul_rate": workbench.hardware.matmul_rate(), "on_gpu": workbench.hardware.device != "cpu"}
        effort = {"cores": workbench.cores, "boundary_candidates": len(scores.candidates)}
        for result in self.done:
            scores.add(result.judged)
        folds_by_step = search.deal(protocols)
        for index in range(len(self.done), len(folds_by_step)):
            start = time.perf_counter()
            fitted = [_fit_and_judge(scores.settings, fold, workbench) for fold in folds_by_step[index]]
            models, judged = zip(*fitted, strict=True)
            standing = scores.add(judged)
            durations.append(time.perf_counter() - start)
            milliseconds = milliseconds or max(map(predict_ms, models))
            columns = watch.columns() | {"fold_seconds": median_low(durations), "predict_ms": milliseconds}
            columns |= pace | effort
            yield FoldResult(index, standing, columns, tuple(at_place.packed() for at_place in judged))


class FreshFoldJob(FreshFold):
    """This job runs one fold of the confirmation, in one step."""

    def steps(self, workbench: "Workbench") -> Iterator[FreshResult]:
        """Fit each side on the fresh fold of each place, and yield their answers as one result."""
        search = self.search
        watch = Stopwatch()
        answers_by_side: dict[str, list[FreshAnswers]] = {side: [] for side in self.sides}
        for fold in search.deal(search.protocols(workbench.inputs), "confirmation")[self.fold]:
            intents = labels_of(fold.held_out, fold.known)
            sources = np.where(intents < 0, fold.numbers, intents)
            _, judged = _fit_and_judge(list(self.sides.values()), fold, workbench)
            for side, answers in zip(self.sides, judged.answers(), strict=True):
                answers_by_side[side].append(FreshAnswers(answers, sources, len(fold.known)))
        yield FreshResult(answers_by_side, watch.columns() | {"cores": workbench.cores})


@dataclass(frozen=True)
class TrainingJob:
    """This job trains an encoder into the cache before it is needed, so that a short search leaves no core idle."""

    search: Search
    fold: int | None
    """None stands for the model that learns from all rows."""

    def __str__(self) -> str:
        what = "all rows" if self.fold is None else f"fold {self.fold + 1} of {self.search.folds}"
        return f"Training on {what} for the {self.search}"

    def steps(self, workbench: "Workbench") -> Iterator[None]:
        """Fit the model, which leaves its weights and its rows' features in the cache."""
        from study.fitting.fit import fit

        search = self.search
        (protocol,) = search.protocols(workbench.inputs)
        if self.fold is None:
            fit(search.last_to_try, protocol.split, protocol.seed, workbench)
        else:
            (fold,) = search.deal([protocol])[self.fold]
            _fit_and_judge([search.last_to_try], fold, workbench)
        yield None


def _fit_and_judge(candidates: list[Settings], fold: Fold, workbench: "Workbench") -> tuple["Model", JudgedCandidates]:
    """Fit all candidates on a fold, and judge its held-out rows. Return the first one's model, and all answers."""
    from study.fitting.fit import judge_together

    model, nearest, scores = judge_together(candidates, fold, workbench)
    return model, JudgedCandidates(fold.labels, fold.places, nearest, scores)
