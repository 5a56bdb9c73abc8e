"""What is still to do in a study: it hands out jobs, and stores what comes back."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

from study.execute.jobs import RunResult, RunsJob
from study.execute.progress import Counts, Progress
from study.execute.search_jobs import FreshFoldJob, TrialJob
from study.execute.search_queue import SearchQueue
from study.plan.plan import Plan
from study.plan.runs import Run
from study.reports.tracking.tracking import Tracking
from study.store.writer import StudyWriter
from trainers.common.files import writing
from trainers.errors import WorkFailed

# When this many jobs fail before any succeeds, the rest would too.
FAILURES_TO_GIVE_UP = 4

Job = TrialJob | FreshFoldJob | RunsJob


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
        self._first_seeds: set[str] = set()
        self._add_runs(plan.runs)
        self.searches = SearchQueue(plan, store, self._add_runs, self.failures.append)
        self.tracking = Tracking(plan.request.track, store, lambda line: progress.note(line, self.counts()))

    @property
    def has_work(self) -> bool:
        return bool(self.waiting or self.searches.unfinished)

    def next_job(self) -> Job | None:
        # Under a time limit, each search has a share of the time for its own runs too.
        if not (self.waiting and self.searches.deadline) and (job := self.searches.next_job()):
            return job
        return self.waiting.popleft() if self.waiting else None

    def on_step(self, job: Job, outcome: Any) -> bool:
        self._streak = None
        if not isinstance(job, RunsJob):
            if line := self.searches.on_step(job, outcome):
                self.progress.note(line, self.counts(), routine=True)
                self.track()
            return line is None
        run = next(run for run in job.runs if run.id == outcome.row["run_id"])
        # A job whose worker died gives its first runs a second time.
        if run.id not in self.finished:
            self._store_run(run, outcome)
        return run is not job.runs[-1]

    def on_failure(self, job: Job, reason: str) -> None:
        if not isinstance(job, RunsJob):
            self.progress.note(self.searches.on_failure(job, reason), self.counts())
        else:
            run, *rest = (run for run in job.runs if run.id not in self.finished)
            self.store.write("failures", run.id, [run.identity | {"reason": reason}])
            self.failures.append(f"Seed {run.seed} of {run} failed: {reason}")
            self._failed_runs += 1
            self._first_seeds.discard(run.id)
            self.progress.note(self.failures[-1], self.counts())
            if rest:
                self.waiting.append(RunsJob(tuple(rest)))
        # A run that has failed before says nothing of the others.
        if self._streak is not None and (not isinstance(job, RunsJob) or run.id not in self._failed_before):
            self._streak += 1
            if self._streak == FAILURES_TO_GIVE_UP:
                raise WorkFailed(f"Stopped, as the first {self._streak} jobs all failed. The last: {reason}")

    def track(self) -> None:
        trials = (trial for searcher in self.searches.searchers.values() for trial in searcher.ended.values())
        self.tracking.catch_up(self.asked & self.finished, trials)

    def on_tick(self, slots: int, waiting_for: str | None) -> None:
        self.searches.slots = slots
        self.progress.tick(slots, waiting_for)

    def counts(self) -> Counts:
        searches = self.searches
        return Counts(
            **searches.counts(),
            runs_done=len(self.asked & self.finished),
            runs_failed=self._failed_runs,
            runs=len(self.asked) + sum(searches.seeds_of(searcher.search) for searcher in searches.unfinished.values()),
            # The first seeds also encode the texts.
            is_steady=searches.is_steady and self._first_seeds <= self.finished,
        )

    def _add_runs(self, runs: Iterable[Run]) -> None:
        by_encoder, seeds = defaultdict(list), self.store.manifest["seeds"]
        asked = self.plan.request.seeds_to_run
        for run in runs:
            group = run.identity["group_id"]
            seeds[group] = max(seeds.get(group, 0), len(asked))
            if run.id not in self.finished and run.id not in self.asked:
                by_encoder[run.encoder_id].append(run)
            self.asked.add(run.id)
            self._first_seeds |= {run.id} if run.seed == asked[0] else set()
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
        f1 = "no rows to score" if result.row["f1_all"] is None else f"F1 {result.row['f1_all']:.2f}"
        self.progress.note(f"Seed {run.seed} of {run}: {f1}", self.counts(), routine=True)
        self.track()
