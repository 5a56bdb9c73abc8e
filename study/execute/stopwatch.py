"""Timing a job on its worker."""

import socket
import time
from typing import Any

from trainers.common.clock import busy


class Stopwatch:
    """It tells where a job runs, and for how long it has run so far."""

    def __init__(self, earlier: dict[str, Any] | None = None) -> None:
        """Start from zero, or go on from the `earlier` columns of another worker."""
        earlier = earlier or {}
        self.start = time.perf_counter() - earlier.get("seconds", 0)
        self.busy_before = busy.seconds - earlier.get("busy_seconds", 0)

    def columns(self) -> dict[str, Any]:
        """Return the seconds so far, those of them spent computing, and the node's name, as columns of a row."""
        return {
            "seconds": time.perf_counter() - self.start,
            "busy_seconds": busy.seconds - self.busy_before,
            "node": socket.gethostname(),
        }
