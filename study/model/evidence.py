"""Labelled rows that a model did not learn from, as its threshold and its confidence need them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from study.data.folds import FEWEST_INTENTS
from study.data.protocols import RUN_PARTS, Protocol
from study.data.split import Fold
from study.model.confidence import RANKS, gaps_of
from study.model.fit import judge_each
from study.model.workbench import Workbench
from trainers.detectors import Verdict
from trainers.features import UNKNOWN
from trainers.settings import Settings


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


@dataclass(frozen=True)
class Validator:
    """Gets evidence for a model, from others with its settings that each lack some of its rows."""

    settings: Settings
    protocol: Protocol
    workbench: Workbench

    def with_intents_hidden(self, repeats: int) -> Evidence:
        """On the folds of a search's confirmation, whose encoders may be in the cache. Too few intents hide none."""
        if len(self.protocol.split.intents) < FEWEST_INTENTS:
            return self.with_rows_held()
        return self._on(self.protocol.folds(RUN_PARTS, repeats, "confirmation"))

    def with_rows_held(self) -> Evidence:
        """Each in-scope row is judged by a model that did not learn from it."""
        return self._on(self.protocol.folds_of_rows())

    def _on(self, folds: Iterable[Fold]) -> Evidence:
        parts = [Evidence(np.empty(0), np.empty((0, RANKS)), np.empty(0, int))]
        for fold in (fold for fold in folds if fold.held_out):
            ((_, verdict),) = judge_each([self.settings], fold, self.protocol.seed, self.workbench)
            parts.append(Evidence.of(verdict, fold.labels))
        return Evidence(*map(np.concatenate, zip(*parts, strict=True)))
