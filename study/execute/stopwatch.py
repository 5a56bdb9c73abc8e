import socket
import time
from typing import Any

from trainers.common.clock import busy


class Stopwatch:
    """Where a job runs, and for how long so far."""

    def __init__(self) -> None:
        self.start, self.busy_before = time.perf_counter(), busy.seconds

    def columns(self) -> dict[str, Any]:
        return {
            "seconds": time.perf_counter() - self.start,
            "busy_seconds": busy.seconds - self.busy_before,
            "node": socket.gethostname(),
        }
