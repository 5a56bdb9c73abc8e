"""What an encoder hands to a detector."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trainers.common.arrays import beside

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Features:
    vectors: np.ndarray
    """[rows, width]. For a detector that takes tensors, these alone may be on a GPU."""
    logits: np.ndarray
    """[rows, classes]"""
    labels: np.ndarray
    """[rows]: a class's index, or UNKNOWN."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def classes(self) -> int:
        return self.logits.shape[1]

    @cached_property
    def unlabelled(self) -> "Features":
        """One object however often it is asked for, as a search's memoizing goes by identity."""
        return Features(self.vectors, self.logits, np.full(len(self), UNKNOWN))

    def select(self, rows: np.ndarray | slice) -> "Features":
        picked = rows if isinstance(rows, slice) else beside(self.vectors, rows)
        return Features(self.vectors[picked], self.logits[rows], self.labels[rows])

    def joined(self, other: "Features") -> "Features":
        return Features(
            np.concatenate([self.vectors, other.vectors]),
            np.concatenate([self.logits, other.logits]),
            np.concatenate([self.labels, other.labels]),
        )


@dataclass(frozen=True, eq=False)
class DrawnFeatures(Features):
    """Drawn with dropout."""

    plain: Features
    """The same rows without it."""


class Point(NamedTuple):
    """One value logged while something learned."""

    step: int
    name: str
    value: float


def counted_sizes(sizes: np.ndarray) -> np.ndarray:
    """How many of each class's rows count in an epoch or a score, so that a very large class swallows no other.

    It may have a quarter of the rows that count, or three times the typical class's.
    """
    return np.minimum(sizes, np.maximum(3 * np.median(sizes), (sizes.sum() - sizes) / 3)).astype(int)


def rows_by_class(labels: np.ndarray, classes: int) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(1, classes)))
