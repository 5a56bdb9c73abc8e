"""Labelled rows that a model did not learn from, as its threshold and its confidence need them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from study.data import folds
from study.execute.pipeline import Pipeline, TrainingSpec
from study.execute.validation import TrainedFold
from study.model.confidence import RANKS, gaps_of
from trainers.detectors import Verdict
from trainers.features import UNKNOWN


class Evidence(NamedTuple):
    score: np.ndarray
    gaps: np.ndarray
    rank: np.ndarray
    """Of the right intent among the nearest, from 0. RANKS stands for out of scope."""

    @staticmethod
    def of(verdict: Verdict, labels: np.ndarray) -> "Evidence":
        order = verdict.distances.argsort(axis=1, kind="stable")
        rank = np.minimum((order == labels[:, None]).argmax(1), RANKS - 1)
        # In single precision, a fit's small steps would change nothing.
        score, gaps = verdict.score.astype(float), gaps_of(verdict.distances.astype(float))
        return Evidence(score, gaps, np.where(labels == UNKNOWN, RANKS, rank))

    @property
    def is_unknown(self) -> np.ndarray:
        return self.rank == RANKS

    @property
    def is_mixed(self) -> bool:
        return bool(self.is_unknown.any() and not self.is_unknown.all())

    def weights(self, open_share: float | None) -> np.ndarray:
        """With a mean of 1, and this share on the unknown rows."""
        if open_share is None or not self.is_mixed:
            return np.ones(len(self.rank))
        share = self.is_unknown.mean()
        return np.where(self.is_unknown, open_share / share, (1 - open_share) / (1 - share))


def with_intents_hidden(pipeline: Pipeline, training: TrainingSpec, repeats: int) -> Evidence:
    """On the folds of a search's confirmation, whose encoders may be in the cache. Too few intents can hide none."""
    dataset, whole, settings = pipeline.inputs.datasets[training.dataset], training.open_set, training.settings
    if len(whole.known) < folds.FEWEST_INTENTS:
        return with_rows_held(pipeline, training)
    whole = whole if settings.boundary.marked_weight else whole.without_marked()
    return _on(pipeline, training, folds.deal(dataset, whole, folds.RUN_PARTS, repeats, training.seed, "confirmation"))


def with_rows_held(pipeline: Pipeline, training: TrainingSpec) -> Evidence:
    """Each in-scope row is judged by a model that did not learn from it."""
    dataset = pipeline.inputs.datasets[training.dataset]
    return _on(pipeline, training, folds.deal_rows(dataset, training.open_set, training.seed))


def _on(pipeline: Pipeline, training: TrainingSpec, dealt: Iterable[folds.Fold]) -> Evidence:
    parts = [Evidence(np.empty(0), np.empty((0, RANKS)), np.empty(0, int))]
    for fold in (fold for fold in dealt if len(fold.held_out)):
        trained = TrainedFold.of(pipeline, training.dataset, fold, training.settings, training.seed)
        parts.append(Evidence.of(trained.verdict(training.settings), trained.held_out.labels))
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))
