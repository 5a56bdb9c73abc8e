"""From detectors' answers on folds to a search's scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainers.boundary import checked
from trainers.common.arrays import Array, on_host
from trainers.features import UNKNOWN
from trainers.scores import accuracy, auroc, macro_f1, oscr, ranking_areas, tallies_by_shift, tally


class FoldAnswers(NamedTuple):
    """A detector's, on one fold's held-out rows. Intents are numbered among all known ones."""

    labels: np.ndarray
    nearest: np.ndarray
    scores: np.ndarray

    def predicted(self, shift: float = 0.0) -> np.ndarray:
        return np.where(self.scores > shift, UNKNOWN, self.nearest)

    def select(self, rows: np.ndarray) -> "FoldAnswers":
        return FoldAnswers(*(column[rows] for column in self))


class JudgedCandidates(NamedTuple):
    """The answers of several candidates, as [candidates, rows]. Intents are numbered as the fold shows them."""

    labels: np.ndarray
    places: np.ndarray
    """Both as the fold gives them."""
    nearest: Array
    """With one row, it holds for all."""
    scores: Array

    def packed(self) -> "JudgedCandidates":
        """On the host, and small enough to travel."""
        nearest = on_host(self.nearest).astype(np.int32)
        return self._replace(
            nearest=nearest[: 1 if (nearest == nearest[0]).all() else None], scores=checked(self.scores)
        )

    def answers(self) -> list[FoldAnswers]:
        *_, nearest, scores = self.packed()
        places = self.places.astype(np.int32)
        labels, rows = places[self.labels], zip(np.broadcast_to(places[nearest], scores.shape), scores, strict=True)
        return [FoldAnswers(labels, *row) for row in rows]


def joined(folds: Sequence[FoldAnswers]) -> FoldAnswers:
    return FoldAnswers(*map(np.concatenate, zip(*folds, strict=True)))


class Scorer(NamedTuple):
    """Scores all folds' rows together.

    A mean of the folds' F1s would choose too wide a boundary: a fold's few unknown intents are mistaken for only a
    few known ones, and leave the others' F1 whole.
    """

    metric: str
    open_share: float
    intents: int

    def counts(self, fold: FoldAnswers, shift: float = 0.0) -> np.ndarray:
        """They add up over folds. A fold that lacks known or unknown rows counts for nothing."""
        known = np.count_nonzero(fold.labels != UNKNOWN)
        is_mixed = 0 < known < len(fold.labels)
        if self.metric in ("f1", "accuracy"):
            return is_mixed * tally(fold.labels, fold.predicted(shift), self.intents, self.open_share)
        if not is_mixed:
            return np.zeros(2)
        return known * np.array([auroc(fold.labels, fold.scores) if self.metric == "auroc" else oscr(*fold), 1])

    def counts_of_each(self, judged: JudgedCandidates, answers: Sequence[FoldAnswers]) -> np.ndarray:
        """Areas are computed for all candidates at once, where their scores are."""
        labels = judged.labels
        if self.metric in ("f1", "accuracy") or not 0 < (known := np.count_nonzero(labels != UNKNOWN)) < len(labels):
            return np.array(list(map(self.counts, answers)))
        areas = on_host(ranking_areas(labels, judged.scores, None if self.metric == "auroc" else judged.nearest))
        return known * np.column_stack([areas, np.ones(len(areas))])

    def by_shift(self, folds: Sequence[FoldAnswers], shifts: np.ndarray) -> np.ndarray:
        """F1 or accuracy at each of these ascending shifts."""
        mixed = [fold for fold in folds if 0 < np.count_nonzero(fold.labels != UNKNOWN) < len(fold.labels)]
        counts = sum(tallies_by_shift(*fold, shifts, self.intents, self.open_share) for fold in mixed)
        return (macro_f1 if self.metric == "f1" else accuracy)(np.asarray(counts)) if mixed else np.zeros(len(shifts))

    def of_counts(self, counts: np.ndarray) -> float:
        if not counts.any():
            return 0.0
        return float(
            counts[0] / counts[1] if counts.ndim == 1 else (macro_f1 if self.metric == "f1" else accuracy)(counts)
        )

    def __call__(self, folds: Sequence[FoldAnswers], shift: float = 0.0) -> float:
        return self.of_counts(np.sum([self.counts(fold, shift) for fold in folds], axis=0))


class MeanScorer(NamedTuple):
    """The mean over a search's places. Their folds take turns in one list."""

    scorers: list[Scorer]

    @staticmethod
    def of(metric: str, open_shares: Sequence[float], intents: Sequence[int]) -> "MeanScorer":
        return MeanScorer([Scorer(metric, *each) for each in zip(open_shares, intents, strict=True)])

    def by(self, metric: str) -> "MeanScorer":
        return MeanScorer([scorer._replace(metric=metric) for scorer in self.scorers])

    def by_place(self, folds: Sequence[FoldAnswers]) -> list[tuple[Scorer, Sequence[FoldAnswers]]]:
        return [(scorer, folds[place :: len(self.scorers)]) for place, scorer in enumerate(self.scorers)]

    def by_shift(self, folds: Sequence[FoldAnswers], shifts: np.ndarray) -> np.ndarray:
        return np.mean([scorer.by_shift(own, shifts) for scorer, own in self.by_place(folds)], axis=0)

    def __call__(self, folds: Sequence[FoldAnswers], shift: float = 0.0) -> float:
        return float(np.mean([scorer(own, shift) for scorer, own in self.by_place(folds)]))
