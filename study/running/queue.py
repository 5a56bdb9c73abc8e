"""The runs that a study still lacks: it hands them out as jobs, and stores what comes back."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from study.execute.progress import LOG, Counts, Phase, add_to_log
from study.execute.queue import Failure, Step
from study.plan.estimate import SECONDS_A_MODEL, TimeEstimate
from study.plan.runs import Run
from study.running.jobs import RunResult, RunsJob
from study.store.entries import outdate_namesakes, replace_earlier_winners
from study.store.writer import StudyWriter


class RunQueue:
    """It hands out the runs that the study lacks, and stores their results and failures."""

    def __init__(self, store: StudyWriter, seeds: Sequence[int], estimate: TimeEstimate) -> None:
        self.store = store
        self.seeds = seeds
        self.estimate = estimate
        self.finished = set(store.table("runs")["run_id"].to_pylist())
        self.asked: set[str] = set()
        self.waiting: deque[RunsJob] = deque()
        self.failures: list[str] = []
        self._failed_before = set(store.table("failures")["run_id"].to_pylist())
        self._failed_runs = 0
        self._seconds_left: dict[str, float] = {}
        self._runs_of_first_seed: set[str] = set()
        self._group_ids: set[str] = set()

    def set_slots(self, slots: int) -> None:
        """Ignore the number of slots, as runs have no time limit to share out."""

    def add(self, runs: Iterable[Run], seeds: int | None = None) -> None:
        """Enter these runs' groups in `study.json`, and queue the runs that the study lacks.

        `seeds` says how many seeds their groups are to have, if not all that were asked for.
        """
        # Runs that share an encoder share a job, as another node's cache would not have it.
        by_encoder = defaultdict(list)
        for job in self.waiting:
            for run in job.runs:
                by_encoder[run.encoder_id].append(run)
        for run in runs:
            self._enter_group(run, seeds or len(self.seeds))
            if run.id not in self.finished and run.id not in self.asked:
                shares_its_encoder = bool(by_encoder[run.encoder_id])
                self._seconds_left[run.id] = SECONDS_A_MODEL if shares_its_encoder else self.estimate.runs([run])
                by_encoder[run.encoder_id].append(run)
            self.asked.add(run.id)
            self._group_ids.add(run.identity["group_id"])
            if run.seed == self.seeds[0]:
                self._runs_of_first_seed.add(run.id)
        self.store.save_manifest()
        # Seed by seed, so that a table that is only partly done is complete in its first seeds.
        jobs = (RunsJob(tuple(runs)) for runs in by_encoder.values())
        self.waiting = deque(sorted(jobs, key=lambda job: job.runs[0].seed))

    def _enter_group(self, run: Run, seeds: int) -> None:
        """Put a run's group in the manifest, with at least so many seeds, and mark the groups that it supersedes."""
        groups = self.store.manifest["groups"]
        entry = groups.setdefault(run.identity["group_id"], run.entry | {"seeds": 0})
        if run.seed == self.seeds[0] and entry["values"]:
            outdate_namesakes(groups, entry)
        if run.seed == self.seeds[0] and run.identity["tuned_on"]:
            entry["tuned_on"] = run.identity["tuned_on"]
            replace_earlier_winners(groups, entry)
        entry["seeds"] = max(entry["seeds"], seeds)

    @property
    def has_work(self) -> bool:
        """Say whether any job waits to be handed out."""
        return bool(self.waiting)

    def next_job(self) -> RunsJob | None:
        """Hand out the waiting job with the lowest seed, or None if none waits."""
        return self.waiting.popleft() if self.waiting else None

    def resumed(self, job: RunsJob) -> RunsJob:
        """Return the job without the runs that it has already finished."""
        return RunsJob(tuple(run for run in job.runs if run.id not in self.finished))

    def on_step(self, job: RunsJob, result: RunResult) -> Step:
        """Store one run's result, and say whether its job has further runs."""
        run = next(run for run in job.runs if run.id == result.row["run_id"])
        line = self._store_result(run, result)
        self.log(line)
        return Step(line, goes_on=run is not job.runs[-1])

    def on_failure(self, job: RunsJob, reason: str) -> Failure:
        """Store the failure of the run that the job was on, and queue the job's other runs again."""
        run, *rest = self.resumed(job).runs
        self.store.write("failures", run.id, [run.identity | {"reason": reason}])
        self.failures.append(f"Seed {run.seed} of {run} failed: {reason}")
        self.log(self.failures[-1])
        self._failed_runs += 1
        self._seconds_left.pop(run.id, None)
        self._runs_of_first_seed.discard(run.id)
        if rest:
            self.waiting.append(RunsJob(tuple(rest)))
        return Failure(self.failures[-1], is_new=run.id not in self._failed_before)

    def log(self, line: str) -> None:
        """Say in the study's log how a job has ended."""
        add_to_log(self.store.files.on_disk(LOG), line)

    def phase(self, name: str, runs: int) -> Phase:
        """Describe the work on so many runs as a phase of this name. Runs that differ only in seed count as seeds."""
        ended = len(self.asked & self.finished) + self._failed_runs
        unit = "seed" if runs <= len(self.seeds) and len(self._group_ids) == 1 else "run"
        return Phase(name, unit, ended, runs, f"{self._failed_runs} failed" if self._failed_runs else "")

    def counts(self) -> Counts:
        """Count the runs that are done, failed and asked for, and the estimated seconds that are left."""
        phase = self.phase("Training and scoring", len(self.asked))
        return Counts(
            phases=(phase,) if phase.done < len(self.asked) else (),
            runs_done=len(self.asked & self.finished),
            runs_failed=self._failed_runs,
            runs=len(self.asked),
            work_left=sum(self._seconds_left.values()),
            # The first seeds also encode the texts.
            is_steady=self._runs_of_first_seed <= self.finished,
        )

    def _store_result(self, run: Run, result: RunResult) -> str:
        """Write a run's predictions, curves and row to the study, and return a line for the user."""
        self.store.write("predictions", run.id, result.predictions)
        self.store.write("curves", run.id, result.curves)
        self.store.write("runs", run.id, [result.row])
        if run.id in self._failed_before:
            self.store.files.delete(f"failures/{run.id}.arrow")
        self.finished.add(run.id)
        self._seconds_left.pop(run.id, None)
        f1 = "no rows to score" if result.row["f1_all"] is None else f"F1 {result.row['f1_all']:.2f}"
        return f"Seed {run.seed} of {run}: {f1}"
