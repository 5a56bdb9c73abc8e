"""Dealing known intents into folds. A fold hides some intents, and some rows of the others."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import repeat
from typing import Literal

import numpy as np

from study.data.dataset import Dataset
from study.data.protocol import OpenSetSplit, first_shots, rows_of
from study.data.splitting import copy_key, held_together
from trainers.features import UNKNOWN

# With fewer, a fold would train on a single intent.
FEWEST_INTENTS = 4
FEWEST_ROWS_TO_RANK = 8
# So many cross-validated runs in a row hide each intent once.
RUN_PARTS = 3
_ROW_PARTS = 4
# More rows would only slow a fold down. They bound a trial's memory too.
_MOST_ROWS = 4000

Purpose = Literal["search", "confirmation", "run"]
_STREAMS: dict[Purpose, int] = {"search": 0, "confirmation": 1, "run": 2}


@dataclass(frozen=True)
class Fold:
    open_set: OpenSetSplit
    """What the encoder and the detector are shown."""
    held: np.ndarray
    """Rows of the shown intents that they don't learn from. Unless all rows are to be learnt from, they are dev."""
    unknown: np.ndarray
    """Rows of the hidden intents, and those marked as out of scope."""
    places: np.ndarray
    """Each shown intent's index among all known ones. It ends with UNKNOWN, which as an index picks itself."""

    @property
    def held_out(self) -> np.ndarray:
        return np.append(self.held, self.unknown)

    def with_shots(self, dataset: Dataset, shots: int, seed: int) -> "Fold":
        """Only what it learns from is cut."""
        seen = self.open_set
        train = first_shots(seen.source(dataset, "train"), seen.train, shots, np.random.RandomState(seed))
        return replace(self, open_set=replace(seen, train=train))

    def at_share(self, open_share: float, seed: int) -> "Fold":
        """With rows left out, so that the unknown ones are about this share of the held-out ones."""
        random = np.random.RandomState(seed)
        total = min(len(self.held) / (1 - open_share), len(self.unknown) / open_share)
        held, unknown = (
            np.sort(random.permutation(rows)[: max(round(total * share), 1)])
            for rows, share in ((self.held, 1 - open_share), (self.unknown, open_share))
        )
        return replace(self, held=held, unknown=unknown)


def deal(dataset: Dataset, whole: OpenSetSplit, parts: int, repeats: int, seed: int, purpose: Purpose) -> list[Fold]:
    """In each repeat, every intent is hidden once. Each time that it is shown, the next quarter of its rows is held."""
    random, pool = np.random.RandomState([seed, _STREAMS[purpose]]), whole.pool or ("train", "dev")
    rows = [row for split in pool for row in getattr(dataset, split)]
    own, marked = _own_units(dataset, whole), rows_of(rows, [None])
    quarters = {name: _quarters(own[name], random) for name in whole.known}
    # If it learns from marked rows, they take turns too. If not, every fold is scored on them all.
    turns = _quarters(_units(dataset, pool)[None], random) if len(whole.marked) else repeat(marked.tolist())
    folds = []
    for _ in range(repeats):
        order = random.permutation(len(whole.known))
        for hidden in (order[part::parts] for part in range(parts)):
            places = np.setdiff1d(order, hidden)
            shown = [whole.known[place] for place in places]
            held = np.array(sorted(row for name in shown for row in next(quarters[name])), int)
            train = np.setdiff1d([row for name in shown for unit in own[name] for row in unit], held)
            unknown = [row for place in hidden for unit in own[whole.known[place]] for row in unit]
            held, turn = _thinned(held), np.array(next(turns), int)
            seen = OpenSetSplit(shown, train, held[:0] if whole.pool else held, pool, np.setdiff1d(marked, turn))
            folds.append(Fold(seen, held, _thinned(np.union1d(unknown, turn)), np.append(places, UNKNOWN)))
    return folds


def of_run(dataset: Dataset, whole: OpenSetSplit, seed: int) -> Fold:
    """The fold that scores this seed where there is no test file."""
    names = sorted(whole.known)
    fold = deal(dataset, replace(whole, known=names), RUN_PARTS, 1, seed // RUN_PARTS, "run")[seed % RUN_PARTS]
    return replace(fold, places=np.array([*map(whole.known.index, fold.open_set.known), UNKNOWN]))


def deal_rows(dataset: Dataset, whole: OpenSetSplit, seed: int) -> list[Fold]:
    """No intent is hidden, and each row that its intent can spare is held once."""
    random, own = np.random.RandomState(seed), _own_units(dataset, whole)
    quarters, folds = [_quarters(units, random) for units in own.values()], []
    pool, marked = whole.pool or ("train", "dev"), whole.marked + (0 if whole.pool else len(dataset.train))
    for _ in range(_ROW_PARTS):
        held = np.array(sorted(row for quarter in quarters for row in next(quarter)), int)
        train = np.setdiff1d([row for units in own.values() for unit in units for row in unit], held)
        seen = OpenSetSplit(whole.known, train, held[:0] if whole.pool else held, pool, marked)
        folds.append(Fold(seen, _thinned(held), held[:0], np.append(np.arange(len(own)), UNKNOWN)))
    return folds


def deal_as_release_1(dataset: Dataset, whole: OpenSetSplit, parts: int) -> list[Fold]:
    """Only dev's rows are held, and there is one repeat."""
    folds, known, offset = [], whole.known, len(dataset.train)
    for part in range(parts):
        places = [place for place in range(len(known)) if place % parts != part]
        shown, hidden = [known[place] for place in places], known[part::parts]
        held = offset + rows_of(dataset.dev, shown)
        unknown = np.append(rows_of(dataset.train, hidden), offset + rows_of(dataset.dev, [*hidden, None]))
        seen = OpenSetSplit(shown, rows_of(dataset.train, shown), held, ("train", "dev"))
        folds.append(Fold(seen, held, unknown, np.array([*places, UNKNOWN])))
    return folds


def _own_units(dataset: Dataset, whole: OpenSetSplit) -> dict[str, list[list[int]]]:
    usable = set(whole.train.tolist()) | set((len(dataset.train) + whole.dev).tolist())
    units = _units(dataset, whole.pool or ("train", "dev"))
    return {name: [kept for unit in units[name] if (kept := [r for r in unit if r in usable])] for name in whole.known}


@lru_cache(maxsize=4)
def _units(dataset: Dataset, pool: tuple[str, ...]) -> dict[str | None, list[list[int]]]:
    """Each intent's rows, in the groups that are held out together: copies, and in a user's file near copies."""
    copies: dict[str | None, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(row for split in pool for row in getattr(dataset, split)):
        copies[row.label][copy_key(row.text)].append(index)
    units = {}
    for label, rows in copies.items():
        groups = held_together(sorted(rows)) if dataset.own else [[key] for key in sorted(rows)]
        units[label] = [[row for key in group for row in rows[key]] for group in groups]
    return units


def _quarters(units: list[list[int]], random: np.random.RandomState) -> Iterator[list[int]]:
    """Without end. An intent with one unit has none to spare."""
    order, turn = random.permutation(len(units)), int(random.randint(_ROW_PARTS))
    while True:
        yield [row for place in order[turn % _ROW_PARTS :: _ROW_PARTS] for row in units[place]] * (len(units) > 1)
        turn += 1


def _thinned(rows: np.ndarray) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)]
