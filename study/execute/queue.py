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
    line: str | None
    """For the user, if something has ended."""
    goes_on: bool


class Failure(NamedTuple):
    line: str
    is_new: bool = True
    """A job that has failed before says nothing of the others."""


class Work(Protocol):
    def set_slots(self, slots: int) -> None:
        """How many jobs can run at a time."""

    @property
    def has_work(self) -> bool: ...

    def next_job(self) -> Job | None: ...

    def resumed(self, job: Any) -> Job: ...

    def on_step(self, job: Any, outcome: Any) -> Step: ...

    def on_failure(self, job: Any, reason: str) -> Failure: ...

    def counts(self) -> Counts: ...


class JobQueue:
    def __init__(self, work: Work, progress: Progress, on_result: Callable[[], object]) -> None:
        self.work, self.progress, self.on_result = work, progress, on_result
        self._streak: int | None = 0

    def next_job(self) -> Job | None:
        return self.work.next_job()

    def resumed(self, job: Job) -> Job:
        if self.progress.running.pop(id(job), None):
            self.progress.note(f"{job}: another worker goes on with it", self.work.counts())
        return self.work.resumed(job)

    def on_start(self, job: Job, node: str) -> None:
        self.progress.running[id(job)] = Running(str(job), node, time.time())

    def on_step(self, job: Job, outcome: Any) -> bool:
        self._streak = None
        line, goes_on = self.work.on_step(job, outcome)
        if (running := self.progress.running.pop(id(job), None)) and goes_on:
            self.progress.running[id(job)] = replace(running, steps=running.steps + 1)
        if line:
            self.progress.note(line, self.work.counts(), routine=True)
            self.on_result()
        return goes_on

    def on_failure(self, job: Job, reason: str) -> None:
        self.progress.running.pop(id(job), None)
        line, is_new = self.work.on_failure(job, reason)
        self.progress.note(line, self.work.counts())
        if self._streak is not None and is_new:
            self._streak += 1
            if self._streak == FAILURES_TO_GIVE_UP:
                raise WorkFailed(f"Stopped, as the first {self._streak} jobs all failed. The last: {reason}")

    def on_tick(self, slots: int, waiting_for: str | None) -> None:
        self.work.set_slots(slots)
        self.progress.tick(slots, waiting_for)
