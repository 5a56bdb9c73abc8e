"""The jobs that are out as Tune's trials, those that wait to start again, and the workers that wait for one."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from cluster.capacity import Capacity
from cluster.jobs import Job, JobSource

# A job whose worker dies is started again this many times. One that raises is not.
RESTARTS = 2
# On a joined cluster, others may want an idle worker's share, and an autoscaler its node.
_SECONDS_IDLE = 60


class Attempt(NamedTuple):
    job: Job
    gpus: float
    restarts: int = 0
    is_enlarged: bool = False
    """Whether it has run out of memory at a smaller share."""
    stage: Literal["waiting", "inheriting", "begun"] = "waiting"
    """Before it has begun, it waits for a new worker, or takes over an idle one."""


class _Idle(NamedTuple):
    gpus: float
    since: float
    release: Callable[[], object]
    """Ends its trial. Tune then gives the worker to the next trial, if there is one, and otherwise stops it."""


class ActiveJobs:
    """By Tune's trial id.

    A restart is a new trial: Tune's own `max_failures` gives up at once if a worker dies between two jobs.
    """

    def __init__(self, source: JobSource, capacity: Capacity, most_at_once: int | None) -> None:
        self.source, self.capacity, self.most_at_once = source, capacity, most_at_once
        self.out: dict[str, Attempt] = {}
        self.heir: str | None = None
        """The trial that a worker has just been released for. Tune holds only one such worker at a time."""
        self._again: deque[Attempt] = deque()
        self._idle: dict[str, _Idle] = {}

    @property
    def slots(self) -> int:
        return min(self.capacity.slots, self.most_at_once or self.capacity.slots)

    def start(self, trial_id: str) -> Attempt | None:
        """None if nothing can start now."""
        most = min(self.capacity.wanted, self.most_at_once or self.capacity.wanted)
        # Small jobs would take every gap that a larger one waits for.
        if len(self.out) >= most or self.heir or any(attempt.is_enlarged for attempt in self._waiting):
            return None
        if self._again:
            attempt = self._again.popleft()
        elif job := self.source.next_job():
            attempt = Attempt(job, self.capacity.resources.gpus or 0.0)
        else:
            return None
        if alike := [key for key, idle in self._idle.items() if idle.gpus == attempt.gpus]:
            self._idle.pop(alike[-1]).release()
            self.heir, attempt = trial_id, attempt._replace(stage="inheriting")
        self.out[trial_id] = attempt
        return attempt

    def on_start(self, trial_id: str) -> None:
        self.out[trial_id] = self.out[trial_id]._replace(stage="begun")

    @property
    def _waiting(self) -> list[Attempt]:
        return [attempt for attempt in self.out.values() if attempt.stage == "waiting"]

    def on_end(self, trial_id: str, release: Callable[[], object]) -> None:
        attempt = self.out.pop(trial_id)
        if attempt.is_enlarged:
            self.capacity.on_needing_more(attempt.gpus)
        self._idle[trial_id] = _Idle(attempt.gpus, time.monotonic(), release)

    def release_idle(self, all_of_them: bool = False) -> None:
        """Those that are in the way, or of no more use."""
        usual = self.capacity.resources.gpus or 0
        held = [attempt.gpus for attempt in self.out.values()] + [idle.gpus for idle in self._idle.values()]
        # On a private Ray with room, a waiting trial's own worker is already starting.
        has_room = self.capacity.private and len(held) <= self.capacity.slots and {*held} == {usual}
        for key, idle in list(self._idle.items()):
            has_waited = not self.capacity.private and time.monotonic() - idle.since > _SECONDS_IDLE
            if all_of_them or has_waited or idle.gpus != usual or (self._waiting and not has_room):
                self._idle.pop(key).release()

    def take_back(self, trial_id: str) -> Attempt | None:
        """Of a worker that has died. None if it was idle."""
        self._idle.pop(trial_id, None)
        return self.out.pop(trial_id, None)

    def start_again(self, attempt: Attempt) -> None:
        self._again.append(attempt._replace(stage="waiting"))

    def __reduce__(self) -> tuple[Any, ...]:
        # Tune pickles its searcher and callbacks for a restore that we never make.
        return dict, ()
