"""A plan's searches, each on its way from its trials through its confirmation to its winner's runs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from search_spaces.loader import as_recipe
from study.execute.progress import Counts
from study.execute.queue import Failure, Step
from study.plan.estimate import TimeEstimate
from study.running.jobs import RunsJob
from study.running.queue import RunQueue
from study.searching.definition.search import Search
from study.searching.planning.search_plan import SearchPlan
from study.searching.proposing.journal import JOURNAL, SearchJournal, open_journal
from study.searching.scheduling.budget import Budget
from study.searching.scheduling.racing import contender
from study.searching.scheduling.searcher import Searcher
from study.searching.scheduling.timetable import Timetable
from study.searching.scheduling.work_left import most_fresh_folds, seconds_of_search
from study.searching.scoring.confirmation import Confirmation, sides_named
from study.searching.scoring.jobs import FreshFoldJob, TrialJob
from study.searching.standings import rankings_of, settings_of, standing_text
from study.store.entries import outdate_searches
from study.store.reader import Record
from study.store.writer import StudyWriter

_MOST_AT_ONCE = 32


class SearchQueue:
    """It hands out the jobs of `runs` too, as it adds its winners' there."""

    def __init__(self, plan: SearchPlan, store: StudyWriter, runs: RunQueue) -> None:
        self.plan, self.store, self.runs, self.failures = plan, store, runs, runs.failures
        self.searchers: dict[str, Searcher] = {}
        self.confirmations: dict[str, Confirmation] = {}
        self.unfinished: dict[str, Searcher] = {}
        self._stored_trials, self._stored_winners = store.records("trials"), store.records("winners")
        self._winners: dict[str, Record | None] = {}
        self._timetable = Timetable(plan)
        self.deadline = self._timetable.deadline
        # Budgets follow a worker's measured pace. The unit of `work_left` must stay as it is, so it has another.
        self._paced_estimate = TimeEstimate(plan.inputs)
        self._journal_path = store.files.on_disk(JOURNAL)
        self._storage = open_journal(self._journal_path)
        for search in plan.searches:
            self._take_up(search)
        self._latest = self.searchers[plan.searches[0].id] if plan.searches else None

    def _take_up(self, search: Search) -> None:
        """Begin a search, or go on from what the study has of it."""
        budget = Budget(search, self._paced_estimate, self.plan.seeds_allowed(search))
        ended = [trial for trial in self._stored_trials if trial["search_id"] == search.id]
        winner = self._winners[search.id] = search.stored_winner(self._stored_winners)
        searcher = Searcher(budget, ended, winner, self.store, SearchJournal(search, self._storage, self._journal_path))
        self.searchers[search.id] = self.unfinished[search.id] = searcher
        if winner or not searcher.leader:
            self._advance(searcher)

    def set_slots(self, slots: int) -> None:
        self._timetable.slots = slots

    @property
    def has_work(self) -> bool:
        return bool(self.unfinished) or self.runs.has_work

    @property
    def has_winner(self) -> bool:
        return any(self._winners.values())

    def next_job(self) -> TrialJob | FreshFoldJob | RunsJob | None:
        # Under a time limit, each search has a share of the time for its own runs too.
        return (self.runs.next_job() if self.deadline else None) or self._next_own_job() or self.runs.next_job()

    def _next_own_job(self) -> TrialJob | FreshFoldJob | None:
        budgets = [searcher.budget for searcher in self.unfinished.values()]
        for search_id, searcher in list(self.unfinished.items()):
            if not self._timetable.admits(searcher.budget, budgets):
                return None
            # An earlier command may have ended its trials.
            if search_id not in self.confirmations and searcher.is_over and searcher.leader:
                self._advance(searcher)
            if confirmation := self.confirmations.get(search_id):
                if confirmation.waiting:
                    return FreshFoldJob(**vars(confirmation.waiting.popleft()))
                continue
            # TPE and the race learn only from trials that have ended.
            usual = max(4, searcher.search.trials // 4)
            most = self.plan.request.concurrency or (min(usual, _MOST_AT_ONCE) if self.deadline else usual)
            if len(searcher.running) < most and (trial := searcher.next_trial()):
                return TrialJob(**vars(trial))
        return None

    def resumed(self, job: TrialJob | FreshFoldJob | RunsJob) -> TrialJob | FreshFoldJob | RunsJob:
        if isinstance(job, TrialJob):
            return replace(job, done=tuple(self.searchers[job.search.id].folds[job.number]))
        return self.runs.resumed(job) if isinstance(job, RunsJob) else job

    def on_step(self, job: TrialJob | FreshFoldJob | RunsJob, outcome: Any) -> Step:
        if isinstance(job, RunsJob):
            return self.runs.on_step(job, outcome)
        search, searcher = job.search, self.searchers[job.search.id]
        if isinstance(job, FreshFoldJob):
            (confirmation := self.confirmations[search.id]).on_fold(job, outcome)
            sides = sides_named(job)
            line = f"Confirming the {search}: fresh fold {job.fold + 1} of {confirmation.folds} for the {sides}"
        elif (row := searcher.on_fold(job, outcome)) is None:
            return Step(None, goes_on=True)
        elif row["state"] == "PRUNED":
            # Folds differ by several points, so its score would not compare with a complete trial's.
            folds = f"{len(row['rankings'])} of {search.fold_count} folds"
            line = f"{job}: pruned after {folds}" + (f". {row['reason']}" if row["reason"] else "")
        elif row["value"] is None:
            line = f"{job}: done"
        else:
            line = f"{job}: ranking {rankings_of(searcher.trials)[job.number]:.2f}"
        self._latest = searcher
        self._advance(searcher)
        return Step(line, goes_on=False)

    def on_failure(self, job: TrialJob | FreshFoldJob | RunsJob, reason: str) -> Failure:
        if isinstance(job, RunsJob):
            return self.runs.on_failure(job, reason)
        searcher = self.searchers[job.search.id]
        if isinstance(job, FreshFoldJob):
            self.confirmations[job.search.id].on_failure(job, reason)
        else:
            searcher.on_failure(job, reason)
        self._advance(searcher)
        return Failure(f"{job}: failed: {reason}")

    def trials(self) -> Iterator[Record]:
        return (trial for searcher in self.searchers.values() for trial in searcher.ended.values())

    @property
    def _is_steady(self) -> bool:
        """Whether the work to come is like the latest, so that its pace gives an estimate."""
        racing = [s for search_id, s in self.unfinished.items() if search_id not in self.confirmations]
        uniform = all(len(s.search.space.branches) == 1 for s in self.unfinished.values())
        return uniform and (not racing or any(searcher.leader for searcher in self.searchers.values()))

    def counts(self) -> Counts:
        of_runs, unfinished = self.runs.counts(), self.unfinished.values()
        return replace(
            of_runs,
            trials_done=sum(len(searcher.ended) for searcher in self.searchers.values()),
            trials=sum(self._trials_in_all(searcher) for searcher in self.searchers.values()),
            leader=self._leader_of(self._latest) if self._latest else "",
            runs=of_runs.runs + sum(self.plan.runs_expected(searcher.search) for searcher in unfinished),
            work_left=of_runs.work_left + sum(self._work_left(searcher) for searcher in unfinished),
            is_steady=of_runs.is_steady and self._is_steady,
            ends_by=self._timetable.ends_by([searcher.budget for searcher in unfinished]),
        )

    def _trials_in_all(self, searcher: Searcher) -> int:
        """Count a search's trials. Under `--time`, only those that have begun are known."""
        search = searcher.search
        is_racing = search.id in self.unfinished and search.id not in self.confirmations
        if is_racing and not search.time_limit:
            return searcher.most_trials
        return len(searcher.ended) + len(searcher.running)

    def _work_left(self, searcher: Searcher) -> float:
        search, confirmation = searcher.search, self.confirmations.get(searcher.search.id)
        trials = self._trials_in_all(searcher) - len(searcher.ended)
        fresh_folds = confirmation.folds_left if confirmation else most_fresh_folds(search)
        return seconds_of_search(self.plan, search, trials, fresh_folds, self.runs.estimate)

    def _leader_of(self, searcher: Searcher) -> str:
        """The one that would go on to the fresh folds, or that has won them."""
        if (winner := self._winners[searcher.search.id]) and winner["start_stays"]:
            return "the starting recipe stays"
        if not (best := contender(searcher.trials, self._size_of)) or best["value"] is None:
            return ""
        return f"leader {standing_text(best, rankings_of(searcher.trials))}"

    def _advance(self, searcher: Searcher) -> None:
        search, confirmation = searcher.search, self.confirmations.get(searcher.search.id)
        if confirmation:
            if not confirmation.folds_left:
                if winner := confirmation.winner():
                    winner["seeds"] = searcher.budget.seeds_of(settings_of(winner), confirmation.folds)
                    winner["left_out"] = searcher.left_out()
                    asked = search.id, search.trials, search.time_limit or "trials", search.revision
                    self.store.write("winners", "-".join(map(str, filter(None, asked))), [winner])
                    self._winners[search.id] = winner
                self._finish(search, winner, f"The {search} has no winner. {confirmation.reason}")
        elif searcher.is_over:
            best = contender(searcher.trials, self._size_of)
            if best and not self._winners[search.id]:
                folds = searcher.budget.fresh_folds(settings_of(best))
                self.confirmations[search.id] = Confirmation(search, searcher.trials, best, folds)
                return
            self._finish(search, self._winners[search.id], _why_none_won(search, searcher.trials))

    def _size_of(self, trial: Record) -> int:
        return self.plan.inputs.size_of(settings_of(trial))

    def _finish(self, search: Search, winner: Record | None, otherwise: str) -> None:
        del self.unfinished[search.id]
        if winner is None:
            self.failures.append(otherwise)
            return
        settings = settings_of(winner)
        recipe = as_recipe(str(search.recipe_name(winner["number"])), settings, search.tuned_for)
        self.store.write_recipe(search.recipe_file(winner), recipe)
        outdate_searches(self.store.manifest["searches"], search.id)
        sequel = self.plan.sequel_of(search, winner, self.searchers[search.id].trials)
        for boundary_search in sequel.boundary_searches:
            self.store.manifest["searches"][boundary_search.id] = boundary_search.entry(self.plan.inputs)
        self.runs.add(sequel.runs, None if search.per_seed else len({run.seed for run in sequel.runs}))
        for boundary_search in sequel.boundary_searches:
            self._take_up(boundary_search)


def _why_none_won(search: Search, trials: list[Record]) -> str:
    fastest = min((trial["predict_ms"] for trial in trials if trial["predict_ms"]), default=0)
    if search.max_predict_ms and fastest > search.max_predict_ms:
        fix = "Raise --max-predict-ms, or give a smaller --model"
        return f"No trial of the {search} is fast enough: the fastest takes {fastest:.1f} ms. {fix}."
    reasons = [trial["reason"] for trial in trials if trial["reason"]]
    return f"No trial of the {search} ran all its folds. {''.join(reasons[-1:])}"
