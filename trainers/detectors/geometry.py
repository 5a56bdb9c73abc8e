"""Distances and centres, which several detectors need."""

from collections.abc import Iterator

from trainers.common.arrays import Array, beside, library_of
from trainers.common.memoize import memoized
from trainers.features import Features, rows_by_class


def euclidean(rows: Array, others: Array) -> Array:
    """[n, width] and [m, width] to [n, m]."""
    xp, squares = library_of(rows), rows @ others.T
    squares *= -2
    squares += xp.einsum("ij,ij->i", rows, rows)[:, None]
    squares += xp.einsum("ij,ij->i", others, others)
    return xp.sqrt(xp.clip(squares, 0, None, out=squares), out=squares)


distances_between = memoized(euclidean)


def lengths(vectors: Array) -> Array:
    return library_of(vectors).linalg.norm(vectors, axis=1)


def unit_length(vectors: Array) -> Array:
    return vectors / lengths(vectors).clip(1e-12)[:, None]


def vectors_by_class(features: Features) -> Iterator[Array]:
    vectors = features.vectors
    return (vectors[beside(vectors, rows)] for rows in rows_by_class(features.labels, features.classes))


@memoized
def class_centres(train: Features, of_unit_length: bool) -> Array:
    centres = library_of(train.vectors).stack([own.mean(0) for own in vectors_by_class(train)])
    return unit_length(centres) if of_unit_length else centres
