"""From detectors' answers on folds to a search's scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainers.boundary import checked
from trainers.common.arrays import Array, on_host
from trainers.features import UNKNOWN
from trainers.scores import accuracy, auroc, macro_f1, oscr, ranking_areas, tallies_by_shift, tally


class FoldAnswers(NamedTuple):
    """These are a detector's answers on one fold's held-out rows. Intents are numbered among all known ones."""

    labels: np.ndarray
    nearest: np.ndarray
    scores: np.ndarray

    def predicted(self, shift: float = 0.0) -> np.ndarray:
        """Return each row's nearest intent, or `UNKNOWN` where its score is above the shift."""
        return np.where(self.scores > shift, UNKNOWN, self.nearest)

    def select(self, rows: np.ndarray) -> "FoldAnswers":
        """Return the answers of these rows alone."""
        return FoldAnswers(*(column[rows] for column in self))


class JudgedCandidates(NamedTuple):
    """These are several candidates' answers, as [candidates, rows]. Intents are numbered as the fold shows them."""

    labels: np.ndarray
    places: np.ndarray
    """It maps the fold's number for each intent to its number among all known ones."""
    nearest: Array
    """If it has only one row, that row holds for all candidates."""
    scores: Array

    def packed(self) -> "JudgedCandidates":
        """Return the same answers as NumPy arrays on the host, small enough to send to another process."""
        nearest = on_host(self.nearest).astype(np.int32)
        if (nearest == nearest[0]).all():
            nearest = nearest[:1]
        return self._replace(nearest=nearest, scores=checked(self.scores))

    def answers(self) -> list[FoldAnswers]:
        """Return each candidate's answers, with the intents numbered among all known ones."""
        packed = self.packed()
        places = self.places.astype(np.int32)
        labels = places[self.labels]
        all_nearest = np.broadcast_to(places[packed.nearest], packed.scores.shape)
        return [
            FoldAnswers(labels, nearest, scores) for nearest, scores in zip(all_nearest, packed.scores, strict=True)
        ]


def joined(folds: Sequence[FoldAnswers]) -> FoldAnswers:
    """Concatenate the rows of several folds' answers."""
    return FoldAnswers(*map(np.concatenate, zip(*folds, strict=True)))


def _has_known_and_unknown(labels: np.ndarray) -> bool:
    """Say whether these rows include both known and unknown ones, without which a fold can't be scored."""
    return bool(0 < np.count_nonzero(labels != UNKNOWN) < len(labels))


class Scorer(NamedTuple):
    """It scores all folds' rows together.

    A mean of the folds' F1s would choose too wide a boundary: a fold's few unknown intents are mistaken for only a
    few known ones, and leave the others' F1 whole.
    """

    metric: str
    open_share: float
    intents: int

    def counts(self, fold: FoldAnswers, shift: float = 0.0) -> np.ndarray:
        """Return a fold's counts, which add up over folds and which `of_counts` turns into a score.

        For F1 and accuracy they are a tally by class. For an area under a curve they are the area times the number of
        known rows, and that number. They are all 0 for a fold that lacks known or unknown rows.
        """
        is_mixed = _has_known_and_unknown(fold.labels)
        if self.metric in ("f1", "accuracy"):
            counts = tally(fold.labels, fold.predicted(shift), self.intents, self.open_share)
            return counts if is_mixed else np.zeros_like(counts)
        if not is_mixed:
            return np.zeros(2)
        area = auroc(fold.labels, fold.scores) if self.metric == "auroc" else oscr(*fold)
        return np.count_nonzero(fold.labels != UNKNOWN) * np.array([area, 1])

    def counts_of_each(self, judged: JudgedCandidates, answers: Sequence[FoldAnswers]) -> np.ndarray:
        """Return the `counts` of each candidate on one fold. Areas are computed for all at once, on their device."""
        labels = judged.labels
        if self.metric in ("f1", "accuracy") or not _has_known_and_unknown(labels):
            return np.array(list(map(self.counts, answers)))
        nearest = None if self.metric == "auroc" else judged.nearest
        areas = on_host(ranking_areas(labels, judged.scores, nearest))
        return np.count_nonzero(labels != UNKNOWN) * np.column_stack([areas, np.ones(len(areas))])

    def by_shift(self, folds: Sequence[FoldAnswers], shifts: np.ndarray) -> np.ndarray:
        """Return the F1 or accuracy of these folds at each of these ascending shifts."""
        mixed = [fold for fold in folds if _has_known_and_unknown(fold.labels)]
        if not mixed:
            return np.zeros(len(shifts))
        counts = np.asarray(sum(tallies_by_shift(*fold, shifts, self.intents, self.open_share) for fold in mixed))
        return macro_f1(counts) if self.metric == "f1" else accuracy(counts)

    def of_counts(self, counts: np.ndarray) -> float:
        """Turn the summed `counts` of some folds into their score."""
        if not counts.any():
            return 0.0
        if counts.ndim == 1:
            weighted_area, known_rows = counts
            return float(weighted_area / known_rows)
        return float(macro_f1(counts) if self.metric == "f1" else accuracy(counts))

    def __call__(self, folds: Sequence[FoldAnswers], shift: float = 0.0) -> float:
        """Return the score of these folds together, if scores above the shift are rejected."""
        return self.of_counts(np.sum([self.counts(fold, shift) for fold in folds], axis=0))


class MeanScorer(NamedTuple):
    """It gives the mean score over a search's places. Their folds take turns in one list."""

    scorers: list[Scorer]

    @staticmethod
    def of(metric: str, open_shares: Sequence[float], intents: Sequence[int]) -> "MeanScorer":
        """Build the scorer for places with these open shares and numbers of known intents."""
        return MeanScorer([Scorer(metric, share, count) for share, count in zip(open_shares, intents, strict=True)])

    def by(self, metric: str) -> "MeanScorer":
        """Return a scorer for the same places that uses another metric."""
        return MeanScorer([scorer._replace(metric=metric) for scorer in self.scorers])

    def by_place(self, folds: Sequence[FoldAnswers]) -> list[tuple[Scorer, Sequence[FoldAnswers]]]:
        """Split the list of folds by place, and pair each place's scorer with its folds."""
        return [(scorer, folds[place :: len(self.scorers)]) for place, scorer in enumerate(self.scorers)]

    def by_shift(self, folds: Sequence[FoldAnswers], shifts: np.ndarray) -> np.ndarray:
        """Return the places' mean F1 or accuracy at each of these ascending shifts."""
        return np.mean([scorer.by_shift(place_folds, shifts) for scorer, place_folds in self.by_place(folds)], axis=0)

    def __call__(self, folds: Sequence[FoldAnswers], shift: float = 0.0) -> float:
        """Return the places' mean score, if scores above the shift are rejected."""
        return float(np.mean([scorer(place_folds, shift) for scorer, place_folds in self.by_place(folds)]))
