"""The radii that minimise ADB's and ADBES's loss, found without descent.

For one class, with d its own rows' distances to its centre and d⁻ the other classes' rows',

    loss(Δ) = mean |d − Δ| + η · mean [ max(0, d⁻ − Δ − e) + max(0, Δ + s − d⁻) ]

is convex and piecewise linear. Its slope is a sum of shares of sorted distances, so bisection on the
slope's sign finds both ends of the interval of minima, for all classes at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainers.common.arrays import Array, ascending, beside, in_doubles, library_of
from trainers.common.memoize import memoized
from trainers.detectors.geometry import euclidean, lengths, vectors_by_class
from trainers.features import Features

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

    def __init__(self, distances: Array, counts: np.ndarray) -> None:
        """`distances` has the first class's, then the second's, and so on."""
        self.top, classes = in_doubles(distances.max()), np.arange(len(counts))
        self.shifts = beside(distances, classes)[:, None] * (self.top + 2)
        self.values = ascending(self.shifts[beside(distances, classes.repeat(counts)), 0] + distances)
        self.firsts = beside(distances, (np.cumsum(counts) - counts)[:, None])
        self.counts = beside(distances, counts[:, None].astype(float))

    def share_below(self, limits: Array) -> Array:
        """[classes, n] to the same shape. A class with no distance gives ½, which pulls neither way."""
        xp = library_of(limits)
        below = xp.searchsorted(self.values, xp.minimum(limits, self.top + 1) + self.shifts) - self.firsts
        return xp.where(self.counts > 0, below / self.counts.clip(1), 0.5)


@memoized
def own_distances(train: Features, centres: Array) -> SortedDistances:
    distances = [lengths(own - centre) for own, centre in zip(vectors_by_class(train), centres, strict=True)]
    return SortedDistances(library_of(centres).concatenate(distances), np.bincount(train.labels))


@memoized
def other_distances(train: Features, centres: Array) -> SortedDistances:
    rows = slice(None, None, -(-len(train) // MOST_NEGATIVES))
    distances = euclidean(centres, train.vectors[rows]).reshape(-1)
    is_other = train.labels[rows] != np.arange(train.classes)[:, None]
    return SortedDistances(distances[beside(centres, np.flatnonzero(is_other))], is_other.sum(1))


def exact_radii(train: Features, centres: Array, adjustments: Sequence[Adjustment]) -> Array:
    """[adjustments, classes]: the middle of each class's interval of minima, among radii of 0 or more."""
    xp, own, count = library_of(centres), own_distances(train, centres), len(adjustments)
    is_adjusted = train.classes > 1 and any(adjustment.eta for adjustment in adjustments)
    others = other_distances(train, centres) if is_adjusted else own
    # The first half of the columns seeks where the slope stops being negative, the second where it turns positive.
    eta, expand, shrink = beside(centres, np.tile(np.array(adjustments, float).T, 2))
    flat, low = (beside(centres, each) for each in (np.repeat([-1e-12, 1e-12], count), np.zeros((train.classes, 1))))
    step = xp.where(eta > 0, xp.maximum(own.top, others.top), own.top) + 1
    for _ in range(_HALVINGS):
        step = step / 2
        radii = low + step
        slope = 2 * own.share_below(radii) - 1
        if is_adjusted:
            slope += eta * (others.share_below(radii + shrink) + others.share_below(radii + expand) - 1)
        low = xp.where(slope < flat, radii, low)
    return ((low[:, :count] + low[:, count:]) / 2).T
