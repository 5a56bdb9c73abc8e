"""Optuna's journal in a study folder, for Optuna's own tools and for taking up trials that were running."""

import json
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna.samplers import PartialFixedSampler, RandomSampler
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from search_spaces.tree import Proposal
from study.searching.definition.search import Search
from study.searching.proposing.parameters import Parameters
from study.store.reader import Record
from trainers.common.files import write_atomically, writing

JOURNAL = "optuna.journal"


class _NoLock:
    """The study's lock already makes this the only writer. Optuna's own would outlive a killed driver."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def open_journal(path: Path) -> JournalStorage:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with writing(path):
        _drop_damaged_end(path)
        return JournalStorage(JournalFileBackend(str(path), lock_obj=_NoLock()))  # type: ignore[arg-type]


def _drop_damaged_end(path: Path) -> None:
    """Optuna would append to a half-written line. Ended trials that this drops come back from `trials/`."""
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    for index, line in enumerate(lines):
        try:
            whole = line.endswith(b"\n") and "op_code" in json.loads(line)
        except (ValueError, TypeError):
            whole = False
        if not whole:
            write_atomically(path, b"".join(lines[:index]))
            return


class SearchJournal:
    """One search's Optuna study. It takes nothing twice, so what `trials/` has can always be told again."""

    def __init__(self, search: Search, storage: JournalStorage, path: Path) -> None:
        self.space, self.parameters, self.path = search.space, Parameters(search.space), path
        where = f"{search.dataset}, {search.known_ratio:.0%} known{search.place.labelling}, seed {search.seed}"
        name = f"{where}: {search.method} in {search.full_space_name} #{search.id[:6]}"
        with self._writing():
            # Optuna refuses other choices under a setting's name, so a changed space begins anew there.
            for each in storage.get_all_studies() if search.revisions else ():
                if each.user_attrs.get("search_id") == search.id and each.user_attrs.get("revision") != search.revision:
                    optuna.delete_study(study_name=each.study_name, storage=storage)
            self.study = optuna.create_study(
                storage=storage, study_name=name, direction="maximize", load_if_exists=True
            )
            if not self.study.user_attrs:
                self.study.set_user_attr("search_id", search.id)
            if self.study.user_attrs.get("revision") != search.revision:
                self.study.set_user_attr("revision", search.revision)

    def proposal(self, number: int) -> Proposal | None:
        """If this trial had begun."""
        for trial in self.study.get_trials(deepcopy=False)[number : number + 1]:
            return trial.user_attrs.get("proposal")
        return None

    def begin(self, number: int, proposal: Proposal) -> None:
        with self._writing():
            if trial := self._running(number):
                trial.set_user_attr("proposal", proposal)
                self._record(trial, proposal)

    def end(self, row: Record, value: float | None) -> None:
        with self._writing():
            if trial := self._running(row["number"]):
                trial.set_user_attr("proposal", proposal := json.loads(row["proposal"]))
                trial.set_user_attr(row["metric"], row["value"])
                self._record(trial, proposal | json.loads(row.get("boundary") or "{}"))
                for step, ranking in enumerate(row["rankings"], 1):
                    trial.report(ranking, step)
                self.study.tell(trial, value, TrialState[row["state"]])

    def _running(self, number: int) -> optuna.Trial | None:
        while len(trials := self.study.get_trials(deepcopy=False)) <= number:
            self.study.ask()
        # Optuna has no public way to take up a running trial.
        return (
            optuna.Trial(self.study, trials[number]._trial_id) if trials[number].state == TrialState.RUNNING else None
        )

    def _record(self, trial: optuna.Trial, values: dict[str, Any]) -> None:
        self.study.sampler = PartialFixedSampler(self.parameters.params(values), RandomSampler())
        for key, span in self.parameters.ranges(values).items():
            self.parameters.suggest(trial, key, span)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        # Optuna warns of options that it calls experimental, and of steps that are reported again.
        with writing(self.path), warnings.catch_warnings(action="ignore"):
            yield


def forget(path: Path, search_ids: Collection[str]) -> None:
    if not search_ids or not path.exists():
        return
    storage = open_journal(path)
    with writing(path):
        for each in storage.get_all_studies():
            if each.user_attrs.get("search_id", each.study_name) in search_ids:
                optuna.delete_study(study_name=each.study_name, storage=storage)
