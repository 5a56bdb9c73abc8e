"""The three ways to cut an epoch into steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from trainers.features import counted_sizes, rows_by_class
from trainers.settings.encoder import CommonEncoderSettings


@dataclass(frozen=True)
class Batch:
    """`anchors` and `groups` index the batch's rows, not the dataset's."""

    rows: np.ndarray
    """[n]: the training rows to encode, or −1 for a row that the loss made."""
    labels: np.ndarray
    """[n]"""
    anchors: np.ndarray
    """The rows that a classification loss counts."""
    groups: np.ndarray
    """[groups, K + 1]: rows of one class each. In a sampled batch, the first is the anchor."""
    negatives: np.ndarray
    """[groups, n]: whether a row is a negative of a group."""

    @staticmethod
    def plain(rows: np.ndarray, labels: np.ndarray) -> "Batch":
        """Rows with no groups among them."""
        return Batch(rows, labels, np.arange(len(rows)), np.empty((0, 2), int), np.empty((0, len(rows)), bool))

    def without_partners(self) -> "Batch":
        return Batch.plain(self.rows[self.anchors], self.labels[self.anchors])

    @property
    def extra(self) -> np.ndarray:
        """The places of the rows that the loss made."""
        return np.flatnonzero(self.rows < 0)

    def repeated(self, times: int) -> "Batch":
        starts = np.arange(times) * len(self.rows)
        anchors, groups = (np.concatenate([own + start for start in starts]) for own in (self.anchors, self.groups))
        rows, labels = np.tile(self.rows, times), np.tile(self.labels, times)
        return Batch(rows, labels, anchors, groups, np.tile(self.negatives, (times, times)))

    def with_extra(self, labels: Sequence[int]) -> "Batch":
        """They are neither anchors, nor in a group, nor negatives."""
        rows, negatives = np.append(self.rows, [-1] * len(labels)), np.pad(self.negatives, ((0, 0), (0, len(labels))))
        return Batch(rows, np.append(self.labels, labels), self.anchors, self.groups, negatives)


class Batches:
    """Each pass over it is one epoch, of `len()` steps. Of a very large class, each has another sample."""

    def __init__(self, labels: np.ndarray, settings: CommonEncoderSettings, random: np.random.Generator) -> None:
        self.labels, self.settings, self.random = labels, settings, random
        self.classes = [rows for rows in rows_by_class(labels, labels.max() + 1) if len(rows)]
        self.group_size = settings.positives + 1
        self.sizes = counted_sizes(np.array(list(map(len, self.classes)))).tolist()

    def __len__(self) -> int:
        if self.settings.batches != "grouped":
            return -(-sum(self.sizes) // self.settings.batch_size)
        groups = sum(-(-size // self.group_size) for size in self.sizes)
        return -(-groups // max(2, self.settings.batch_size // self.group_size))

    def __iter__(self) -> Iterator[Batch]:
        if self.settings.batches == "grouped":
            return map(self._grouped, np.array_split(self._groups(), len(self)))
        taken = (
            rows if size == len(rows) else self._draw(rows, size)
            for rows, size in zip(self.classes, self.sizes, strict=True)
        )
        parts = np.array_split(self.random.permutation(np.sort(np.concatenate(list(taken)))), len(self))
        if self.settings.batches == "sampled":
            return map(self._sampled, parts)
        return (Batch.plain(rows, self.labels[rows]) for rows in parts)

    def _groups(self) -> np.ndarray:
        groups, places = [], []
        for rows, size in zip(self.classes, self.sizes, strict=True):
            count = -(-size // self.group_size)
            # `resize` repeats rows to fill the last group.
            groups.append(np.resize(self.random.permutation(rows), (count, self.group_size)))
            # Spread each class evenly over the epoch, so that a batch has as many classes as it can.
            places.append((np.arange(count) + self.random.random(count)) / count)
        return np.concatenate(groups)[np.argsort(np.concatenate(places))]

    def _grouped(self, groups: np.ndarray) -> Batch:
        rows = groups.ravel()
        labels, places = self.labels[rows], np.arange(len(rows))
        negatives = self.labels[groups[:, :1]] != labels
        return Batch(rows, labels, places, places.reshape(groups.shape), negatives)

    def _sampled(self, anchors: np.ndarray) -> Batch:
        table = np.stack([self._with_partners(anchor) for anchor in anchors])
        rows, places = table.ravel(), np.arange(table.size).reshape(table.shape)
        negatives = np.zeros((len(anchors), table.size), bool)
        np.put_along_axis(negatives, places[:, self.group_size :], True, axis=1)
        return Batch(rows, self.labels[rows], places[:, 0], places[:, : self.group_size], negatives)

    def _with_partners(self, anchor: int) -> np.ndarray:
        same = self.labels == self.labels[anchor]
        others = np.flatnonzero(~same)
        same[anchor] = same.sum() == 1
        positives = self._draw(np.flatnonzero(same), self.settings.positives)
        negatives = self._draw(others, self.settings.negatives if len(others) else 0)
        return np.concatenate([[anchor], positives, negatives])

    def _draw(self, rows: np.ndarray, count: int) -> np.ndarray:
        return self.random.choice(rows, count, replace=len(rows) < count)
