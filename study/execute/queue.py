"""What an executor takes its jobs from: any work, with its progress shown, until it is plain that all would fail."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from cluster.jobs import Job
from study.execute.progress import Counts, Progress, Running
from trainers.errors import WorkFailed

# When this many jobs fail before any succeeds, the rest would too.
FAILURES_TO_GIVE_UP = 4


class Step(NamedTuple):
    """This is the answer to one finished step of a job. It says whether the job goes on."""

    line: str | None
    """If something has ended, this line tells the user."""
    goes_on: bool


class Failure(NamedTuple):
    """This is the answer to a job that has failed, with a line for the user."""

    line: str
    is_new: bool = True
    """A job that has failed before says nothing of the others."""


class Work(Protocol):
    """Any work that hands out jobs and takes their results has these methods."""

    def set_slots(self, slots: int) -> None:
        """Take note of how many jobs can run at a time."""

    @property
    def has_work(self) -> bool:
        """Say whether any job is still to be handed out."""

    def next_job(self) -> Job | None:
        """Hand out the next job, or None if none can start now."""

    def resumed(self, job: Any) -> Job:
        """Return the rest of a job whose worker is gone, for another worker to do."""

    def on_step(self, job: Any, outcome: Any) -> Step:
        """Take the outcome of a job's step, and say whether the job goes on."""

    def on_failure(self, job: Any, reason: str) -> Failure:
        """Record that a job has failed, and return what to tell the user."""

    def counts(self) -> Counts:
        """Count what is done and what is left."""


class JobQueue:
    """It passes jobs and results between an executor and the work, and keeps the progress up to date."""

    def __init__(self, work: Work, progress: Progress, on_result: Callable[[], object]) -> None:
        self.work = work
        self.progress = progress
        self.on_result = on_result
        # It is None once any step has succeeded.
        self._failures_at_start: int | None = 0

    def next_job(self) -> Job | None:
        """Hand out the work's next job, or None if none can start now."""
        return self.work.next_job()

    def resumed(self, job: Job) -> Job:
        """Tell the user that a job's worker is gone, and return the rest of the job."""
        if self.progress.running.pop(id(job), None):
            self.progress.note(f"{job}: another worker goes on with it", self.work.counts())
        return self.work.resumed(job)

    def on_start(self, job: Job, node: str) -> None:
        """List the job as running on this node."""
        self.progress.running[id(job)] = Running(str(job), node, time.time())

    def on_step(self, job: Job, outcome: Any) -> bool:
        """Pass a step's outcome to the work, and show the progress. Return whether the job goes on."""
        self._failures_at_start = None
        line, goes_on = self.work.on_step(job, outcome)
        running = self.progress.running.pop(id(job), None)
        if running and goes_on:
            self.progress.running[id(job)] = replace(running, steps=running.steps + 1)
        if line:
            self.progress.note(line, self.work.counts(), routine=True)
            self.on_result()
        return goes_on

    def on_failure(self, job: Job, reason: str) -> None:
        """Pass a failure to the work, and show it. Give up if the first few jobs have all failed."""
        self.progress.running.pop(id(job), None)
        line, is_new = self.work.on_failure(job, reason)
        self.progress.note(line, self.work.counts())
        if self._failures_at_start is not None and is_new:
            self._failures_at_start += 1
            if self._failures_at_start == FAILURES_TO_GIVE_UP:
                raise WorkFailed(f"Stopped, as the first {FAILURES_TO_GIVE_UP} jobs all failed. The last: {reason}")

    def on_tick(self, slots: int, waiting_for: str | None) -> None:
        """Pass the executor's number of slots, and what it waits for, to the work and the progress."""
        self.work.set_slots(slots)
        self.progress.tick(slots, waiting_for)
