"""What is still to do in a study: it hands out jobs, and stores what comes back."""

from collections import defaultdict, deque
from collections.abc import Iterable

from search_spaces.loader import as_recipe
from study.execute.jobs import RunResult, RunsJob, TrialJob
from study.execute.progress import Counts, Progress
from study.plan.planning import Plan
from study.plan.runs import Run
from study.searching.journal import open_journal
from study.searching.searcher import Searcher
from study.searching.trials import FoldResult
from study.store.reader import Record
from study.store.writer import StudyWriter
from trainers.common.files import writing
from trainers.errors import WorkFailed
from trainers.settings import Settings

# When this many jobs fail before any succeeds, the rest would too.
FAILURES_TO_GIVE_UP = 4


class JobQueue:
    def __init__(self, plan: Plan, store: StudyWriter, progress: Progress) -> None:
        self.plan, self.store, self.progress = plan, store, progress
        stored = store.table("runs").select(["run_id", "group_id", "params"]).to_pydict()
        self.finished = set(stored["run_id"])
        # A later version lists more settings, and a group's runs must all have one text.
        self._params = dict(zip(stored["group_id"], stored["params"], strict=True))
        self.asked: set[str] = set()
        self.waiting: deque[RunsJob] = deque()
        self.failures: list[str] = []
        self._failed_before = set(store.table("failures")["run_id"].to_pylist())
        self._streak: int | None = 0
        self._failed_runs = 0
        trials = store.records("trials")
        journal = open_journal(store.folder) if plan.searches else None
        self.searchers = {
            search.id: Searcher(search, [t for t in trials if t["search_id"] == search.id], store, journal)
            for search in plan.searches
            if journal
        }
        self._unfinished = set(self.searchers)
        self._add_runs(plan.runs)
        for searcher in self.searchers.values():
            self._finish_search(searcher)

    @property
    def has_work(self) -> bool:
        return bool(self.waiting or self._unfinished)

    def next_job(self) -> TrialJob | RunsJob | None:
        for search_id, searcher in self.searchers.items():
            # TPE learns only from trials that have ended. With all out at once, it would be a random search.
            most = self.plan.request.concurrency or max(4, searcher.search.trials // 4)
            if search_id in self._unfinished and len(searcher.running) < most and (trial := searcher.next_trial()):
                return TrialJob(**vars(trial))
        return self.waiting.popleft() if self.waiting else None

    def on_step(self, job: TrialJob | RunsJob, outcome: FoldResult | RunResult) -> bool:
        self._streak = None
        if isinstance(job, TrialJob):
            assert isinstance(outcome, FoldResult)
            row = self.searchers[job.search.id].on_fold(job, outcome)
            if row:
                self._trial_ended(job, row)
            return row is None
        assert isinstance(outcome, RunResult)
        run = next(run for run in job.runs if run.id == outcome.row["run_id"])
        # A job whose worker died gives its first runs a second time.
        if run.id not in self.finished:
            self._store_run(run, outcome)
        return run is not job.runs[-1]

    def on_failure(self, job: TrialJob | RunsJob, reason: str) -> None:
        if isinstance(job, TrialJob):
            self._trial_ended(job, self.searchers[job.search.id].on_failure(job, reason))
        else:
            run, *rest = (run for run in job.runs if run.id not in self.finished)
            self.store.write("failures", run.id, [run.identity | {"reason": reason}])
            self.failures.append(f"Seed {run.seed} of {run} failed: {reason}")
            self._failed_runs += 1
            self.progress.note(self.failures[-1], self.counts())
            if rest:
                self.waiting.append(RunsJob(tuple(rest)))
        # A run that has failed before says nothing of the others.
        if self._streak is not None and (isinstance(job, TrialJob) or run.id not in self._failed_before):
            self._streak += 1
            if self._streak == FAILURES_TO_GIVE_UP:
                raise WorkFailed(f"Stopped, as the first {self._streak} jobs all failed. The last: {reason}")

    def on_tick(self, slots: int, waiting_for: str | None) -> None:
        self.progress.tick(slots, waiting_for)

    def counts(self) -> Counts:
        searchers = self.searchers.values()
        searches = [self.searchers[search_id].search for search_id in self._unfinished]
        winners = [searcher.winner for searcher in searchers]
        return Counts(
            trials_done=sum(searcher.done for searcher in searchers),
            trials=sum(searcher.search.trials for searcher in searchers),
            best=max((winner["value"] for winner in winners if winner), default=None),
            runs_done=len(self.asked & self.finished),
            runs_failed=self._failed_runs,
            runs=len(self.asked) + sum(1 if search.per_seed else self.plan.request.seeds for search in searches),
        )

    def _add_runs(self, runs: Iterable[Run]) -> None:
        by_encoder, seeds = defaultdict(list), self.store.manifest["seeds"]
        for run in runs:
            group = run.identity["group_id"]
            seeds[group] = max(seeds.get(group, 0), self.plan.request.seeds)
            if run.id not in self.finished and run.id not in self.asked:
                by_encoder[run.encoder_id].append(run)
            self.asked.add(run.id)
        self.store.save_manifest()
        # Seed by seed, so that a table that is only partly done is complete in its first seeds.
        self.waiting += (RunsJob(tuple(runs)) for runs in sorted(by_encoder.values(), key=lambda runs: runs[0].seed))

    def _store_run(self, run: Run, result: RunResult) -> None:
        self.store.write("predictions", run.id, result.predictions)
        self.store.write("curves", run.id, result.curves)
        params = self._params.get(result.row["group_id"], result.row["params"])
        self.store.write("runs", run.id, [result.row | {"params": params}])
        with writing(failure := self.store.folder / "failures" / f"{run.id}.arrow"):
            failure.unlink(missing_ok=True)
        self.finished.add(run.id)
        f1 = "no test rows" if result.row["f1_all"] is None else f"F1 {result.row['f1_all']:.2f}"
        self.progress.note(f"Seed {run.seed} of {run}: {f1}", self.counts(), routine=True)

    def _trial_ended(self, job: TrialJob, row: Record) -> None:
        failed = row["state"] == "FAIL"
        if failed:
            outcome = f"failed: {row['reason']}"
        elif row["state"] == "PRUNED":
            # Folds differ by several points, so its score would not compare with a complete trial's.
            outcome = f"pruned after {len(row['running_values'])} of {job.search.folds} folds"
        else:
            outcome = f"{row['value']:.2f}"
        self.progress.note(f"Trial {job.number} of the {job.search}: {outcome}", self.counts(), routine=not failed)
        self._finish_search(self.searchers[job.search.id])

    def _finish_search(self, searcher: Searcher) -> None:
        """When a search's last trial has ended, write its winner down, and ask for the winner's seeds."""
        search = searcher.search
        if searcher.done < search.trials:
            return
        self._unfinished.remove(search.id)
        if (winner := searcher.winner) is None:
            reasons = [trial["reason"] for trial in searcher.ended.values() if trial["reason"]]
            self.failures.append(f"No trial of the {search} ran all its folds. {reasons[-1]} ")
            return
        settings = Settings.model_validate_json(winner["params"])
        recipe = as_recipe(search.recipe_name(winner), settings, search.dataset, search.known_ratio)
        self.store.write_recipe(search.recipe_file(winner), recipe)
        self._add_runs(search.runs_of(winner, self.plan.request.seeds, self.plan.inputs))
