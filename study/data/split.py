"""The rows that a model learns from, and the rows that then score it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from study.data.dataset import Row
from trainers.features import UNKNOWN


def labels_of(rows: Sequence[Row], intents: Sequence[str]) -> np.ndarray:
    """Return each row's label as an index into `intents`, or as UNKNOWN if it is none of them."""
    index: dict[str | None, int] = {name: position for position, name in enumerate(intents)}
    return np.array([index.get(row.label, UNKNOWN) for row in rows], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Split:
    """A split holds the intents and the rows that one model learns from."""

    dataset: str
    """This names the dataset. Its texts are encoded together, so all its splits share them in the cache."""
    intents: list[str]
    train: list[Row]
    dev: list[Row] = field(default_factory=list)
    """These rows have the same intents. They stop the training, and set the threshold."""
    marked: list[Row] = field(default_factory=list)
    """These are the out-of-scope rows to learn from."""
    share: float = 1.0
    """A fold's split has this share of the training rows of the model that it stands in for."""
    names: list[Row] = field(default_factory=list)
    """These rows are made of the intents' names. They are learnt from, and never scored or shown."""
    few_rows: list[Row] = field(default_factory=list)
    """If its seed uses only a small share of the dataset, as with few shots, these are all of the seed's rows.

    They are then encoded on their own.
    """


@dataclass(frozen=True, eq=False)
class Fold:
    """A fold holds a split to learn from, and the held-out rows that score the model."""

    split: Split
    held_out: list[Row]
    numbers: np.ndarray
    """These are the held-out rows' indices in the dataset."""
    known: list[str]
    """These are all of the seed's intents, of which the split may hide some."""
    seed: int
    """The fold's model is trained with this seed."""

    @property
    def labels(self) -> np.ndarray:
        """Return the held-out rows' labels as indices into the split's intents."""
        return labels_of(self.held_out, self.split.intents)

    @property
    def places(self) -> np.ndarray:
        """Return an array that turns an index into the split's intents into an index into `known`.

        Its last entry is UNKNOWN, so that UNKNOWN as an index gives UNKNOWN.
        """
        index = {name: position for position, name in enumerate(self.known)}
        return np.array([*(index[name] for name in self.split.intents), UNKNOWN])
