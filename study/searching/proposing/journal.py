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
from study.searching.proposing.enqueued import enqueued_proposal
from study.searching.proposing.parameters import Parameters
from study.store.reader import Record
from trainers.common.files import write_atomically, writing
from trainers.errors import BadInput

JOURNAL = "optuna.journal"


class _NoLock:
    """The study's lock already makes this the only writer. Optuna's own would outlive a killed driver."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def open_journal(path: Path) -> JournalStorage:
    """Open or create Optuna's journal at this path, after cutting off a damaged end."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with writing(path):
        _drop_damaged_end(path)
        return JournalStorage(JournalFileBackend(str(path), lock_obj=_NoLock()))  # type: ignore[arg-type]


def _drop_damaged_end(path: Path) -> None:
    """Cut the journal off at its first damaged line, as Optuna would append to a half-written one.

    Ended trials that this drops come back from `trials/`.
    """
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    for index, line in enumerate(lines):
        try:
            is_intact = line.endswith(b"\n") and "op_code" in json.loads(line)
        except (ValueError, TypeError):
            is_intact = False
        if not is_intact:
            write_atomically(path, b"".join(lines[:index]))
            return


class SearchJournal:
    """It keeps one search's Optuna study. It records nothing twice, so any trial can safely be told to it again."""

    def __init__(self, search: Search, storage: JournalStorage, path: Path) -> None:
        """Open or create the search's Optuna study, and delete those of its other revisions."""
        self.space = search.space
        self.parameters = Parameters(search.space)
        self.path = path
        where = f"{search.dataset}, {search.known_ratio:.0%} known{search.place.labelling}, seed {search.seed}"
        name = f"{where}: {search.method} in {search.full_space_name}{search.how_searched} #{search.id[:6]}"
        self.storage = storage
        with self._writing():
            # Optuna refuses other choices under a setting's name, so a changed space begins anew there.
            self.enqueued_earlier = _delete_other_revisions(search, storage) if search.revisions else []
            self.study = optuna.create_study(
                storage=storage, study_name=name, direction="maximize", load_if_exists=True
            )
            if not self.study.user_attrs:
                self.study.set_user_attr("search_id", search.id)
            if self.study.user_attrs.get("revision") != search.revision:
                self.study.set_user_attr("revision", search.revision)

    def proposal(self, number: int) -> Proposal | None:
        """Return the proposal with which the trial of this number began or was enqueued, or None if there is none."""
        trials = self.study.get_trials(deepcopy=False)
        if number >= len(trials):
            return None
        if "proposal" not in trials[number].user_attrs and "fixed_params" in trials[number].system_attrs:
            try:
                return enqueued_proposal(self.parameters, trials[number].system_attrs["fixed_params"])
            except BadInput as error:
                raise BadInput(f"The enqueued trial {number} of '{self.study.study_name}' can't run: {error}") from None
        return trials[number].user_attrs.get("proposal")

    def enqueued_numbers(self) -> list[int]:
        """List the numbers of the trials that a user has enqueued, and that have not begun."""
        return [trial.number for trial in self.study.get_trials(deepcopy=False, states=[TrialState.WAITING])]

    def enqueue_again(self) -> None:
        """Enqueue the trials that waited in an earlier revision's study. Call it once the ended trials are told."""
        with self._writing():
            while self.enqueued_earlier:
                self.study.enqueue_trial(self.enqueued_earlier.pop(0))

    def refuse(self, number: int) -> None:
        """End the enqueued trial of this number as failed."""
        with self._writing():
            trial = self.study.get_trials(deepcopy=False)[number]
            self.storage.set_trial_state_values(trial._trial_id, TrialState.FAIL)

    def begin(self, number: int, proposal: Proposal) -> None:
        """Record that a trial begins with this proposal, unless it has already ended."""
        with self._writing():
            if trial := self._running_trial(number):
                trial.set_user_attr("proposal", proposal)
                self._record_params(trial, proposal)

    def end(self, row: Record, value: float | None) -> None:
        """Record a trial's row of `trials` and its value as the trial's end, unless it has already ended."""
        with self._writing():
            if trial := self._running_trial(row["number"]):
                proposal = json.loads(row["proposal"])
                trial.set_user_attr("proposal", proposal)
                trial.set_user_attr(row["metric"], row["value"])
                self._record_params(trial, proposal | json.loads(row.get("boundary") or "{}"))
                for step, ranking in enumerate(row["rankings"], 1):
                    trial.report(ranking, step)
                self.study.tell(trial, value, TrialState[row["state"]])

    def _running_trial(self, number: int) -> optuna.Trial | None:
        """Return Optuna's trial of this number, or None if it has ended. Create trials up to that number if need be."""
        while len(self.study.get_trials(deepcopy=False)) <= number:
            self.study.ask()
        trial = self.study.get_trials(deepcopy=False)[number]
        if trial.state.is_finished():
            return None
        # Optuna has no public way to take up a trial by its number.
        if trial.state == TrialState.WAITING:
            self.storage.set_trial_state_values(trial._trial_id, TrialState.RUNNING)
        return optuna.Trial(self.study, trial._trial_id)

    def _record_params(self, trial: optuna.Trial, values: dict[str, Any]) -> None:
        """Store these values as a trial's parameters, by having it ask a sampler that is fixed to them."""
        self.study.sampler = PartialFixedSampler(self.parameters.params(values), RandomSampler())
        for key, span in self.parameters.ranges(values).items():
            self.parameters.suggest(trial, key, span)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Give a short message for a failed write in this block, and silence Optuna's warnings there."""
        # Optuna warns of options that it calls experimental, and of steps that are reported again.
        with writing(self.path), warnings.catch_warnings(action="ignore"):
            yield


def _delete_other_revisions(search: Search, storage: JournalStorage) -> list[dict[str, Any]]:
    """Delete the Optuna studies that this search had while its space was different.

    Return the parameters of the trials that were still enqueued there.
    """
    enqueued = []
    for study in storage.get_all_studies():
        if study.user_attrs.get("search_id") == search.id and study.user_attrs.get("revision") != search.revision:
            waiting = storage.get_all_trials(study._study_id, states=[TrialState.WAITING])
            enqueued += [trial.system_attrs.get("fixed_params", {}) for trial in waiting]
            optuna.delete_study(study_name=study.study_name, storage=storage)
    return enqueued


def forget(path: Path, search_ids: Collection[str]) -> None:
    """Delete these searches' Optuna studies from the journal at this path."""
    if not search_ids or not path.exists():
        return
    storage = open_journal(path)
    with writing(path):
        for study in storage.get_all_studies():
            if study.user_attrs.get("search_id", study.study_name) in search_ids:
                optuna.delete_study(study_name=study.study_name, storage=storage)
