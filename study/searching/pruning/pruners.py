"""Optuna's pruners by the names of `--pruner`, and the study in memory in which one judges a search's trials."""

import warnings
from collections.abc import Callable, Sequence
from pkgutil import resolve_name

import optuna
from optuna.pruners import BasePruner, NopPruner, SuccessiveHalvingPruner
from optuna.samplers import RandomSampler
from optuna.trial import TrialState

from study.searching.pruning.race import RacePruner
from study.searching.standings import head_start
from study.store.reader import Record

PRUNERS: dict[str, Callable[[], BasePruner]] = {
    "race": RacePruner,
    "asha": lambda: SuccessiveHalvingPruner(min_resource=1, reduction_factor=3),
    "none": NopPruner,
}


def make_pruner(name: str) -> BasePruner:
    """Build the pruner with this name, or the user's MODULE:CLASS."""
    with warnings.catch_warnings(category=optuna.exceptions.ExperimentalWarning, action="ignore"):
        return PRUNERS[name]() if name in PRUNERS else resolve_name(name)()


class Pruning:
    """It reports each trial's scores to a pruner, and passes on the verdicts.

    A step is a fold, counted from 1. Its value is the ranking score on all folds so far, plus the trial's head start.
    """

    def __init__(self, pruner: BasePruner, ended: Sequence[Record]) -> None:
        """Show the pruner the trials that have ended before, fold by fold."""
        # Hyperband deals trials into brackets by the study's name.
        self.study = optuna.create_study(
            study_name="search", direction="maximize", pruner=pruner, sampler=RandomSampler()
        )
        self._running: dict[int, optuna.Trial] = {}
        for trial in ended:
            for fold, ranking in enumerate(trial["rankings"], 1):
                self.should_stop(trial["number"], fold, ranking + head_start(trial))
            self.end(trial)

    def should_stop(self, number: int, fold: int, value: float) -> bool:
        """Report the value of the trial of this number after a fold, and say whether the pruner would stop it."""
        if number not in self._running:
            self._running[number] = self.study.ask()
        self._running[number].report(value, fold)
        return self._running[number].should_prune()

    def end(self, row: Record) -> None:
        """Tell the pruner how a trial has ended, given its row of `trials`."""
        if trial := self._running.pop(row["number"], None):
            value = row["rankings"][-1] + head_start(row) if row["state"] == "COMPLETE" else None
            self.study.tell(trial, value, TrialState[row["state"]])
