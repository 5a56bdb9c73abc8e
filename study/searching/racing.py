"""Which trials drop out, and which meets the starting recipe at the end."""

from collections.abc import Callable, Iterable

import numpy as np

from study.searching.standings import by_fold, leader
from study.store.reader import Record

FEWEST_FOLDS = 2
# In points of the ranking score.
_TIE = 0.1


def is_beaten(running: list[float], ahead: Record, costs_more: bool) -> bool:
    """Whether it trails the leader, on the same folds, by more than the standard error of their differences.

    A trial that trains where the leader does not goes on only while it is in front.
    """
    if len(running) < FEWEST_FOLDS:
        return False
    differences = by_fold(running) - by_fold(ahead["rankings"])[: len(running)]
    error = 0.0 if costs_more else differences.std(ddof=1) / np.sqrt(len(differences))
    return bool(differences.mean() + error < 0)


def contender(trials: Iterable[Record], size_of: Callable[[Record], float]) -> Record | None:
    """The leader, or of those that tie with it the one that predicts fastest."""
    complete = [trial for trial in trials if trial["state"] == "COMPLETE"]
    if (best := leader(complete)) is None:
        return None
    tied = [trial for trial in complete if trial["rankings"][-1] > best["rankings"][-1] - _TIE]
    least = min(map(size_of, tied))
    return leader(trial for trial in tied if size_of(trial) == least)
