"""One search's trials: it hands them out, races them, and stores them.

A trial's row in `trials/` is written before Optuna is told, and is the truth. A trial that began but has no row is run
again under its own number. So a search that was killed goes on with exactly the trials asked for, and repeats none.
"""

import json
from functools import partial
from itertools import count
from math import ceil, inf
from pathlib import Path

from search_spaces.tree import Proposal
from study.searching.definition.continuing import kept_trials, number_limit
from study.searching.proposing.journal import SearchJournal
from study.searching.proposing.proposals import Proposer
from study.searching.scheduling.budget import Budget
from study.searching.scheduling.racing import is_beaten
from study.searching.scoring.speed import architecture_of
from study.searching.scoring.trials import FoldResult, Trial
from study.searching.standings import leader, ranked_lead, settings_of
from study.store.reader import Record
from study.store.schemas import SCHEMAS
from study.store.writer import StudyWriter
from trainers.common.keys import canonical_json
from trainers.settings import Settings


class Searcher:
    def __init__(
        self, budget: Budget, ended: list[Record], winner: Record | None, store: StudyWriter, journal: SearchJournal
    ) -> None:
        """With its `winner`, it tries nothing more."""
        self.search, self.budget, kept = budget.search, budget, kept_trials(budget.search, ended)
        self.store, self.journal, self.proposer = store, journal, Proposer(budget.search)
        self.number_limit = winner["trials_tried"] if winner else number_limit(self.search, ended, kept)
        self.ended = {trial["number"]: trial for trial in kept if trial["number"] < self.number_limit}
        self._outside = {trial["number"] for trial in ended} - {trial["number"] for trial in kept}
        self._predict_ms = {architecture_of(settings_of(t)): t["predict_ms"] for t in self.trials if t["predict_ms"]}
        self.running: dict[int, Proposal] = {}
        self.folds: dict[int, list[FoldResult]] = {}
        self._next: list[Trial | None] = []
        starts = [number for number, trial in self.ended.items() if trial["start_params"]]
        self._start = max(starts, default=self._free_number()) if self.search.revisions else 0
        for trial in sorted(ended, key=lambda trial: trial["number"]):
            if trial["number"] < self.number_limit:
                self._tell_optuna(self.ended.get(trial["number"], trial))
        for trial in self.trials:
            budget.record(settings_of(trial), len(trial["rankings"]), trial)
        if self.leader is None and self.is_over:
            # The search has come to nothing, so its failed trials are tried again.
            self.ended = {number: trial for number, trial in self.ended.items() if trial["state"] != "FAIL"}
            self._next.clear()

    @property
    def trials(self) -> list[Record]:
        return [self.ended[number] for number in sorted(self.ended)]

    @property
    def leader(self) -> Record | None:
        return leader(self.ended.values())

    @property
    def is_over(self) -> bool:
        return not self.running and self._upcoming() is None

    @property
    def most_trials(self) -> int:
        return self.number_limit - sum(number < self.number_limit for number in self._outside)

    def left_out(self) -> str | None:
        """The shortlist's first encoder to train, if the time had no room for it."""
        search, first = self.search, self.proposer.first_to_train()
        if not first or not search.seconds or search.trials == 1 or search.sampler == "grid":
            return None
        if any(settings_of(trial).training_key() == first.training_key() for trial in self.trials):
            return None
        needed = max(self.budget.seconds_for(first), 1.25 * search.seconds)
        return f"{Path(first.model).name}, which needs about --time {ceil(needed / 60)}m"

    def _is_affordable(self, rivals: list[Settings], settings: Settings) -> bool:
        if self._is_too_slow(self._predict_ms.get(architecture_of(settings))):
            return False
        return self._lacks_a_candidate or self.budget.seconds_short(settings, range(self.search.folds), rivals) <= 0

    def _is_too_slow(self, milliseconds: float | None) -> bool:
        return (milliseconds or 0) > (self.search.max_predict_ms or inf)

    @property
    def _lacks_a_candidate(self) -> bool:
        """Whether the starting recipe predicts too slowly, and nothing has taken its place. Then time is no object."""
        return self._is_too_slow(self.ended.get(self._start, {}).get("predict_ms")) and not self.leader

    def _rivals(self) -> list[Settings]:
        """Those that may still win."""
        leading = [settings_of(best)] if (best := self.leader) else []
        return [*leading, *map(self.search.space.at, self.running.values())]

    def next_trial(self) -> Trial | None:
        if trial := self._upcoming():
            self.journal.begin(trial.number, trial.proposal)
            self.running[trial.number], self.folds[trial.number] = trial.proposal, []
            self._next.clear()
        return trial

    def _upcoming(self) -> Trial | None:
        """Kept until a trial starts or ends, as an idle executor asks many times a second."""
        if not self._next:
            number, trial = self._free_number(), None
            if number < self.number_limit and (proposal := self._proposal(number)) is not None:
                milliseconds = self._predict_ms.get(architecture_of(self.search.space.at(proposal)))
                trial = Trial(self.search, number, proposal, milliseconds)
            self._next.append(trial)
        return self._next[0]

    def _free_number(self) -> int:
        return next(n for n in count() if n not in self.ended and n not in self.running and n not in self._outside)

    def _proposal(self, number: int) -> Proposal | None:
        search = self.search
        if (begun := self.journal.proposal(number)) is not None:
            return begun
        if number == self._start:
            return search.space.nearest(search.reused or {})
        if search.revisions and search.revisions[search.own_id].has_new_boundaries:
            # The earlier leader has not seen them.
            earlier = leader(trial for trial in self.trials if trial["revision"] != search.revision)
            own = [json.loads(trial["proposal"]) for trial in self.trials if trial["revision"] == search.revision]
            if earlier and (again := json.loads(earlier["proposal"])) not in (*own, *self.running.values()):
                return again
        is_affordable = partial(self._is_affordable, self._rivals())
        return self.proposer.propose(number, self.trials, list(self.running.values()), is_affordable)

    def on_fold(self, trial: Trial, result: FoldResult) -> Record | None:
        """The trial's row, if this ends it."""
        self.folds[trial.number].append(result)
        settings, done = self.search.space.at(trial.proposal), result.fold + 1
        pace_before = self.budget.estimate.pace
        self.budget.record(settings, done, result.columns)
        if self.budget.estimate.pace.matmul_rate > 1.5 * pace_before.matmul_rate:
            # More is affordable than it seemed.
            self._next.clear()
        if milliseconds := result.columns.get("predict_ms"):
            milliseconds = result.columns["predict_ms"] = self._predict_ms.setdefault(
                architecture_of(settings), milliseconds
            )
        if self._is_too_slow(milliseconds):
            return self._end(trial, "PRUNED", f"It takes {milliseconds:.1f} ms to predict, above --max-predict-ms.")
        state = self._verdict(trial, settings, done)
        return self._end(trial, state) if state else None

    def _verdict(self, trial: Trial, settings: Settings, done: int) -> str | None:
        """Its state, if it ends here."""
        search, budget, best = self.search, self.budget, self.leader
        if done == search.fold_count:
            return "COMPLETE"
        # The starting recipe is always a candidate.
        may_drop = trial.number != self._start and not self._lacks_a_candidate
        running = [fold.standing.ranking for fold in self.folds[trial.number]]
        if may_drop and best and is_beaten(running, best, search.head_start_of(settings)):
            return "PRUNED"
        # A round of folds hides each intent once. A trial counts as complete after any whole round.
        rest_of_round = range(done, done + search.folds - done % search.folds)
        if done % search.folds:
            is_late = budget.seconds_short(settings, rest_of_round, [settings_of(best)] if best else []) > budget.grace
            return "PRUNED" if may_drop and is_late else None
        is_late = budget.seconds_short(settings, rest_of_round, self._rivals()) > 0
        return "COMPLETE" if is_late and (trial.number != self._start or settings.training_key()) else None

    def on_failure(self, trial: Trial, reason: str) -> Record:
        return self._end(trial, "FAIL", reason)

    def _end(self, trial: Trial, state: str, reason: str | None = None) -> Record:
        folds, space = self.folds.pop(trial.number), self.search.space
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
        if last and trial.number == self._start:
            row["start_params"] = canonical_json(space.at(trial.proposal | last.start).model_dump())
        self.store.write("trials", f"{self.search.id}-{trial.number}", [row])
        self.ended[trial.number] = row
        del self.running[trial.number]
        self._next.clear()
        self._tell_optuna(row)
        return row

    def _tell_optuna(self, row: Record) -> None:
        """Its value ranks as we do: the first trial's score, and this one's lead over that."""
        first = self.ended[self._start] if self.ended.get(self._start, {}).get("state") == "COMPLETE" else row
        self.journal.end(row, first["rankings"][-1] + ranked_lead(row, first) if row["state"] == "COMPLETE" else None)
