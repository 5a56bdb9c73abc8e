"""A text's distance to a class is its mean distance to that class's nearest training rows."""

import numpy as np
from pydantic import Field

from trainers.common.arrays import Array, beside, in_doubles, library_of, smallest
from trainers.common.memoize import memoized
from trainers.detectors import Detector, DetectorSettings, Edit, State, Verdict
from trainers.detectors.geometry import euclidean, vectors_by_class
from trainers.features import Features, counted_sizes, rows_by_class

_DISTANCES_AT_ONCE = 1 << 23
_FEW_QUERIES = 8


class NeighboursSettings(DetectorSettings):
    neighbours: int = Field(3, ge=1, description="How many of a class's nearest rows give the distance to it.")
    scale: float = Field(1.0, gt=0, description="A factor for the radius.")

    replaced_by_keep = ("scale",)


class Neighbours(Detector):
    """The score is distance / radius − 1, with one radius for all classes."""

    settings: NeighboursSettings
    takes_tensors = True

    def fit(self, train: Features, dev: Features) -> State:
        radius = self.settings.scale * typical_distance(train, self.settings.neighbours)
        return {"rows": train.vectors, "labels": train.labels, "radius": radius} | _mark_of_evening(train.labels)

    def judge(self, state: State, features: Features) -> Verdict:
        distances = class_distances(
            features, state["rows"], state["labels"], self.settings.neighbours, "evened" in state
        )
        return Verdict(distances, library_of(distances).amin(distances, 1) / state["radius"] - 1)

    def add_examples(self, state: State, examples: Features) -> State:
        rows = np.concatenate([state["rows"], examples.vectors])
        return state | {"rows": rows, "labels": np.concatenate([state["labels"], examples.labels])}

    def edited(self, state: State, edit: Edit) -> State:
        return state | {"rows": edit.rows.vectors, "labels": edit.rows.labels} | _mark_of_evening(edit.rows.labels)


def _mark_of_evening(labels: np.ndarray) -> State:
    """Return the mark if a class is very large. Without it, as in an older model, all classes count alike."""
    return {"evened": np.ones(1)} if (_counts(labels, 1) > 1).any() else {}


def _counts(labels: np.ndarray, count: int) -> np.ndarray:
    """A very large class has a row near anything. So more of its rows are averaged, as if it had fewer."""
    sizes = np.bincount(labels)
    return (count * sizes / counted_sizes(sizes)).round().astype(int)


def _nearest(queries: Array, rows: Array, count: int) -> Array:
    """[queries, count]: the smallest distances, ascending."""
    at_once = max(_DISTANCES_AT_ONCE // len(rows), 1)
    parts = (queries[start : start + at_once] for start in range(0, len(queries) or 1, at_once))
    return library_of(rows).concatenate([smallest(euclidean(part, rows), count) for part in parts])


@memoized
def class_distances(features: Features, rows: Array, labels: np.ndarray, count: int, evened: bool) -> Array:
    counts = _counts(labels, count) if evened else np.full(labels.max() + 1, count)
    if are_few_on_host(features.vectors):
        return nearest_by_class(euclidean(features.vectors, rows), labels, counts if evened else count)
    classes = (rows[beside(rows, own)] for own in rows_by_class(labels, labels.max() + 1))
    nearest = (_nearest(features.vectors, own, most) for own, most in zip(classes, counts.tolist(), strict=True))
    return library_of(rows).stack([own.mean(1) for own in nearest], 1)


def are_few_on_host(queries: Array) -> bool:
    return len(queries) <= _FEW_QUERIES and library_of(queries) is np


def nearest_by_class(distances: np.ndarray, labels: np.ndarray, count: int | np.ndarray) -> np.ndarray:
    """For one message, a loop over the classes would take longer than its encoder."""
    if isinstance(count, int) and count == 1:
        nearest = np.full((len(distances), labels.max() + 1), np.inf, distances.dtype)
        for least, row in zip(nearest, distances, strict=True):
            np.minimum.at(least, labels, row)
        return nearest
    # Shifted apart, the classes take one sort.
    shifts, sums = labels * (float(distances.max(initial=0)) + 1), np.zeros((len(distances), len(labels) + 1))
    (np.sort(distances + shifts) - np.sort(shifts)).cumsum(1, float, sums[:, 1:])
    sizes = np.bincount(labels)
    starts, taken = sizes.cumsum() - sizes, sizes.clip(max=count)
    return ((sums[:, starts + taken] - sums[:, starts]) / taken).astype(distances.dtype)


@memoized
def typical_distance(train: Features, count: int) -> Array:
    """[1]: the distance within which nine training rows in ten find their own class, themselves left out."""
    xp = library_of(train.vectors)
    reaches = [_nearest(own[:200], own, count + 1)[:, 1:].mean(1) for own in vectors_by_class(train) if len(own) > 1]
    if not reaches:
        # Every class has one row, so go half-way to the next one.
        reaches = [_nearest(train.vectors, train.vectors, 2)[:, -1] / 2]
    return in_doubles(xp.quantile(xp.concatenate(reaches), 0.9)).reshape(1).clip(1e-3)
