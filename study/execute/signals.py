"""How Ctrl-C and SIGTERM stop the driver."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StopSignals:
    """Ctrl-C and SIGTERM set a flag, and the work stops where it next looks: never in the middle of a write."""

    def __init__(self) -> None:
        self.received = False
        self._raises_at_once = False
        self._earlier_handlers = {number: signal.getsignal(number) for number in _SIGNALS}

    def __enter__(self) -> "StopSignals":
        self.listen()
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if threading.current_thread() is threading.main_thread():
            for number, handler in self._earlier_handlers.items():
                signal.signal(number, handler)
        # While Ray starts, its own handler turns SIGTERM into SystemExit. And what fails after a signal
        # has reached Ray's processes too is a consequence, not a cause.
        if kind is SystemExit or (self.received and kind is not None):
            raise KeyboardInterrupt

    def listen(self) -> None:
        """Install the signal handlers. Call this again after Ray has started, as it installs its own."""
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                signal.signal(number, self._receive)

    def check(self) -> None:
        """Raise `KeyboardInterrupt` if a signal has come."""
        if self.received:
            raise KeyboardInterrupt

    @contextmanager
    def raising(self) -> Iterator[None]:
        """Let a signal raise at once inside this block. It is for long work that writes nothing to the study."""
        self._raises_at_once = True
        try:
            self.check()
            yield
        finally:
            self._raises_at_once = False

    def _receive(self, *_: object) -> None:
        """Note that a signal has come, and raise now if inside `raising`."""
        self.received = True
        if self._raises_at_once:
            raise KeyboardInterrupt
