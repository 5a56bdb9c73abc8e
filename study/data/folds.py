"""How an intent's rows take turns to be held out.

Here a row is an index into the pool, which is the rows of several splits one after another.
A unit is a group of rows that are held out together.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from study.data.cutting import copy_key, held_together
from study.data.dataset import Dataset

# With fewer, a fold would train on a single intent.
FEWEST_INTENTS = 4
FEWEST_ROWS_TO_RANK = 8
ROW_PARTS = 4
# More rows would only slow a fold down. They bound a trial's memory too.
MOST_HELD_ROWS = 4000


@lru_cache(maxsize=4)
def units_of(dataset: Dataset, pooled: tuple[str, ...], joins_near_copies: bool) -> dict[str | None, list[list[int]]]:
    """Group each intent's rows into units. A unit has the copies of a text, and if asked its near copies too."""
    pool = [row for split in pooled for row in getattr(dataset, split)]
    copies: dict[str | None, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(pool):
        copies[row.label][copy_key(row.text)].append(index)
    units = {}
    for label, rows_of_key in copies.items():
        keys = sorted(rows_of_key)
        groups = held_together(keys) if joins_near_copies else [[key] for key in keys]
        units[label] = [[row for key in group for row in rows_of_key[key]] for group in groups]
    return units


def quarters(units: list[list[int]], random: np.random.RandomState) -> Iterator[list[int]]:
    """Yield the rows of each quarter of the units in turn, without end. A single unit is never given up."""
    order = random.permutation(len(units))
    turn = int(random.randint(ROW_PARTS))
    while True:
        quarter = order[turn % ROW_PARTS :: ROW_PARTS]
        rows = [row for unit in quarter for row in units[unit]]
        yield rows if len(units) > 1 else []
        turn += 1


def thinned(rows: np.ndarray, most: int = MOST_HELD_ROWS) -> np.ndarray:
    """Return at most `most` of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def at_share(held: np.ndarray, unknown: np.ndarray, open_share: float, seed: int) -> list[np.ndarray]:
    """Draw from the held and the unknown rows so that the unknown ones are about `open_share` of all. Return both."""
    random = np.random.RandomState(seed)
    total = min(len(held) / (1 - open_share), len(unknown) / open_share)

    def draw(rows: np.ndarray, share: float) -> np.ndarray:
        size = max(round(total * share), 1)
        return np.sort(random.permutation(rows)[:size])

    return [draw(held, 1 - open_share), draw(unknown, open_share)]
