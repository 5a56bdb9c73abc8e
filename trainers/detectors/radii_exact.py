"""The radii that minimise ADB's and ADBES's loss, found without descent.

For one class, with d its own rows' distances to its centre and d⁻ the other classes' rows',

    loss(Δ) = mean |d − Δ| + η · mean [ max(0, d⁻ − Δ − e) + max(0, Δ + s − d⁻) ]

is convex and piecewise linear. Its slope is a sum of shares of sorted distances, so bisection on the
slope's sign finds both ends of the interval of minima, for all classes at once.
"""

from typing import NamedTuple

import numpy as np

from trainers.common.memoize import memoized
from trainers.detectors.geometry import euclidean
from trainers.features import Features, rows_by_class

# Beyond this many training rows, evenly spaced ones stand for all as negatives. It bounds the memory.
MOST_NEGATIVES = 16_000
_HALVINGS = 36


class Adjustment(NamedTuple):
    """ADBES's η, e and s. ADB has none."""

    eta: float = 0.0
    expand: float = 0.0
    shrink: float = 0.0


class SortedDistances:
    """Each class's distances, sorted, and shifted apart so that one search serves all classes."""

    def __init__(self, by_class: list[np.ndarray]) -> None:
        self.top = max(float(values.max(initial=0)) for values in by_class)
        self.counts = np.array([len(values) for values in by_class])
        self.firsts = np.cumsum(self.counts) - self.counts
        self.shifts = np.arange(len(by_class)) * (self.top + 2)
        self.values = np.repeat(self.shifts, self.counts)
        for first, values in zip(self.firsts, by_class, strict=True):
            self.values[first : first + len(values)] += np.sort(values)

    def share_below(self, limits: np.ndarray) -> np.ndarray:
        """[..., classes] to the same shape. A class with no distance gives ½, which pulls neither way."""
        below = self.values.searchsorted(np.minimum(limits, self.top + 1) + self.shifts) - self.firsts
        return np.where(self.counts, below / np.maximum(self.counts, 1), 0.5)


@memoized
def own_distances(train: Features, centres: np.ndarray) -> SortedDistances:
    classes = zip(rows_by_class(train.labels, train.classes), centres, strict=True)
    return SortedDistances([np.linalg.norm(train.vectors[rows] - centre, axis=1) for rows, centre in classes])


@memoized
def other_distances(train: Features, centres: np.ndarray) -> SortedDistances:
    rows = slice(None, None, -(-len(train) // MOST_NEGATIVES))
    distances, labels = euclidean(centres, train.vectors[rows]), train.labels[rows]
    return SortedDistances([distances[index, labels != index] for index in range(train.classes)])


def exact_radii(train: Features, centres: np.ndarray, eta: float, expand: float, shrink: float) -> np.ndarray:
    """The middle of each class's interval of minima, among radii of 0 or more."""
    own = own_distances(train, centres)
    others = other_distances(train, centres) if eta else own
    # The first row seeks where the slope stops being negative, the second where it turns positive.
    flat = np.array([[-1e-12], [1e-12]])
    low = np.zeros((2, train.classes))
    step = max(own.top, others.top) + 1.0
    for _ in range(_HALVINGS):
        step /= 2
        radii = low + step
        slope = 2 * own.share_below(radii) - 1
        if eta:
            slope += eta * (others.share_below(radii + shrink) + others.share_below(radii + expand) - 1)
        low = np.where(slope < flat, radii, low)
    return low.mean(0)
