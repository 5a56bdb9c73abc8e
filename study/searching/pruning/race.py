"""The default pruner, which races each trial against the leader on the same folds."""

import numpy as np
import optuna
from optuna.pruners import BasePruner
from optuna.trial import FrozenTrial, TrialState

from study.searching.standings import by_fold, leader
from study.store.reader import Record

FEWEST_FOLDS = 2


class RacePruner(BasePruner):
    """It stops a trial that is clearly behind the best complete one. Its steps are the running means over folds."""

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        """Say whether this trial is beaten by the study's leader."""
        complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        best = leader(map(_as_row, complete))
        return best is not None and is_beaten(_as_row(trial)["rankings"], best["rankings"])


def _as_row(trial: FrozenTrial) -> Record:
    """Return what `leader` reads of a trial, as a row of `trials` has it."""
    return {"number": trial.number, "state": trial.state.name, "rankings": list(trial.intermediate_values.values())}


def is_beaten(running: list[float], ahead: list[float]) -> bool:
    """Say whether a running trial trails the one ahead by more than the standard error of their differences.

    Each list has a trial's ranking score after each fold. They are compared on the folds that both have run.
    """
    shared = min(len(running), len(ahead))
    if shared < FEWEST_FOLDS:
        return False
    differences = by_fold(running)[:shared] - by_fold(ahead)[:shared]
    standard_error = differences.std(ddof=1) / np.sqrt(shared)
    return bool(differences.mean() + standard_error < 0)
