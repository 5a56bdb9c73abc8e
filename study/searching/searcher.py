"""One search's trials: it hands them out, races them, and stores them.

A trial's row in `trials/` is written before Optuna is told, and is the truth. A trial that began but has no row is run
again under its own number. So a search that was killed goes on with exactly the trials asked for, and repeats none.
"""

from functools import partial
from itertools import count
from math import ceil
from pathlib import Path

from search_spaces.tree import Proposal
from study.searching.budget import Budget
from study.searching.journal import SearchJournal
from study.searching.proposals import Proposer
from study.searching.racing import is_beaten
from study.searching.standings import leader, ranked_lead, settings_of
from study.searching.trials import FoldResult, Trial
from study.store.reader import Record
from study.store.writer import StudyWriter
from trainers.common.keys import canonical_json
from trainers.settings import Settings


class Searcher:
    def __init__(
        self, budget: Budget, ended: list[Record], most_trials: int, store: StudyWriter, journal: SearchJournal
    ) -> None:
        self.search, self.budget, self.most_trials = budget.search, budget, most_trials
        self.store, self.journal, self.proposer = store, journal, Proposer(budget.search)
        self.ended = {trial["number"]: trial for trial in ended if trial["number"] < most_trials}
        for trial in self.trials:
            self._tell_optuna(trial)
            budget.record(settings_of(trial), len(trial["rankings"]), trial)
        self.running: dict[int, Proposal] = {}
        self.folds: dict[int, list[FoldResult]] = {}
        self._next: list[Trial | None] = []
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
        return self.budget.seconds_short(settings, range(self.search.folds), rivals) <= 0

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
            number, proposal = next(n for n in count() if n not in self.ended and n not in self.running), None
            if number < self.most_trials and (proposal := self.journal.proposal(number)) is None:
                is_affordable = partial(self._is_affordable, self._rivals())
                proposal = self.proposer.propose(number, self.trials, list(self.running.values()), is_affordable)
            self._next.append(None if proposal is None else Trial(self.search, number, proposal))
        return self._next[0]

    def on_fold(self, trial: Trial, result: FoldResult) -> Record | None:
        """The trial's row, if this ends it."""
        # A trial whose worker died starts again from its first fold.
        self.folds[trial.number][result.fold :] = [result]
        settings, done = self.search.space.at(trial.proposal), result.fold + 1
        pace_before = self.budget.costs.pace
        self.budget.record(settings, done, result.columns)
        if self.budget.costs.pace.matmul_rate > 1.5 * pace_before.matmul_rate:
            # More is affordable than it seemed.
            self._next.clear()
        state = self._verdict(trial, settings, done)
        return self._end(trial, state) if state else None

    def _verdict(self, trial: Trial, settings: Settings, done: int) -> str | None:
        """Its state, if it ends here."""
        search, budget, best = self.search, self.budget, self.leader
        if done == search.fold_count:
            return "COMPLETE"
        # The first trial has the starting recipe, which is always a candidate.
        running = [fold.standing.ranking for fold in self.folds[trial.number]]
        if trial.number and best and is_beaten(running, best, search.head_start_of(settings)):
            return "PRUNED"
        # A round of folds hides each intent once. A trial counts as complete after any whole round.
        rest_of_round = range(done, done + search.folds - done % search.folds)
        if done % search.folds:
            is_late = budget.seconds_short(settings, rest_of_round, [settings_of(best)] if best else []) > budget.grace
            return "PRUNED" if trial.number and is_late else None
        is_late = budget.seconds_short(settings, rest_of_round, self._rivals()) > 0
        return "COMPLETE" if is_late and (trial.number or settings.training_key()) else None

    def on_failure(self, trial: Trial, reason: str) -> Record:
        return self._end(trial, "FAIL", reason)

    def _end(self, trial: Trial, state: str, reason: str | None = None) -> Record:
        folds, space = self.folds.pop(trial.number), self.search.space
        last = folds[-1].standing if folds else None
        settings = space.at(trial.proposal | (last.boundary if last else {}))
        row = {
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
        }
        if last:
            row |= {"boundary": canonical_json(last.boundary), "boundary_effects": canonical_json(last.effects)}
        if last and not trial.number:
            row["start_params"] = canonical_json(space.at(trial.proposal | last.start).model_dump())
        self.store.write("trials", f"{self.search.id}-{trial.number}", [row])
        self.ended[trial.number] = row
        del self.running[trial.number]
        self._next.clear()
        self._tell_optuna(row)
        return row

    def _tell_optuna(self, row: Record) -> None:
        """Its value ranks as we do: the first trial's score, and this one's lead over that."""
        first = self.ended[0] if self.ended.get(0, {}).get("state") == "COMPLETE" else row
        self.journal.end(row, first["rankings"][-1] + ranked_lead(row, first) if row["state"] == "COMPLETE" else None)
