"""Treating a kill by Ray's memory monitor as the death of one worker."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ray.air.execution._internal.actor_manager import RayActorManager
from ray.exceptions import OutOfMemoryError, RayActorError


def death_by_monitor() -> RayActorError:
    """Return the error that Tune takes for a dead worker, with the monitor as its cause."""
    return RayActorError(error_msg="The memory monitor killed the worker, as its node was low on memory.")


@contextmanager
def surviving_memory_kills() -> Iterator[None]:
    """Let Tune go on when the monitor kills one of its workers.

    Ray reports such a kill with an error of its own. Tune stops the whole experiment on any error that it does not
    know, before a callback sees it, so the error is exchanged in the method that decides this.
    """
    on_failure = RayActorManager._actor_task_failed

    def on_failure_or_kill(manager: RayActorManager, tracked_actor_task: Any, exception: Exception) -> None:
        if type(exception) is OutOfMemoryError:
            # Ray's account lists the node's largest processes, which belongs in the study's log.
            print(exception)
            exception = death_by_monitor()
        on_failure(manager, tracked_actor_task, exception)

    RayActorManager._actor_task_failed = on_failure_or_kill
    try:
        yield
    finally:
        RayActorManager._actor_task_failed = on_failure
