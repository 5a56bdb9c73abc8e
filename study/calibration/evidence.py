"""What a model answered to labelled rows that it had not learnt, as its threshold and its confidence need that."""

from collections.abc import Set
from itertools import compress
from typing import NamedTuple

import numpy as np

from study.data.dataset import Row
from study.data.split import labels_of
from study.model.confidence import RANKS, gaps_of
from trainers.detectors import Verdict
from trainers.features import UNKNOWN


class Evidence(NamedTuple):
    """Each field has an entry for each row."""

    score: np.ndarray
    gaps: np.ndarray
    rank: np.ndarray
    """This is the place of the right intent among the nearest, from 0. RANKS stands for out of scope."""

    @staticmethod
    def of(verdict: Verdict, labels: np.ndarray) -> "Evidence":
        """Compare a verdict with the rows' labels."""
        order = verdict.distances.argsort(axis=1, kind="stable")
        rank = np.minimum((order == labels[:, None]).argmax(1), RANKS - 1)
        # In single precision, a fit's small steps would change nothing.
        score = verdict.score.astype(float)
        gaps = gaps_of(verdict.distances.astype(float))
        return Evidence(score, gaps, np.where(labels == UNKNOWN, RANKS, rank))

    @staticmethod
    def joined(parts: list["Evidence"]) -> "Evidence":
        """Return the rows of all parts, in order. There may be no part."""
        empty = Evidence(np.empty(0), np.empty((0, RANKS)), np.empty(0, int))
        return Evidence(*map(np.concatenate, zip(empty, *parts, strict=True)))

    @property
    def size(self) -> int:
        """Count the rows."""
        return len(self.rank)

    @property
    def is_unknown(self) -> np.ndarray:
        """Say of each row whether it is out of scope."""
        return self.rank == RANKS

    @property
    def is_mixed(self) -> bool:
        """Say whether there are rows both in and out of scope."""
        return bool(self.is_unknown.any() and not self.is_unknown.all())

    def weights(self, open_share: float | None) -> np.ndarray:
        """Return the rows' weights, which have a mean of 1 and put this share on the out-of-scope rows."""
        if open_share is None or not self.is_mixed:
            return np.ones(self.size)
        share = self.is_unknown.mean()
        return np.where(self.is_unknown, open_share / share, (1 - open_share) / (1 - share))


class JudgedRows(NamedTuple):
    """These are rows with the evidence of each. A row that several folds have held out is there several times."""

    rows: list[Row]
    evidence: Evidence

    @staticmethod
    def of(rows: list[Row], verdict: Verdict, intents: list[str]) -> "JudgedRows":
        """Pair rows with the verdict of a model that has these intents."""
        return JudgedRows(rows, Evidence.of(verdict, labels_of(rows, intents)))

    def without(self, left_out: Set[Row]) -> "JudgedRows":
        """Return the other rows, with their evidence."""
        stays = np.array([row not in left_out for row in self.rows], bool)
        return JudgedRows(list(compress(self.rows, stays)), Evidence(*(column[stays] for column in self.evidence)))
