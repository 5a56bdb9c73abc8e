"""A plan's searches, each on its way from its trials through its confirmation to its winner's runs."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from search_spaces.loader import as_recipe
from study.execute.progress import Counts, Phase
from study.execute.queue import Failure, Step
from study.plan.estimate import TimeEstimate
from study.running.jobs import RunsJob
from study.running.queue import RunQueue
from study.searching.definition.search import Search
from study.searching.planning.search_plan import SearchPlan
from study.searching.proposing.journal import JOURNAL, SearchJournal, open_journal
from study.searching.scheduling.budget import Budget
from study.searching.scheduling.searcher import Searcher
from study.searching.scheduling.timetable import Timetable
from study.searching.scheduling.work_left import most_fresh_folds, seconds_of_search
from study.searching.scoring.confirmation import Confirmation, sides_named
from study.searching.scoring.jobs import FreshFoldJob, TrainingJob, TrialJob
from study.searching.standings import contender, rankings_of, settings_of
from study.store.entries import outdate_searches
from study.store.reader import Record
from study.store.writer import StudyWriter

_MOST_AT_ONCE = 32
Job = TrialJob | FreshFoldJob | TrainingJob | RunsJob


class SearchQueue:
    """It runs a plan's searches. It hands out the jobs of `runs` too, as it adds its winners' runs there."""

    def __init__(self, plan: SearchPlan, store: StudyWriter, runs: RunQueue) -> None:
        self.plan = plan
        self.store = store
        self.runs = runs
        self.failures = runs.failures
        self.searchers: dict[str, Searcher] = {}
        self.confirmations: dict[str, Confirmation] = {}
        self.unfinished: dict[str, Searcher] = {}
        self._stored_trials = store.records("trials")
        self._stored_winners = store.records("winners")
        self._winners: dict[str, Record | None] = {}
        self._trainings: dict[str, deque[TrainingJob]] = {}
        self._trainings_planned = 0
        self._ended_jobs: Counter[type[Job]] = Counter()
        self._timetable = Timetable(plan)
        self.deadline = self._timetable.deadline
        # Budgets follow a worker's measured pace. The unit of `work_left` must stay as it is, so it has another.
        self._paced_estimate = TimeEstimate(plan.inputs)
        self._journal_path = store.files.on_disk(JOURNAL)
        self._storage = open_journal(self._journal_path)
        for search in plan.searches:
            self._take_up(search)

    def _take_up(self, search: Search) -> None:
        """Begin a search, or go on from what the study has of it."""
        budget = Budget(search, self._paced_estimate, self.plan.seeds_allowed(search))
        ended = [trial for trial in self._stored_trials if trial["search_id"] == search.id]
        winner = search.stored_winner(self._stored_winners)
        journal = SearchJournal(search, self._storage, self._journal_path)
        searcher = Searcher(budget, ended, winner, self.store, journal)
        self._winners[search.id] = winner
        self.searchers[search.id] = searcher
        self.unfinished[search.id] = searcher
        self._trainings[search.id] = deque(self._trainings_ahead(searcher))
        self._trainings_planned += len(self._trainings[search.id])
        if winner or not searcher.leader:
            self._advance(searcher)

    def _trainings_ahead(self, searcher: Searcher) -> list[TrainingJob]:
        """List the encoders that a short search will need, the slowest first. Other nodes' caches would not help."""
        search = searcher.search
        if not search.is_short or self.plan.address or not search.last_to_try.training_key() or searcher.is_over:
            return []
        # The trial begins with the first fold, so that one is left to it.
        folds = [TrainingJob(search, fold) for fold in reversed(range(1, search.folds))]
        return [TrainingJob(search, None), *folds] if self.plan.request.seeds_to_run else folds

    def set_slots(self, slots: int) -> None:
        """Take note of how many jobs can run at a time."""
        self._timetable.slots = slots

    @property
    def has_work(self) -> bool:
        """Say whether any search is unfinished, or any run waits to be handed out."""
        return bool(self.unfinished) or self.runs.has_work

    @property
    def has_winner(self) -> bool:
        """Say whether any of the searches has a winner."""
        return any(self._winners.values())

    def next_job(self) -> Job | None:
        """Hand out the next trial, fresh fold or job of runs, or None if none can start now."""
        # Under a time limit, each search has a share of the time for its own runs too.
        if self.deadline and (job := self.runs.next_job()):
            return job
        return self._next_search_job() or self.runs.next_job()

    def _next_search_job(self) -> Job | None:
        """Hand out a trial or a fresh fold of the first search that can start one, or None if none can."""
        budgets = [searcher.budget for searcher in self.unfinished.values()]
        for search_id, searcher in list(self.unfinished.items()):
            if not self._timetable.admits(searcher.budget, budgets):
                return None
            if self._trainings[search_id]:
                return self._trainings[search_id].popleft()
            # An earlier command may have ended its trials.
            if search_id not in self.confirmations and searcher.is_over and searcher.leader:
                self._advance(searcher)
            if confirmation := self.confirmations.get(search_id):
                if confirmation.waiting:
                    return FreshFoldJob(**vars(confirmation.waiting.popleft()))
                continue
            if len(searcher.running) >= self._most_trials_at_once(searcher.search):
                continue
            if trial := searcher.next_trial():
                return TrialJob(**vars(trial))
        return None

    def _most_trials_at_once(self, search: Search) -> int:
        """Return how many trials of a search may run together. A sampler learns only from ended ones."""
        if self.plan.request.concurrency:
            return self.plan.request.concurrency
        usual = max(4, search.trials // 4)
        return min(usual, _MOST_AT_ONCE) if self.deadline else usual

    def resumed(self, job: Job) -> Job:
        """Return the rest of a job whose worker is gone, for another worker to do."""
        if isinstance(job, TrialJob):
            return replace(job, done=tuple(self.searchers[job.search.id].folds[job.number]))
        return self.runs.resumed(job) if isinstance(job, RunsJob) else job

    def on_step(self, job: Job, outcome: Any) -> Step:
        """Take the result of a fold or a run, move its search on, and say whether the job goes on."""
        if isinstance(job, RunsJob):
            return self.runs.on_step(job, outcome)
        if isinstance(job, TrainingJob):
            return Step(self._record_end(job, f"{job}: done"), goes_on=False)
        search = job.search
        searcher = self.searchers[search.id]
        if isinstance(job, FreshFoldJob):
            confirmation = self.confirmations[search.id]
            confirmation.on_fold(job, outcome)
            sides = sides_named(job)
            stage = f"Scoring the {search}:" if search.is_short else f"Confirming the {search}: fresh"
            line = f"{stage} fold {job.fold + 1} of {confirmation.folds} for the {sides}"
        else:
            row = searcher.on_fold(job, outcome)
            if row is None:
                return Step(None, goes_on=True)
            line = f"{job}: {_how_trial_ended(row, searcher)}"
        self._advance(searcher)
        return Step(self._record_end(job, line), goes_on=False)

    def on_failure(self, job: Job, reason: str) -> Failure:
        """Record that a trial, a fresh fold or a run has failed, and move its search on."""
        if isinstance(job, RunsJob):
            return self.runs.on_failure(job, reason)
        line = self._record_end(job, f"{job}: failed: {reason}")
        if isinstance(job, TrainingJob):
            # Whatever needs this encoder trains it again, and records the failure if it recurs.
            return Failure(line, is_new=False)
        searcher = self.searchers[job.search.id]
        if isinstance(job, FreshFoldJob):
            self.confirmations[job.search.id].on_failure(job, reason)
        else:
            searcher.on_failure(job, reason)
        self._advance(searcher)
        return Failure(line)

    def _record_end(self, job: Job, line: str) -> str:
        """Count a job as ended, and log the line that says how. Return that line."""
        self._ended_jobs[type(job)] += 1
        self.runs.log(line)
        return line

    def trials(self) -> Iterator[Record]:
        """Yield the rows of all searches' ended trials."""
        for searcher in self.searchers.values():
            yield from searcher.ended.values()

    @property
    def _is_steady(self) -> bool:
        """Say whether the work to come is like the latest, so that its pace gives an estimate."""
        if any(len(searcher.search.space.branches) > 1 for searcher in self.unfinished.values()):
            return False
        any_is_racing = any(search_id not in self.confirmations for search_id in self.unfinished)
        return not any_is_racing or any(searcher.leader for searcher in self.searchers.values())

    def counts(self) -> Counts:
        """Count the trials and runs that are done and to come, and estimate the work that is left."""
        of_runs = self.runs.counts()
        unfinished = self.unfinished.values()
        counts = replace(
            of_runs,
            trials_done=sum(len(searcher.ended) for searcher in self.searchers.values()),
            trials=sum(self._trials_in_all(searcher) for searcher in self.searchers.values()),
            winner=self._winner_text(),
            runs=of_runs.runs + sum(self.plan.runs_expected(searcher.search) for searcher in unfinished),
            work_left=of_runs.work_left + sum(self._work_left(searcher) for searcher in unfinished),
            is_steady=of_runs.is_steady and self._is_steady,
            ends_by=self._timetable.ends_by([searcher.budget for searcher in unfinished]),
        )
        return replace(counts, phases=self._phases(counts))

    def _trials_in_all(self, searcher: Searcher) -> int:
        """Count a search's trials. Under `--time`, only those that have begun are known."""
        search = searcher.search
        is_racing = search.id in self.unfinished and search.id not in self.confirmations
        if is_racing and not search.time_limit:
            return searcher.most_trials
        return len(searcher.ended) + len(searcher.running)

    def _work_left(self, searcher: Searcher) -> float:
        """Estimate one worker's seconds for the rest of this search, and for all that follows from it."""
        search = searcher.search
        confirmation = self.confirmations.get(search.id)
        trials = self._trials_in_all(searcher) - len(searcher.ended)
        fresh_folds = confirmation.folds_left if confirmation else most_fresh_folds(search)
        return seconds_of_search(self.plan, search, trials, fresh_folds, self.runs.estimate)

    def _phases(self, counts: Counts) -> tuple[Phase, ...]:
        """List the phases that are under way: the first that has work left, and the later ones that have begun."""
        phases = [self._training_phase(), self._trial_phase(counts), self._fold_phase(), self._run_phase(counts)]
        with_work_left = [phase for phase in phases if phase]
        return (*with_work_left[:1], *(phase for phase in with_work_left[1:] if phase.done))

    def _training_phase(self) -> Phase | None:
        """Describe the trainings that short searches do ahead, or return None if none is left."""
        done = self._ended_jobs[TrainingJob]
        return Phase("Training encoders", "", done, self._trainings_planned) if done < self._trainings_planned else None

    def _trial_phase(self, counts: Counts) -> Phase | None:
        """Describe the trials of all searches, or return None if no search has any left."""
        racing = [searcher for search_id, searcher in self.unfinished.items() if search_id not in self.confirmations]
        if not racing:
            return None
        total = None if any(searcher.search.time_limit for searcher in racing) else counts.trials
        # The scores of different searches don't compare.
        remark = f"in {len(self.searchers)} searches" if len(self.searchers) > 1 else self._best_so_far(racing[0])
        return Phase("Trying settings", "trial", counts.trials_done, total, remark)

    def _fold_phase(self) -> Phase | None:
        """Describe the folds of the confirmations that have begun, or return None if none is left."""
        unfinished = [confirmation for confirmation in self.confirmations.values() if confirmation.folds_left]
        if not unfinished:
            return None
        name = "Checking the best trials" if len(self.searchers) > 1 else "Checking the best trial"
        if not any(confirmation.search.is_short for confirmation in unfinished):
            name += " on new folds"
        done = self._ended_jobs[FreshFoldJob]
        return Phase(name, "", done, done + sum(confirmation.folds_left for confirmation in unfinished))

    def _run_phase(self, counts: Counts) -> Phase | None:
        """Describe the winners' runs, or return None if none is left."""
        phase = self.runs.phase("Running the winners" if len(self.searchers) > 1 else "Running the winner", counts.runs)
        return phase if phase.done < counts.runs else None

    def _best_so_far(self, searcher: Searcher) -> str:
        """Give the ranking score of the trial that would go on to the fresh folds, or "" if there is none yet."""
        best = contender(searcher.trials, self._size_of)
        if not best or best["value"] is None:
            return ""
        return f"best so far {rankings_of(searcher.trials)[best['number']]:.1f}"

    def _winner_text(self) -> str:
        """Name what has won, if there is just one search and it has a winner."""
        winners = list(self._winners.values())
        winner = winners[0] if len(winners) == 1 else None
        if not winner:
            return ""
        return "the starting recipe" if winner["start_stays"] else f"trial {winner['number']}"

    def _advance(self, searcher: Searcher) -> None:
        """Move a search on if its present stage is over: from its trials to its confirmation, and then to its end."""
        search = searcher.search
        confirmation = self.confirmations.get(search.id)
        if confirmation:
            if not confirmation.folds_left:
                self._end_confirmation(searcher, confirmation)
        elif searcher.is_over:
            best = contender(searcher.trials, self._size_of)
            if best and not self._winners[search.id]:
                folds = searcher.budget.fresh_folds(settings_of(best))
                self.confirmations[search.id] = Confirmation(search, searcher.trials, best, folds)
            else:
                self._finish(search, self._winners[search.id], _why_none_won(search, searcher.trials))

    def _end_confirmation(self, searcher: Searcher, confirmation: Confirmation) -> None:
        """Store the winner of a confirmation whose folds are all in, if it has one, and finish the search."""
        search = searcher.search
        winner = confirmation.winner()
        if winner:
            winner["seeds"] = searcher.budget.seeds_of(settings_of(winner), confirmation.folds)
            winner["left_out"] = searcher.left_out()
            asked = (search.id, search.trials, search.time_limit or "trials", search.revision)
            stem = "-".join(str(part) for part in asked if part)
            self.store.write("winners", stem, [winner])
            self._winners[search.id] = winner
        self._finish(search, winner, f"The {search} has no winner. {confirmation.reason}")

    def _size_of(self, trial: Record) -> int:
        """Return a measure of the work that a trial's encoders do for a token. Among tied trials, the least wins."""
        return self.plan.inputs.size_of(settings_of(trial))

    def _finish(self, search: Search, winner: Record | None, why_no_winner: str) -> None:
        """End a search: write its winner's recipe and queue the work that follows, or note why it has no winner."""
        del self.unfinished[search.id]
        if winner is None:
            self.failures.append(why_no_winner)
            return
        settings = settings_of(winner)
        recipe = as_recipe(str(search.recipe_name(winner["number"])), settings, search.tuned_for)
        self.store.write_recipe(search.recipe_file(winner), recipe)
        outdate_searches(self.store.manifest["searches"], search.id)
        sequel = self.plan.sequel_of(search, winner, self.searchers[search.id].trials)
        for boundary_search in sequel.boundary_searches:
            self.store.manifest["searches"][boundary_search.id] = boundary_search.entry(self.plan.inputs)
        seed_count = None if search.per_seed else len({run.seed for run in sequel.runs})
        self.runs.add(sequel.runs, seed_count)
        for boundary_search in sequel.boundary_searches:
            self._take_up(boundary_search)


def _how_trial_ended(row: Record, searcher: Searcher) -> str:
    """Describe the end of a trial for the user: its ranking score, or when and why it was pruned."""
    if row["state"] == "PRUNED":
        # Folds differ by several points, so its score would not compare with a complete trial's.
        pruned = f"pruned after {len(row['rankings'])} of {searcher.search.fold_count} folds"
        return f"{pruned}. {row['reason']}" if row["reason"] else pruned
    if row["value"] is None:
        return "done"
    return f"ranking {rankings_of(searcher.trials)[row['number']]:.2f}"


def _why_none_won(search: Search, trials: list[Record]) -> str:
    """Explain to the user why none of a search's trials is complete."""
    fastest = min((trial["predict_ms"] for trial in trials if trial["predict_ms"]), default=0)
    if search.max_predict_ms and fastest > search.max_predict_ms:
        fix = "Raise --max-predict-ms, or give a smaller --model"
        return f"No trial of the {search} is fast enough: the fastest takes {fastest:.1f} ms. {fix}."
    reasons = [trial["reason"] for trial in trials if trial["reason"]]
    last_reason = reasons[-1] if reasons else ""
    return f"No trial of the {search} ran all its folds. {last_reason}"
