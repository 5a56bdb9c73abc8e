"""Kernel ridge regression from the training rows to their classes, joined with the nearest rows' distance.

A class's vote is near 1 among its own rows, and falls to 0 both toward other classes and far from all rows.
"""

import numpy as np
from pydantic import Field

from trainers.common.memoize import memoized
from trainers.detectors import Detector, DetectorSettings, State, Verdict
from trainers.detectors.neighbours import FEW_QUERIES, class_distances, nearest_by_class, typical_distance
from trainers.features import Features, rows_by_class

# The fit takes rows² of memory and rows³ of time, so beyond this the largest classes are thinned.
MOST_ROWS = 12_000
_QUERIES_AT_ONCE = 1024


class KernelSettings(DetectorSettings):
    threshold: float = Field(0.5, ge=0, le=1, description="The least vote.")
    neighbours: int = Field(3, ge=1, description="How many rows of a class are averaged.")
    sharpness: float = Field(4.0, gt=0, le=80, description="γ in exp(γ · (cosine − 1)).")
    ridge: float = Field(0.1, ge=0.01, description="Added to the diagonal. More gives smoother votes.")
    nearness: float = Field(1.0, ge=0, description="The weight of the distance to the nearest rows.")

    replaced_by_keep = ("threshold",)


class Kernel(Detector):
    """A class's distance is 1 − its vote + `nearness` · the distance to its nearest rows."""

    settings: KernelSettings

    def fit(self, train: Features, dev: Features) -> State:
        settings, unit = self.settings, _of_unit_length(train)
        limit = 1 - settings.threshold + settings.nearness * typical_distance(unit, settings.neighbours)
        return self.solved(train) | {"limit": np.array([limit], np.float32)}

    def judge(self, state: State, features: Features) -> Verdict:
        settings, unit = self.settings, _of_unit_length(features)
        if len(features) <= FEW_QUERIES:
            # Reading the rows is all the cost, so it is done once.
            below_one = 1 - unit.vectors @ state["rows"].T
            votes = np.exp(-settings.sharpness * below_one) @ state["weights"]
            near = nearest_by_class(np.sqrt(2 * below_one.clip(0)), state["labels"], settings.neighbours)
        else:
            votes, near = self.votes(state, features), np.zeros(1, np.float32)
            if settings.nearness:
                near = class_distances(unit, state["rows"], state["labels"], settings.neighbours)
        distances = 1 - votes + settings.nearness * near
        return Verdict(distances, distances.min(1) - state["limit"])

    def add_examples(self, state: State, examples: Features) -> State:
        held = Features(state["rows"], np.zeros_like(state["weights"]), state["labels"])
        return state | self.solved(held.joined(examples))

    def votes(self, state: State, features: Features) -> np.ndarray:
        return _votes(_of_unit_length(features), state["rows"], state["weights"], self.settings.sharpness)

    def solved(self, train: Features) -> State:
        train = _thinned(_of_unit_length(train), MOST_ROWS)
        weights = _weights(train, self.settings.sharpness, self.settings.ridge)
        return {"rows": train.vectors, "labels": train.labels, "weights": weights}


def _kernel(rows: np.ndarray, others: np.ndarray, sharpness: float) -> np.ndarray:
    values = rows @ others.T
    values -= 1
    values *= sharpness
    return np.exp(values, out=values)


@memoized
def _weights(train: Features, sharpness: float, ridge: float) -> np.ndarray:
    """[rows, classes]"""
    from scipy.linalg import cho_factor, cho_solve

    gram = _kernel(train.vectors, train.vectors, sharpness)
    gram[np.diag_indices_from(gram)] += ridge
    members = np.eye(train.classes, dtype=gram.dtype)[train.labels]
    # The matrix is symmetric, and LAPACK works on its transpose without a copy.
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return np.ascontiguousarray(cho_solve(factor, members, check_finite=False))


def leave_one_out_votes(train: Features, sharpness: float, ridge: float) -> np.ndarray:
    """[rows, classes]: each row's votes from a fit to all the others, in closed form."""
    from scipy.linalg import inv

    train = _of_unit_length(train)
    gram = _kernel(train.vectors, train.vectors, sharpness)
    gram[np.diag_indices_from(gram)] += ridge
    inverse, members = inv(gram, overwrite_a=True), np.eye(train.classes, dtype=gram.dtype)[train.labels]
    return members - inverse @ members / np.diag(inverse)[:, None]


@memoized
def _votes(features: Features, rows: np.ndarray, weights: np.ndarray, sharpness: float) -> np.ndarray:
    parts = np.array_split(features.vectors, 1 + len(features) // _QUERIES_AT_ONCE)
    return np.concatenate([_kernel(part, rows, sharpness) @ weights for part in parts])


@memoized
def _of_unit_length(features: Features) -> Features:
    lengths = np.linalg.norm(features.vectors, axis=1, keepdims=True).clip(1e-12)
    return Features(features.vectors / lengths, features.logits, features.labels)


@memoized
def _thinned(train: Features, most: int) -> Features:
    """Evenly spaced rows of each class, as many as the same cap for all classes allows."""
    if len(train) <= most:
        return train
    classes, sizes = rows_by_class(train.labels, train.classes), np.bincount(train.labels)
    cap = next((cap for cap in range(min(most, sizes.max()), 0, -1) if sizes.clip(max=cap).sum() <= most), 1)
    kept = [rows[np.linspace(0, len(rows) - 1, min(cap, len(rows))).astype(int)] for rows in classes]
    return train.select(np.concatenate(kept))
