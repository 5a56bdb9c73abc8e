"""The rows that a model learns from, and the rows that then score it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from study.data.dataset import Row
from trainers.features import UNKNOWN


def labels_of(rows: Sequence[Row], intents: Sequence[str]) -> np.ndarray:
    """Each row's place among these intents, or UNKNOWN."""
    index: dict[str | None, int] = {name: place for place, name in enumerate(intents)}
    return np.array([index.get(row.label, UNKNOWN) for row in rows], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Split:
    dataset: str
    """Its texts are encoded together, so all its splits share them in the cache."""
    intents: list[str]
    train: list[Row]
    dev: list[Row] = field(default_factory=list)
    """Of the same intents. They stop the training, and set the threshold."""
    marked: list[Row] = field(default_factory=list)
    """Out-of-scope rows to learn from."""
    share: float = 1.0
    """Of the training rows of the model that it stands in for."""


@dataclass(frozen=True, eq=False)
class Fold:
    split: Split
    held_out: list[Row]
    numbers: np.ndarray
    """Where the held-out rows stand in the dataset."""
    known: list[str]
    """All of the seed's intents, of which the split may hide some."""
    seed: int
    """Of its training."""

    @property
    def labels(self) -> np.ndarray:
        """Of the held-out rows, among the split's intents."""
        return labels_of(self.held_out, self.split.intents)

    @property
    def places(self) -> np.ndarray:
        """Each of the split's intents' place among `known`. It ends with UNKNOWN, which as an index picks itself."""
        index = {name: place for place, name in enumerate(self.known)}
        return np.array([*(index[name] for name in self.split.intents), UNKNOWN])
