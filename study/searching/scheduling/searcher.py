"""One search's trials: it hands them out, prunes them, and stores them.

A trial's row in `trials/` is written before Optuna is told, and is the truth. A trial that began but has no row is run
again under its own number. So a search that was killed goes on with exactly the trials asked for, and repeats none.
"""

import json
from collections.abc import Iterator
from functools import partial
from itertools import count
from math import ceil, inf
from pathlib import Path

from search_spaces.tree import Proposal
from study.searching.definition.continuing import kept_trials, number_limit
from study.searching.proposing.journal import SearchJournal
from study.searching.proposing.proposals import Proposer
from study.searching.pruning.pruners import Pruning, make_pruner
from study.searching.scheduling.budget import Budget
from study.searching.scoring.speed import architecture_of
from study.searching.scoring.trials import FoldResult, Trial
from study.searching.standings import leader, ranked_lead, settings_of
from study.store.reader import Record
from study.store.schemas import SCHEMAS
from study.store.writer import StudyWriter
from trainers.common.keys import canonical_json
from trainers.errors import BadInput
from trainers.settings import Settings


class Searcher:
    """It runs the trials of one search."""

    def __init__(
        self, budget: Budget, ended: list[Record], winner: Record | None, store: StudyWriter, journal: SearchJournal
    ) -> None:
        """Go on from the trials that have `ended` before. If the search has its `winner`, nothing more is tried."""
        self.search = budget.search
        self.budget = budget
        self.store = store
        self.journal = journal
        self.proposer = Proposer(self.search)
        self.running: dict[int, Proposal] = {}
        self.folds: dict[int, list[FoldResult]] = {}
        # It is empty until `_upcoming` has decided, and then holds its answer, which may be None.
        self._upcoming_cache: list[Trial | None] = []

        kept = kept_trials(self.search, ended)
        self.number_limit = winner["trials_tried"] if winner else number_limit(self.search, ended, kept)
        self.ended = {trial["number"]: trial for trial in kept if trial["number"] < self.number_limit}
        # These trials of earlier revisions lie outside the present space.
        self._dropped_numbers = {trial["number"] for trial in ended} - {trial["number"] for trial in kept}
        # This has the milliseconds to predict a text, for each architecture that has been timed.
        self._predict_ms: dict[str, float] = {}
        for trial in self.trials:
            if trial["predict_ms"]:
                self._predict_ms[architecture_of(settings_of(trial))] = trial["predict_ms"]
        # This is the number of the starting recipe's trial.
        self._start_number = 0
        if self.search.revisions:
            starts = [number for number, trial in self.ended.items() if trial["start_params"]]
            self._start_number = max(starts, default=self._free_number())

        for trial in sorted(ended, key=lambda trial: trial["number"]):
            if trial["number"] < self.number_limit:
                self._tell_optuna(self.ended.get(trial["number"], trial))
        for trial in self.trials:
            budget.record(settings_of(trial), len(trial["rankings"]), trial)
        self.pruning = Pruning(make_pruner(self.search.pruner), self.trials)
        journal.enqueue_again()
        self.notes = list(self._check_enqueued())
        if self.leader is None and self.is_over:
            # The search has come to nothing, so its failed trials are tried again.
            self.ended = {number: trial for number, trial in self.ended.items() if trial["state"] != "FAIL"}
            self._upcoming_cache.clear()

    def _check_enqueued(self) -> Iterator[str]:
        """Yield a line for each enqueued trial that will not run. One that the space does not hold ends as failed."""
        search = self.search
        for number in self.journal.enqueued_numbers():
            if number >= self.number_limit:
                can_grow = search.space.has_proposals and search.can_rank and not search.is_short
                fix = f"To run it, give --trials {number + 1}." if can_grow else "Try its settings with `study run`."
                yield f"The enqueued trial {number} of the {search} is not run, as the search ends before it. {fix}"
                continue
            try:
                self.journal.proposal(number)
            except BadInput as error:
                trial = Trial(search, number, search.space.nearest())
                self.journal.refuse(number)
                self.running[number] = trial.proposal
                self.folds[number] = []
                self.on_failure(trial, str(error))
                yield f"{error} It counts as failed."

    @property
    def trials(self) -> list[Record]:
        """List the rows of the ended trials, by number."""
        return [self.ended[number] for number in sorted(self.ended)]

    @property
    def leader(self) -> Record | None:
        """Return the best complete trial so far, or None if none is complete."""
        return leader(self.ended.values())

    @property
    def is_over(self) -> bool:
        """Say whether no trial is running, and no further one will start."""
        return not self.running and self._upcoming() is None

    @property
    def most_trials(self) -> int:
        """Count the trials that the search will have if it runs all that it may."""
        return self.number_limit - sum(number < self.number_limit for number in self._dropped_numbers)

    def left_out(self) -> str | None:
        """Name the shortlist's first encoder to train, and the `--time` that it needs, if there was no time for it."""
        search = self.search
        first = self.proposer.first_to_train()
        if not first or not search.seconds or search.trials == 1 or not self.proposer.is_steered:
            return None
        if any(settings_of(trial).training_key() == first.training_key() for trial in self.trials):
            return None
        needed = max(self.budget.seconds_for(first), 1.25 * search.seconds)
        return f"{Path(first.model).name}, which needs about --time {ceil(needed / 60)}m"

    def _is_affordable(self, rivals: list[Settings], settings: Settings) -> bool:
        """Say whether a trial of these settings is fast enough at predicting, and lets the search end on time."""
        if self._is_too_slow(self._predict_ms.get(architecture_of(settings))):
            return False
        return self._lacks_a_candidate or self.budget.seconds_short(settings, range(self.search.folds), rivals) <= 0

    def _is_too_slow(self, milliseconds: float | None) -> bool:
        """Say whether this time to predict is above `--max-predict-ms`. A time that is not known is not."""
        return (milliseconds or 0) > (self.search.max_predict_ms or inf)

    @property
    def _lacks_a_candidate(self) -> bool:
        """Say whether the starting recipe predicts too slowly, and nothing has taken its place.

        The time limit is then ignored.
        """
        start = self.ended.get(self._start_number, {})
        return self._is_too_slow(start.get("predict_ms")) and not self.leader

    def _rivals(self) -> list[Settings]:
        """List the settings that may still win: the leader's, and those of the running trials."""
        best = self.leader
        leading = [settings_of(best)] if best else []
        return leading + [self.search.space.at(proposal) for proposal in self.running.values()]

    def next_trial(self) -> Trial | None:
        """Begin the next trial and return it, or return None if none can begin now."""
        if trial := self._upcoming():
            self.journal.begin(trial.number, trial.proposal)
            self.running[trial.number] = trial.proposal
            self.folds[trial.number] = []
            self._upcoming_cache.clear()
        return trial

    def _upcoming(self) -> Trial | None:
        """Return the trial that would begin next, or None if there is none.

        The answer is kept until a trial starts or ends, as an idle executor asks many times a second.
        """
        if not self._upcoming_cache:
            self._upcoming_cache.append(self._plan_trial())
        return self._upcoming_cache[0]

    def _plan_trial(self) -> Trial | None:
        """Make the trial of the lowest free number, or return None if there is no number or proposal left."""
        number = self._free_number()
        if number >= self.number_limit:
            return None
        proposal = self._proposal(number)
        if proposal is None:
            return None
        milliseconds = self._predict_ms.get(architecture_of(self.search.space.at(proposal)))
        return Trial(self.search, number, proposal, milliseconds)

    def _free_number(self) -> int:
        """Return the lowest number that no ended, running or dropped trial has."""
        taken = {*self.ended, *self.running, *self._dropped_numbers}
        return next(number for number in count() if number not in taken)

    def _proposal(self, number: int) -> Proposal | None:
        """Choose what the trial of this number tries, or return None if nothing is worth trying now."""
        search = self.search
        # A trial that began before a kill is run again as it was.
        begun = self.journal.proposal(number)
        if begun is not None:
            return begun
        if number == self._start_number:
            return search.space.nearest(search.reused or {})
        if search.revisions and search.revisions[search.own_id].has_new_boundaries:
            repeated = self._earlier_leader_to_repeat()
            if repeated is not None:
                return repeated
        is_affordable = partial(self._is_affordable, self._rivals())
        return self.proposer.propose(number, self.trials, list(self.running.values()), is_affordable)

    def _earlier_leader_to_repeat(self) -> Proposal | None:
        """Return the proposal that led in earlier revisions, unless it has been tried with the new boundaries."""
        revision = self.search.revision
        earlier = leader(trial for trial in self.trials if trial["revision"] != revision)
        if not earlier:
            return None
        tried = [json.loads(trial["proposal"]) for trial in self.trials if trial["revision"] == revision]
        tried += self.running.values()
        proposal = json.loads(earlier["proposal"])
        return None if proposal in tried else proposal

    def on_fold(self, trial: Trial, result: FoldResult) -> Record | None:
        """Take the result of a trial's fold. Return the trial's row if this ends it, and None if it goes on."""
        self.folds[trial.number].append(result)
        settings = self.search.space.at(trial.proposal)
        done = result.fold + 1
        pace_before = self.budget.estimate.pace
        self.budget.record(settings, done, result.columns)
        if self.budget.estimate.pace.matmul_rate > 1.5 * pace_before.matmul_rate:
            # More is affordable than it seemed.
            self._upcoming_cache.clear()
        milliseconds = result.columns.get("predict_ms")
        if milliseconds:
            # The first timing of an architecture counts for all its trials.
            milliseconds = self._predict_ms.setdefault(architecture_of(settings), milliseconds)
            result.columns["predict_ms"] = milliseconds
        if self._is_too_slow(milliseconds):
            return self._end(trial, "PRUNED", f"It takes {milliseconds:.1f} ms to predict, above --max-predict-ms.")
        value = result.standing.ranking + self.search.head_start_of(settings)
        is_pruned = self.pruning.should_stop(trial.number, done, value)
        state = self._final_state(trial, settings, done, is_pruned)
        return self._end(trial, state) if state else None

    def _final_state(self, trial: Trial, settings: Settings, done: int, is_pruned: bool) -> str | None:
        """Return "COMPLETE" or "PRUNED" if a trial ends after `done` folds, and None if it goes on.

        `is_pruned` is the pruner's verdict. The time limit may end a trial too.
        """
        search = self.search
        if done == search.fold_count:
            return "COMPLETE"
        is_start = trial.number == self._start_number
        # The starting recipe is always a candidate. A short search must not depend on which trial ends first.
        may_drop = not is_start and not self._lacks_a_candidate and not search.is_short
        if may_drop and is_pruned:
            return "PRUNED"
        # A round of folds hides each intent once. A trial counts as complete after any whole round.
        done_in_round = done % search.folds
        rest_of_round = range(done, done + search.folds - done_in_round)
        if done_in_round:
            best = self.leader
            rivals = [settings_of(best)] if best else []
            is_late = self.budget.seconds_short(settings, rest_of_round, rivals) > self.budget.grace
            return "PRUNED" if may_drop and is_late else None
        is_late = self.budget.seconds_short(settings, rest_of_round, self._rivals()) > 0
        is_frozen_start = is_start and not settings.training_key()
        return "COMPLETE" if is_late and not is_frozen_start else None

    def on_failure(self, trial: Trial, reason: str) -> Record:
        """End a trial as failed, and return its row."""
        return self._end(trial, "FAIL", reason)

    def _end(self, trial: Trial, state: str, reason: str | None = None) -> Record:
        """End a trial in this state: store its row, tell Optuna, and return the row."""
        folds = self.folds.pop(trial.number)
        space = self.search.space
        last = folds[-1].standing if folds else None
        settings = space.at(trial.proposal | (last.boundary if last else {}))
        row = dict.fromkeys(SCHEMAS["trials"].names) | {
            **self.search.columns(),
            **(folds[-1].columns if folds else {}),
            "method": settings.method,
            "number": trial.number,
            "state": state,
            "params": canonical_json(settings.model_dump()),
            "proposal": canonical_json(trial.proposal),
            "value": last.value if last and state != "FAIL" else None,
            "running_values": [fold.standing.value for fold in folds],
            "rankings": [fold.standing.ranking for fold in folds],
            "reason": reason,
            "head_start": self.search.head_start_of(settings),
            "log_scaled": space.log_scaled,
        }
        if last:
            row["boundary"] = canonical_json(last.boundary)
            # Only a leader's are ever read, and they are most of a row.
            if last.boundaries and leader([*self.ended.values(), row]) is row:
                row["boundaries"] = canonical_json(last.boundaries)
        if last and trial.number == self._start_number:
            row["start_params"] = canonical_json(space.at(trial.proposal | last.start).model_dump())
        self.store.write("trials", f"{self.search.id}-{trial.number}", [row])
        self.ended[trial.number] = row
        del self.running[trial.number]
        self._upcoming_cache.clear()
        self.pruning.end(row)
        self._tell_optuna(row)
        return row

    def _tell_optuna(self, row: Record) -> None:
        """Record an ended trial in the journal.

        Its value there ranks as the search does: it is the first trial's score plus this one's lead over that.
        """
        value = None
        if row["state"] == "COMPLETE":
            start = self.ended.get(self._start_number)
            reference = start if start and start["state"] == "COMPLETE" else row
            value = reference["rankings"][-1] + ranked_lead(row, reference)
        self.journal.end(row, value)
