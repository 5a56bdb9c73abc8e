"""Which intents are known to a run, as the papers draw them, and which a search's folds hold out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from study.data.dataset import Dataset, Row
from trainers.errors import BadInput
from trainers.features import UNKNOWN

# With fewer, a fold would train on a single intent.
FEWEST_INTENTS_TO_SEARCH = 4


@dataclass(frozen=True)
class OpenSetSplit:
    known: list[str]
    train: np.ndarray
    """Indices of training rows."""
    dev: np.ndarray

    def labels(self, rows: Sequence[Row]) -> np.ndarray:
        index: dict[str | None, int] = {name: i for i, name in enumerate(self.known)}
        return np.array([index.get(row.label, UNKNOWN) for row in rows], dtype=np.int64)


@dataclass(frozen=True)
class Fold:
    """A split with some of its intents hidden from the encoder and the detector."""

    open_set: OpenSetSplit
    unknown_train: np.ndarray
    unknown_dev: np.ndarray
    intents: int
    """How many there are, shown and hidden."""
    places: np.ndarray
    """Each shown intent's index among those. It ends with UNKNOWN, which as an index picks itself."""


def known_count(dataset: Dataset, known_ratio: float) -> int:
    count = round(len(dataset.intents) * known_ratio)
    if count < 2:
        raise BadInput(
            f"A known ratio of {known_ratio:g} leaves {count} of the {len(dataset.intents)} intents "
            f"of '{dataset.name}', and 2 are needed. Raise --known-ratio."
        )
    return count


def open_set_split(dataset: Dataset, known_ratio: float, labeled_ratio: float, seed: int) -> OpenSetSplit:
    """The same generator and order of draws as ADB's released code, so that seeds pair with theirs."""
    random = np.random.RandomState(seed)
    places = random.choice(len(dataset.intents), known_count(dataset, known_ratio), replace=False)
    known = [dataset.intents[place] for place in places]
    train = _rows_of(dataset.train, known)
    kept = random.uniform(size=len(train)) <= labeled_ratio
    # An intent that loses all its rows keeps its first, or it could have no boundary.
    lost = set(known) - {dataset.train[row].label for row in train[kept]}
    for place, row in enumerate(train if lost else ()):
        if (label := dataset.train[row].label) in lost:
            kept[place] = True
            lost.remove(label)
    return OpenSetSplit(known, train[kept], _rows_of(dataset.dev, known))


def folds(dataset: Dataset, known_ratio: float, seed: int, count: int) -> list[Fold]:
    """Deal a seed's known intents into folds. Rows marked as out of scope are unknown in every fold."""
    known = open_set_split(dataset, known_ratio, 1.0, seed).known
    if len(known) < FEWEST_INTENTS_TO_SEARCH:
        raise BadInput(
            f"A search hides some intents to stand for unknown ones, so it needs {FEWEST_INTENTS_TO_SEARCH} "
            f"known intents, and '{dataset.name}' gives {len(known)}. Use `study run` on it instead."
        )
    if count > len(known):
        raise BadInput(f"{count} folds need as many known intents, and there are {len(known)}. Lower --folds.")
    dealt = []
    for index in range(count):
        hidden = known[index::count]
        shown = [name for name in known if name not in set(hidden)]
        seen = OpenSetSplit(shown, _rows_of(dataset.train, shown), _rows_of(dataset.dev, shown))
        if not len(seen.dev):
            raise BadInput(
                f"'{dataset.name}' has too few sentences to score a search on: an intent needs 3 to spare one. "
                "Add sentences or a dev file, or use `study run` on it instead."
            )
        places = np.array([*(place for place in range(len(known)) if place % count != index), UNKNOWN])
        unknown = _rows_of(dataset.train, hidden), _rows_of(dataset.dev, [*hidden, None])
        dealt.append(Fold(seen, *unknown, len(known), places))
    return dealt


def _rows_of(rows: Sequence[Row], labels: Sequence[str | None]) -> np.ndarray:
    wanted = set(labels)
    return np.flatnonzero([row.label in wanted for row in rows])
