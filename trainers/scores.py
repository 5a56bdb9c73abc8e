"""The papers' four scores, and those that need no threshold. All are in percent."""

from typing import NamedTuple

import numpy as np

from trainers.common.arrays import Array, ascending, beside, counts_below, in_doubles
from trainers.features import UNKNOWN


class Scores(NamedTuple):
    accuracy: float | None
    f1_all: float | None
    f1_unknown: float | None
    f1_known: float | None


def score(labels: np.ndarray, predicted: np.ndarray, classes: int, open_share: float | None = None) -> Scores:
    """The F1 of a class with no row in `labels` is undefined, and the means leave it out."""
    counts = tally(labels, predicted, classes, open_share)
    parts = (accuracy, counts), (macro_f1, counts), (macro_f1, counts[:, :1]), (macro_f1, counts[:, 1:])
    return Scores(*(float(metric(part)) if part[0].any() else None for metric, part in parts))


def tally(labels: np.ndarray, predicted: np.ndarray, classes: int, open_share: float | None = None) -> np.ndarray:
    """[3, 1 + classes]: the rows that are of each class, were given it, and both. Unknown comes first.

    `open_share` weights the unknown rows so that they make up that share of all rows. Tallies add up.
    """
    weights = _weights(labels, open_share)
    counted = (labels, weights), (predicted, weights), (labels, weights * (labels == predicted))
    return np.stack([np.bincount(values + 1, weighed, classes + 1) for values, weighed in counted])


def tallies_by_shift(
    labels: np.ndarray, nearest: np.ndarray, scores: np.ndarray, shifts: np.ndarray, classes: int, open_share: float
) -> np.ndarray:
    """[shifts, 3, 1 + classes]: the tally if scores above each of these ascending shifts are rejected."""
    weights, first = _weights(labels, open_share), shifts.searchsorted(scores)

    def accepted(weighed: np.ndarray, column: np.ndarray) -> np.ndarray:
        sums = np.bincount(first * (classes + 1) + column + 1, weighed, (len(shifts) + 1) * (classes + 1))
        return sums.reshape(-1, classes + 1).cumsum(0)

    actual, claimed, right = (
        accepted(weights, labels),
        accepted(weights, nearest),
        accepted(weights * (labels == nearest), labels),
    )
    rejected = actual[-1] - actual
    claimed[:, 0], right[:, 0] = rejected.sum(1), rejected[:, 0]
    return np.stack([np.broadcast_to(actual[-1], actual.shape), claimed, right], 1)[:-1]


def _weights(labels: np.ndarray, open_share: float | None) -> np.ndarray:
    unknown, weights = labels == UNKNOWN, np.ones(len(labels))
    if open_share is not None and 0 < unknown.sum() < len(labels):
        weights[unknown] = open_share / (1 - open_share) * (~unknown).sum() / unknown.sum()
    return weights


def accuracy(tallies: np.ndarray) -> np.ndarray:
    """[..., 3, classes] to [...]."""
    actual, _, right = np.moveaxis(tallies.sum(-1), -1, 0)
    return 100 * right / actual


def macro_f1(tallies: np.ndarray) -> np.ndarray:
    """[..., 3, classes] to [...], over the classes that have a row."""
    actual, claimed, right = np.moveaxis(tallies, -2, 0)
    return (200 * right / np.where(actual > 0, actual + claimed, 1)).sum(-1) / (actual > 0).sum(-1)


def auroc(labels: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a known row has a lower score than an unknown one."""
    return float(ranking_areas(labels, scores[None])[0])


def aupr(labels: np.ndarray, scores: np.ndarray) -> float:
    """Average precision in finding the unknown rows."""
    unknown = np.sort(scores[labels == UNKNOWN])
    found, flagged = (len(rows) - rows.searchsorted(unknown) for rows in (unknown, np.sort(scores)))
    return 100 * float((found / flagged).mean())


def fpr95(labels: np.ndarray, scores: np.ndarray) -> float:
    """The share of unknown rows that are accepted at the tightest threshold that accepts 95% of the known ones."""
    threshold = np.quantile(scores[labels != UNKNOWN], 0.95, method="inverted_cdf")
    return 100 * float((scores[labels == UNKNOWN] <= threshold).mean())


def oscr(labels: np.ndarray, nearest: np.ndarray, scores: np.ndarray) -> float:
    """The area under right answers against false accepts: `auroc`, with a wrongly named row counted as 0."""
    return float(ranking_areas(labels, scores[None], nearest[None])[0])


def ranking_areas(labels: np.ndarray, scores: Array, nearest: Array | None = None) -> Array:
    """For each detector of [detectors, rows]: its `oscr`, or without `nearest` its `auroc`. A tie counts half."""
    known, unknown = (beside(scores, np.flatnonzero(rows)) for rows in (labels != UNKNOWN, labels == UNKNOWN))
    rivals, own = ascending(scores[:, unknown]), scores[:, known]
    above = 1 - in_doubles(counts_below(rivals, own, "left") + counts_below(rivals, own, "right")) / (2 * len(unknown))
    return 100 * (above if nearest is None else above * (nearest == beside(scores, labels))[:, known]).mean(1)
