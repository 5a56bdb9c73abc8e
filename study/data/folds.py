"""How an intent's rows take turns to be held out. Rows are places in a pool of splits."""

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
    """Each intent's rows, in the groups that are held out together: copies, and if asked near copies too."""
    copies: dict[str | None, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(row for split in pooled for row in getattr(dataset, split)):
        copies[row.label][copy_key(row.text)].append(index)
    units = {}
    for label, rows in copies.items():
        groups = held_together(sorted(rows)) if joins_near_copies else [[key] for key in sorted(rows)]
        units[label] = [[row for key in group for row in rows[key]] for group in groups]
    return units


def quarters(units: list[list[int]], random: np.random.RandomState) -> Iterator[list[int]]:
    """Without end. An intent with one unit has none to spare."""
    order, turn = random.permutation(len(units)), int(random.randint(ROW_PARTS))
    while True:
        yield [row for place in order[turn % ROW_PARTS :: ROW_PARTS] for row in units[place]] * (len(units) > 1)
        turn += 1


def thinned(rows: np.ndarray, most: int = MOST_HELD_ROWS) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def at_share(held: np.ndarray, unknown: np.ndarray, open_share: float, seed: int) -> list[np.ndarray]:
    """With rows left out, so that the unknown ones are about this share of both."""
    random, total = np.random.RandomState(seed), min(len(held) / (1 - open_share), len(unknown) / open_share)
    shares = (held, 1 - open_share), (unknown, open_share)
    return [np.sort(random.permutation(rows)[: max(round(total * share), 1)]) for rows, share in shares]
