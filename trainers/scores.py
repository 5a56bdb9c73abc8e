"""The papers' four scores, in percent."""

from typing import NamedTuple

import numpy as np

from trainers.features import UNKNOWN


class Scores(NamedTuple):
    accuracy: float | None
    f1_all: float | None
    f1_unknown: float | None
    f1_known: float | None


def score(labels: np.ndarray, predicted: np.ndarray, classes: int, open_share: float | None = None) -> Scores:
    """`open_share` weights the unknown rows so that they make up that share of all rows.

    The F1 of a class with no row in `labels` is undefined, and the means leave it out. This counts
    with `bincount` because a search scores hundreds of settings for each fold.
    """
    unknown = labels == UNKNOWN
    weights = np.ones(len(labels))
    if open_share is not None and 0 < unknown.sum() < len(labels):
        weights[unknown] = open_share / (1 - open_share) * (~unknown).sum() / unknown.sum()
    # Shifted by one, so that the unknown class is at index 0.
    actual = np.bincount(labels + 1, weights, classes + 1)
    claimed = np.bincount(predicted + 1, weights, classes + 1)
    right = np.bincount(labels + 1, weights * (labels == predicted), classes + 1)
    present = actual > 0
    f1 = 200 * right / np.where(present, actual + claimed, 1)
    return Scores(
        accuracy=float(100 * right.sum() / actual.sum()) if present.any() else None,
        f1_all=float(f1[present].mean()) if present.any() else None,
        f1_unknown=float(f1[0]) if present[0] else None,
        f1_known=float(f1[1:][present[1:]].mean()) if present[1:].any() else None,
    )
