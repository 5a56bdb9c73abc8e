"""Which intents are known to a run, as the papers draw them, and which rows it learns from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from study.data.dataset import Dataset, Row
from study.data.place import Place
from trainers.errors import BadInput
from trainers.features import UNKNOWN


@dataclass(frozen=True)
class OpenSetSplit:
    known: list[str]
    train: np.ndarray
    """Indices of training rows."""
    dev: np.ndarray
    pool: tuple[str, ...] = ()
    """If given, both index the rows of these splits, one after another."""
    marked: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """Rows that are marked as out of scope, to learn from. They are indexed as `dev` is."""

    def without_marked(self) -> "OpenSetSplit":
        return replace(self, marked=self.marked[:0])

    def splits(self, name: str) -> tuple[str, ...]:
        return (name,) if name == "test" else self.pool or (name,)

    def source(self, dataset: Dataset, name: str) -> list[Row]:
        """The rows that `train` or `dev` indexes, or all of test."""
        return [row for split in self.splits(name) for row in getattr(dataset, split)]

    def rows(self, dataset: Dataset, name: str) -> list[Row]:
        source = self.source(dataset, name)
        return [source[index] for index in getattr(self, name)]

    def labels(self, rows: Sequence[Row]) -> np.ndarray:
        index: dict[str | None, int] = {name: i for i, name in enumerate(self.known)}
        return np.array([index.get(row.label, UNKNOWN) for row in rows], dtype=np.int64)


def known_count(dataset: Dataset, known_ratio: float) -> int:
    count = round(len(dataset.intents) * known_ratio)
    if count < 2:
        raise BadInput(
            f"A known ratio of {known_ratio:g} leaves {count} of the {len(dataset.intents)} intents "
            f"of '{dataset.name}', and 2 are needed. Raise --known-ratio."
        )
    return count


def open_set_split(
    dataset: Dataset, known_ratio: float, labeled_ratio: float, seed: int, all_rows: bool = False, shots: int = 0
) -> OpenSetSplit:
    """The same generator and order of draws as ADB's released code, so that seeds pair with theirs."""
    random = np.random.RandomState(seed)
    places = random.choice(len(dataset.intents), known_count(dataset, known_ratio), replace=False)
    known = [dataset.intents[place] for place in places]
    pool = (("train", "dev", "test") if "test" in dataset.made else ("train", "dev")) if all_rows else ()
    source = [row for split in pool or ("train",) for row in getattr(dataset, split)]
    train = rows_of(source, known)
    kept = random.uniform(size=len(train)) <= labeled_ratio
    # An intent that loses all its rows keeps its first, or it could have no boundary.
    lost = set(known) - {source[row].label for row in train[kept]}
    for place, row in enumerate(train if lost else ()):
        if (label := source[row].label) in lost:
            kept[place] = True
            lost.remove(label)
    dev, marked = rows_of([] if all_rows else dataset.dev, known), rows_of(source if all_rows else dataset.dev, [None])
    train = train[kept]
    if shots:
        # A few-shot run that could stop and set its threshold on a whole dev set would not be few-shot.
        train, dev = first_shots(source, train, shots, random), first_shots(dataset.dev, dev, shots, random)
    return OpenSetSplit(known, train, dev, pool, marked)


def split_at(dataset: Dataset, place: Place, seed: int, all_rows: bool) -> OpenSetSplit:
    return open_set_split(dataset, place.known_ratio, place.labeled_ratio, seed, all_rows, place.shots)


def first_shots(source: Sequence[Row], rows: np.ndarray, shots: int, random: np.random.RandomState) -> np.ndarray:
    """So many of each intent. With one seed, more shots only add rows."""
    taken: dict[str | None, list[int]] = defaultdict(list)
    for row in random.permutation(rows):
        taken[source[row].label].append(row)
    return np.array(sorted(row for own in taken.values() for row in own[:shots]), int)


def rows_of(rows: Sequence[Row], labels: Sequence[str | None]) -> np.ndarray:
    wanted = set(labels)
    return np.flatnonzero([row.label in wanted for row in rows])
