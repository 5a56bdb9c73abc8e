"""The runs that a study still lacks: it hands them out as jobs, and stores what comes back."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from study.execute.progress import Counts
from study.execute.queue import Failure, Step
from study.plan.estimate import SECONDS_A_MODEL, TimeEstimate
from study.plan.runs import Run
from study.running.jobs import RunResult, RunsJob
from study.store.entries import outdate_namesakes, replace_earlier_winners
from study.store.writer import StudyWriter


class RunQueue:
    def __init__(self, store: StudyWriter, seeds: Sequence[int], estimate: TimeEstimate) -> None:
        self.store, self.seeds, self.estimate = store, seeds, estimate
        self.finished = set(store.table("runs")["run_id"].to_pylist())
        self.asked: set[str] = set()
        self.waiting: deque[RunsJob] = deque()
        self.failures: list[str] = []
        self._failed_before = set(store.table("failures")["run_id"].to_pylist())
        self._failed_runs = 0
        self._seconds_left: dict[str, float] = {}
        self._first_seeds: set[str] = set()

    def set_slots(self, slots: int) -> None:
        """Runs take the time that they take."""

    def add(self, runs: Iterable[Run], seeds: int | None = None) -> None:
        """`seeds` says how many their groups are to have, if not all that were asked for."""
        by_encoder, groups = defaultdict(list), self.store.manifest["groups"]
        # Runs that share an encoder share a job, as another node's cache would not have it.
        for run in (run for job in self.waiting for run in job.runs):
            by_encoder[run.encoder_id].append(run)
        for run in runs:
            entry = groups.setdefault(run.identity["group_id"], run.entry | {"seeds": 0})
            if run.seed == self.seeds[0] and entry["values"]:
                outdate_namesakes(groups, entry)
            if run.seed == self.seeds[0] and run.identity["tuned_on"]:
                entry["tuned_on"] = run.identity["tuned_on"]
                replace_earlier_winners(groups, entry)
            entry["seeds"] = max(entry["seeds"], seeds or len(self.seeds))
            if run.id not in self.finished and run.id not in self.asked:
                shares_its_encoder = bool(by_encoder[run.encoder_id])
                self._seconds_left[run.id] = SECONDS_A_MODEL if shares_its_encoder else self.estimate.runs([run])
                by_encoder[run.encoder_id].append(run)
            self.asked.add(run.id)
            self._first_seeds |= {run.id} if run.seed == self.seeds[0] else set()
        self.store.save_manifest()
        # Seed by seed, so that a table that is only partly done is complete in its first seeds.
        jobs = (RunsJob(tuple(runs)) for runs in by_encoder.values())
        self.waiting = deque(sorted(jobs, key=lambda job: job.runs[0].seed))

    @property
    def has_work(self) -> bool:
        return bool(self.waiting)

    def next_job(self) -> RunsJob | None:
        return self.waiting.popleft() if self.waiting else None

    def resumed(self, job: RunsJob) -> RunsJob:
        return RunsJob(tuple(run for run in job.runs if run.id not in self.finished))

    def on_step(self, job: RunsJob, result: RunResult) -> Step:
        run = next(run for run in job.runs if run.id == result.row["run_id"])
        return Step(self._store(run, result), goes_on=run is not job.runs[-1])

    def on_failure(self, job: RunsJob, reason: str) -> Failure:
        run, *rest = self.resumed(job).runs
        self.store.write("failures", run.id, [run.identity | {"reason": reason}])
        self.failures.append(f"Seed {run.seed} of {run} failed: {reason}")
        self._failed_runs += 1
        self._seconds_left.pop(run.id, None)
        self._first_seeds.discard(run.id)
        if rest:
            self.waiting.append(RunsJob(tuple(rest)))
        return Failure(self.failures[-1], is_new=run.id not in self._failed_before)

    def counts(self) -> Counts:
        return Counts(
            runs_done=len(self.asked & self.finished),
            runs_failed=self._failed_runs,
            runs=len(self.asked),
            work_left=sum(self._seconds_left.values()),
            # The first seeds also encode the texts.
            is_steady=self._first_seeds <= self.finished,
        )

    def _store(self, run: Run, result: RunResult) -> str:
        self.store.write("predictions", run.id, result.predictions)
        self.store.write("curves", run.id, result.curves)
        self.store.write("runs", run.id, [result.row])
        if run.id in self._failed_before:
            self.store.files.delete(f"failures/{run.id}.arrow")
        self.finished.add(run.id)
        self._seconds_left.pop(run.id, None)
        f1 = "no rows to score" if result.row["f1_all"] is None else f"F1 {result.row['f1_all']:.2f}"
        return f"Seed {run.seed} of {run}: {f1}"
