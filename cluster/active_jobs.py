"""The jobs that are out as Tune's trials, those that wait to start again, and the workers that wait for one."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from cluster.capacity import Capacity
from cluster.jobs import Job, JobSource
from cluster.node_losses import RollCall
from cluster.versions import FIX_FOR_IMPORTS
from trainers.errors import MachineFault

# A job whose worker dies is started again this many times. One that raises is not.
RESTARTS = 2
# Losing a node is not the job's fault, unless the job itself brings down one after another.
_MOST_LOST_NODES = 30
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
    node_ids: tuple[str, ...] = ()
    lost_nodes: int = 0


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
        self._roll_call = RollCall[tuple[Attempt, str]]()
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

    def on_start(self, trial_id: str, node_ids: tuple[str, ...]) -> None:
        self.out[trial_id] = self.out[trial_id]._replace(stage="begun", node_ids=node_ids)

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
        self._again.append(attempt._replace(job=self.source.resumed(attempt.job), stage="waiting"))

    def on_death(self, attempt: Attempt, last_words: str) -> None:
        if attempt.stage == "waiting" and "ModuleNotFoundError" in last_words:
            # No other job would start there either.
            raise MachineFault(f"A worker could not start: {last_words[:200]}. {FIX_FOR_IMPORTS}")
        if attempt.stage == "inheriting":
            # The worker had died while it was idle.
            self.start_again(attempt)
        elif attempt.stage == "begun" and not self.capacity.private:
            self._roll_call.ask(attempt.node_ids, (attempt, last_words))
        else:
            # On a joined cluster, a worker that dies as it starts has most likely lost its node.
            self._after_death(attempt, last_words, has_node=self.capacity.private)

    def settle_deaths(self) -> None:
        for (attempt, last_words), has_node in self._roll_call.answers():
            self._after_death(attempt, last_words, has_node)

    def _after_death(self, attempt: Attempt, last_words: str, has_node: bool) -> None:
        attempt = attempt._replace(restarts=attempt.restarts + has_node, lost_nodes=attempt.lost_nodes + (not has_node))
        if attempt.restarts > RESTARTS:
            cause = f"Its worker was killed or died {attempt.restarts} times, most often for want of memory."
        elif attempt.lost_nodes > _MOST_LOST_NODES:
            cause = f"Its node went down, or its worker could not start, {attempt.lost_nodes} times."
        else:
            return self.start_again(attempt)
        self.source.on_failure(attempt.job, f"{cause} Ray says: {last_words[:200]}")

    @property
    def has_jobs(self) -> bool:
        return bool(self.out or self._again or self._roll_call.open)

    def __reduce__(self) -> tuple[Any, ...]:
        # Tune pickles its searcher and callbacks for a restore that we never make.
        return dict, ()
