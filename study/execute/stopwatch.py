import socket
import time
from typing import Any

from trainers.common.clock import busy


class Stopwatch:
    """Where a job runs, and for how long so far."""

    def __init__(self, earlier: dict[str, Any] | None = None) -> None:
        """It goes on from the `earlier` columns of another worker."""
        seconds, busy_seconds = ((earlier or {}).get(name, 0) for name in ("seconds", "busy_seconds"))
        self.start, self.busy_before = time.perf_counter() - seconds, busy.seconds - busy_seconds

    def columns(self) -> dict[str, Any]:
        return {
            "seconds": time.perf_counter() - self.start,
            "busy_seconds": busy.seconds - self.busy_before,
            "node": socket.gethostname(),
        }
