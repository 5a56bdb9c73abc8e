"""Which trials drop out, and which meets the starting recipe at the end."""

from collections.abc import Callable, Iterable

import numpy as np

from study.searching.standings import by_fold, head_start, ranked
from study.store.reader import Record

FEWEST_FOLDS = 2
# In points of the ranking score.
_TIE = 0.1


def is_beaten(running: list[float], ahead: Record, own_head_start: float = 0.0) -> bool:
    """Whether it trails the leader, on the same folds, by more than the standard error of their differences."""
    if (shared := min(len(running), len(ahead["rankings"]))) < FEWEST_FOLDS:
        return False
    differences = by_fold(running)[:shared] - by_fold(ahead["rankings"])[:shared]
    return bool(differences.mean() + differences.std(ddof=1) / np.sqrt(shared) + own_head_start < head_start(ahead))


def contender(trials: Iterable[Record], size_of: Callable[[Record], float]) -> Record | None:
    """The leader, or of those that tie with it the one that predicts fastest."""
    leads = ranked(trials)
    return min((trial for trial, lead in leads if lead > leads[0][1] - _TIE), key=size_of, default=None)
