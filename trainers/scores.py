"""The papers' four scores, and those that need no threshold. All are in percent."""

from typing import NamedTuple

import numpy as np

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
    unknown = labels == UNKNOWN
    weights = np.ones(len(labels))
    if open_share is not None and 0 < unknown.sum() < len(labels):
        weights[unknown] = open_share / (1 - open_share) * (~unknown).sum() / unknown.sum()
    counted = (labels, weights), (predicted, weights), (labels, weights * (labels == predicted))
    return np.stack([np.bincount(values + 1, weighed, classes + 1) for values, weighed in counted])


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
    return 100 * float(_unknown_above(labels, scores).mean())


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
    return 100 * float((_unknown_above(labels, scores) * (nearest == labels)[labels != UNKNOWN]).mean())


def _unknown_above(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each known row, the share of unknown rows with a higher score. A tie counts half."""
    unknown, known = np.sort(scores[labels == UNKNOWN]), scores[labels != UNKNOWN]
    return 1 - (unknown.searchsorted(known, "left") + unknown.searchsorted(known, "right")) / (2 * len(unknown))
