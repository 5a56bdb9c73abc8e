"""Which trials drop out, and which meets the starting recipe at the end."""

from collections.abc import Callable, Iterable

import numpy as np

from study.searching.standings import by_fold, head_start, ranked
from study.store.reader import Record

FEWEST_FOLDS = 2
# In points of the ranking score.
_TIE = 0.1


def is_beaten(running: list[float], ahead: Record, own_head_start: float = 0.0) -> bool:
    """Say whether a running trial trails the leader, `ahead`, by more than the standard error of their differences.

    `running` has the trial's ranking score after each fold. They are compared on the folds that both have run.
    """
    shared = min(len(running), len(ahead["rankings"]))
    if shared < FEWEST_FOLDS:
        return False
    differences = by_fold(running)[:shared] - by_fold(ahead["rankings"])[:shared]
    standard_error = differences.std(ddof=1) / np.sqrt(shared)
    return bool(differences.mean() + standard_error + own_head_start < head_start(ahead))


def contender(trials: Iterable[Record], size_of: Callable[[Record], float]) -> Record | None:
    """Return the trial that goes on to the confirmation: the smallest of the leader and those that tie with it."""
    leads = ranked(trials)
    if not leads:
        return None
    _, best_lead = leads[0]
    tied = [trial for trial, lead in leads if lead > best_lead - _TIE]
    return min(tied, key=size_of, default=None)
