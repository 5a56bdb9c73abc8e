"""One search under way: Optuna's TPE proposes, and its asynchronous successive halving (ASHA) prunes.

A trial's row in `trials/` is written before Optuna is told, and is the truth. A trial that Optuna has
as running, but that has no row, is run again under its own number. So a search that was killed goes on
with exactly the trials asked for, and repeats none that ended.
"""

import json
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

import numpy as np
import optuna
from optuna.samplers import BaseSampler, PartialFixedSampler, TPESampler
from optuna.trial import BaseTrial, TrialState

from search_spaces.ranges import Choices, Range
from study.plan.searches import Search
from study.searching.journal import JOURNAL
from study.searching.trials import FoldResult, Trial
from study.store.reader import Record
from study.store.writer import StudyWriter
from trainers.common.files import writing
from trainers.common.keys import canonical_json
from trainers.scores import accuracy, macro_f1

_RANDOM_TRIALS = 6
# A third of the trials go on after the first fold.
_REDUCTION = 3


class Searcher:
    def __init__(
        self, search: Search, ended: list[Record], store: StudyWriter, journal: optuna.storages.BaseStorage
    ) -> None:
        self.search, self.store = search, store
        self.ended = {trial["number"]: trial for trial in ended}
        if self.done == search.trials and self.winner is None:
            # The search has come to nothing, so its failed trials are tried again.
            self.ended = {number: trial for number, trial in self.ended.items() if trial["state"] != "FAIL"}
        self.candidates = search.boundary_candidates()
        self.running: dict[int, BaseTrial] = {}
        self.folds: dict[int, list[FoldResult]] = {}
        with self._journalling():
            self.study = optuna.create_study(
                storage=journal,
                study_name=search.id,
                direction="maximize",
                pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=_REDUCTION),
                load_if_exists=True,
            )
            self.waiting = deque(self._recover())

    @property
    def done(self) -> int:
        return sum(number < self.search.trials for number in self.ended)

    @property
    def winner(self) -> Record | None:
        return self.search.winner(list(self.ended.values()))

    def sampler(self, seed: int) -> BaseSampler:
        return TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True, constant_liar=True)

    def next_trial(self) -> Trial | None:
        with self._journalling():
            while not self.waiting and (number := len(self.study.get_trials(deepcopy=False))) < self.search.trials:
                trial = self._propose(self.study.ask())
                if number in self.ended:
                    self._tell(trial, self.ended[number])
                else:
                    self.waiting.append(trial)
        if not self.waiting:
            return None
        first = self.waiting.popleft()
        self.running[first.number], self.folds[first.number] = first, []
        return Trial(self.search, first.number, first.params)

    def on_fold(self, trial: Trial, result: FoldResult) -> Record | None:
        """The trial's row, if this ends it."""
        # A trial whose worker died starts again from its first fold.
        self.folds[trial.number][result.fold :] = [result]
        if result.fold + 1 == self.search.folds:
            return self._end(trial, "COMPLETE")
        optuna_trial = self.running[trial.number]
        with self._journalling():
            optuna_trial.report(float(self._running_scores(trial)[-1].max()), result.fold + 1)
            # The first trial is the recipe itself. It runs all folds, so that a winner is known to beat it.
            pruned = optuna_trial.should_prune() and trial.number > 0
        return self._end(trial, "PRUNED") if pruned else None

    def on_failure(self, trial: Trial, reason: str) -> Record:
        return self._end(trial, "FAIL", reason)

    def _running_scores(self, trial: Trial) -> list[np.ndarray]:
        """After each fold, each candidate's score on all rows so far.

        A mean of the folds' F1s would choose too wide a boundary: a fold's few unknown intents are
        mistaken for only a few known ones, and leave the others' F1 whole.
        """
        metric = accuracy if self.search.metric == "accuracy" else macro_f1
        return [metric(total) for total in accumulate(result.tallies for result in self.folds[trial.number])]

    def _end(self, trial: Trial, state: str, reason: str | None = None) -> Record:
        running = self._running_scores(trial)
        boundary = self.candidates[int(running[-1].argmax()) if running else 0]
        folds = self.folds.pop(trial.number)
        row = {
            **self.search.columns(),
            **(folds[-1].columns if folds else {}),
            "number": trial.number,
            "state": state,
            "params": canonical_json(self.search.space.at(trial.proposal | boundary).model_dump()),
            "proposal": canonical_json(trial.proposal),
            "value": None if state == "FAIL" else float(running[-1].max()),
            "running_values": [float(scores.max()) for scores in running],
            "reason": reason,
        }
        self.store.write("trials", f"{self.search.id}-{trial.number}", [row])
        self.ended[trial.number] = row
        with self._journalling():
            self._tell(self.running.pop(trial.number), row)
        return row

    def _recover(self) -> Iterator[BaseTrial]:
        for frozen in self.study.get_trials():
            trial: BaseTrial
            if frozen.state == TrialState.RUNNING:
                # Optuna has no public way to take up a running trial.
                trial = self._propose(optuna.Trial(self.study, frozen._trial_id))
            else:
                # If its row was removed, it is run again without Optuna, which takes no second result.
                trial = frozen
            if frozen.number in self.ended:
                self._tell(trial, self.ended[frozen.number])
            elif frozen.number < self.search.trials:
                yield trial

    def _propose(self, trial: optuna.Trial) -> optuna.Trial:
        """Give the trial whatever it still lacks of its proposal."""
        fixed = self.search.first_values("encoder") if trial.number == 0 else {}
        if trial.number in self.ended:
            fixed = json.loads(self.ended[trial.number]["proposal"])
        # Seeded by the trial, or a restarted search would propose its first trials again.
        self.study.sampler = PartialFixedSampler(fixed, self.sampler(1_000_003 * self.search.seed + trial.number))
        for key, span in sorted(self.search.space.section("encoder").items()):
            _suggest(trial, key, span)
        return trial

    def _tell(self, trial: BaseTrial, row: Record) -> None:
        if not isinstance(trial, optuna.Trial):
            return
        for step, value in enumerate(row["running_values"][: self.search.folds - 1], 1):
            # A no-op, unless the journal lost this trial: then later ones need it to be ranked against.
            trial.report(value, step)
            trial.should_prune()
        self.study.tell(trial, row["value"] if row["state"] == "COMPLETE" else None, TrialState[row["state"]])

    @contextmanager
    def _journalling(self) -> Iterator[None]:
        with writing(self.store.folder / JOURNAL), warnings.catch_warnings():
            # Of options that Optuna calls experimental, and of steps that a restarted trial reports again.
            warnings.simplefilter("ignore")
            yield


def _suggest(trial: optuna.Trial, key: str, span: Range) -> None:
    if isinstance(span, Choices):
        trial.suggest_categorical(key, span.choices)
    elif span.whole:
        trial.suggest_int(key, int(span.low), int(span.high), log=span.log)
    else:
        trial.suggest_float(key, span.low, span.high, log=span.log)
