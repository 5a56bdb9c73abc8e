"""A text's distance to a class is its mean distance to that class's nearest training rows."""

import numpy as np
from pydantic import Field

from trainers.common.memoize import memoized
from trainers.detectors import Detector, DetectorSettings, State, Verdict
from trainers.detectors.geometry import euclidean
from trainers.features import Features, rows_by_class

_DISTANCES_AT_ONCE = 1 << 23
FEW_QUERIES = 8


class NeighboursSettings(DetectorSettings):
    neighbours: int = Field(3, ge=1, description="How many rows of a class are averaged.")
    scale: float = Field(1.0, gt=0, description="Multiplies the radius.")

    replaced_by_keep = ("scale",)


class Neighbours(Detector):
    """The score is distance / radius − 1, with one radius for all classes."""

    settings: NeighboursSettings

    def fit(self, train: Features, dev: Features) -> State:
        radius = self.settings.scale * typical_distance(train, self.settings.neighbours)
        return {"rows": train.vectors, "labels": train.labels, "radius": np.array([radius])}

    def judge(self, state: State, features: Features) -> Verdict:
        distances = class_distances(features, state["rows"], state["labels"], self.settings.neighbours)
        return Verdict(distances, distances.min(1) / state["radius"] - 1)

    def add_examples(self, state: State, examples: Features) -> State:
        rows = np.concatenate([state["rows"], examples.vectors])
        return state | {"rows": rows, "labels": np.concatenate([state["labels"], examples.labels])}


def _nearest(queries: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """[queries, count]: the smallest distances, in no order."""
    parts = np.array_split(queries, 1 + len(queries) * len(rows) // _DISTANCES_AT_ONCE)
    last = min(count, len(rows)) - 1
    return np.concatenate([np.partition(euclidean(part, rows), last)[:, :count].copy() for part in parts])


@memoized
def class_distances(features: Features, rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    if len(features) <= FEW_QUERIES:
        return nearest_by_class(euclidean(features.vectors, rows), labels, count)
    columns = [_nearest(features.vectors, rows[own], count).mean(1) for own in rows_by_class(labels, features.classes)]
    return np.stack(columns, axis=1)


def nearest_by_class(distances: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """For one message, a loop over the classes would take longer than its encoder."""
    if count == 1:
        nearest = np.full((len(distances), labels.max() + 1), np.inf, distances.dtype)
        for least, row in zip(nearest, distances, strict=True):
            np.minimum.at(least, labels, row)
        return nearest
    order = np.lexsort((distances, np.broadcast_to(labels, distances.shape)))
    sums = np.zeros((len(distances), len(labels) + 1))
    np.take_along_axis(distances, order, 1).cumsum(1, float, sums[:, 1:])
    sizes = np.bincount(labels)
    starts, taken = sizes.cumsum() - sizes, sizes.clip(max=count)
    return ((sums[:, starts + taken] - sums[:, starts]) / taken).astype(distances.dtype)


@memoized
def typical_distance(train: Features, count: int) -> float:
    """The distance within which nine training rows in ten find their own class, themselves left out."""
    reaches = [
        np.sort(_nearest(train.vectors[own[:200]], train.vectors[own], count + 1))[:, 1:].mean(1)
        for own in rows_by_class(train.labels, train.classes)
        if len(own) > 1
    ]
    if not reaches:
        # Every class has one row, so go half-way to the next one.
        reaches = [_nearest(train.vectors, train.vectors, 2).max(1) / 2]
    return max(float(np.quantile(np.concatenate(reaches), 0.9)), 1e-3)
