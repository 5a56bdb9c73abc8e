"""Distances and centres, which several detectors need."""

import numpy as np

from trainers.common.memoize import memoized
from trainers.features import Features, rows_by_class


def euclidean(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[n, width] and [m, width] to [n, m]."""
    squares = rows @ others.T
    squares *= -2
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


distances_between = memoized(euclidean)


@memoized
def class_centres(train: Features, unit_length: bool) -> np.ndarray:
    centres = np.stack([train.vectors[rows].mean(0) for rows in rows_by_class(train.labels, train.classes)])
    return centres / np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-12) if unit_length else centres
