"""One search's trials: it hands them out, races them, and stores them.

A trial's row in `trials/` is written before Optuna is told, and is the truth. A trial that began but has no row is run
again under its own number. So a search that was killed goes on with exactly the trials asked for, and repeats none.
"""

import json
from itertools import count

from search_spaces.tree import Proposal
from study.searching.journal import SearchJournal
from study.searching.proposals import Proposer
from study.searching.racing import is_beaten
from study.searching.search import Search
from study.searching.standings import leader
from study.searching.trials import FoldResult, Trial
from study.store.reader import Record
from study.store.writer import StudyWriter
from trainers.common.keys import canonical_json


class Searcher:
    def __init__(
        self, search: Search, ended: list[Record], budget: int, store: StudyWriter, journal: SearchJournal
    ) -> None:
        self.search, self.budget, self.store, self.journal = search, budget, store, journal
        self.proposer = Proposer(search)
        self.ended = {trial["number"]: trial for trial in ended if trial["number"] < budget}
        for trial in self.trials:
            journal.end(trial)
        self.running: dict[int, Proposal] = {}
        self.folds: dict[int, list[FoldResult]] = {}
        self.is_late = False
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

    def stop(self) -> None:
        """Start no more trials, and end the running ones after their fold."""
        self.budget, self.is_late = max([0, *self.ended, *self.running]) + 1, True
        self._next.clear()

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
            if number < self.budget and (proposal := self.journal.proposal(number)) is None:
                proposal = self.proposer.propose(number, self.trials, list(self.running.values()))
            self._next.append(None if proposal is None else Trial(self.search, number, proposal))
        return self._next[0]

    def on_fold(self, trial: Trial, result: FoldResult) -> Record | None:
        """The trial's row, if this ends it."""
        # A trial whose worker died starts again from its first fold.
        self.folds[trial.number][result.fold :] = [result]
        if result.fold + 1 == self.search.fold_count:
            return self._end(trial, "COMPLETE")
        # The first trial has the starting recipe, whose threshold needs all folds.
        if not trial.number or (best := self.leader) is None:
            return self._end(trial, "PRUNED") if trial.number and self.is_late and 0 in self.running else None
        running = [fold.standing.ranking for fold in self.folds[trial.number]]
        costs_more = self.proposer.trains(trial.proposal) > self.proposer.trains(json.loads(best["proposal"]))
        return self._end(trial, "PRUNED") if self.is_late or is_beaten(running, best, costs_more) else None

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
        }
        if last:
            row |= {"boundary": canonical_json(last.boundary), "boundary_effects": canonical_json(last.effects)}
        if last and not trial.number:
            row["start_params"] = canonical_json(space.at(trial.proposal | last.start).model_dump())
        self.store.write("trials", f"{self.search.id}-{trial.number}", [row])
        self.ended[trial.number] = row
        del self.running[trial.number]
        self._next.clear()
        self.journal.end(row)
        return row
