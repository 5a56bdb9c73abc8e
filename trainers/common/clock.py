"""Counts the seconds that this process spends training and encoding, apart from all overhead."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class BusyClock:
    def __init__(self) -> None:
        self.seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        before, start = self.seconds, time.perf_counter()
        try:
            yield
        finally:
            # Assigned, not added, so that nested spans count once.
            self.seconds = before + time.perf_counter() - start


busy = BusyClock()
