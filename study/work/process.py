"""The driver's own process while work runs: where its output goes, and how signals stop it."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TextIO

from trainers.files import writing

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def chatter_to(log: Path) -> Iterator[TextIO]:
    """Send all output to the log, that of C++ and child processes too. Gives the real standard error."""
    with writing(log):
        file = log.open("a", buffering=1, encoding="utf-8", errors="replace")
    with ExitStack() as stack:
        stack.callback(_close_quietly, file)
        # In a notebook, sys.stderr is not the file descriptor.
        terminal = sys.stderr
        if _is_descriptor_2(terminal):
            terminal = stack.enter_context(os.fdopen(os.dup(2), "w", 1, terminal.encoding, "backslashreplace"))
        for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
            stream.flush()
            saved = os.dup(descriptor)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, descriptor)
            stack.callback(stream.flush)
            os.dup2(file.fileno(), descriptor)
        # Libraries first imported in here would keep logging to the file after it is closed.
        stack.callback(_point_loggers, file, sys.stderr)
        stack.enter_context(redirect_stdout(file))
        stack.enter_context(redirect_stderr(file))

        yield terminal


def _is_descriptor_2(stream: TextIO) -> bool:
    return stream is sys.__stderr__


def _close_quietly(file: TextIO) -> None:
    # A full disk has already been reported, by the write that matters.
    with suppress(OSError):
        file.close()


def _point_loggers(old: TextIO, new: TextIO) -> None:
    for logger in (logging.root, *logging.root.manager.loggerDict.values()):
        for handler in getattr(logger, "handlers", ()):
            if vars(handler).get("stream") is old:
                handler.stream = new


class StopSignals:
    """Ctrl-C and SIGTERM set a flag, and the work stops where it next looks: never in the middle of a write."""

    def __init__(self) -> None:
        self.received = False
        self._before = {number: signal.getsignal(number) for number in _SIGNALS}

    def __enter__(self) -> "StopSignals":
        self.listen()
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if threading.current_thread() is threading.main_thread():
            for number, handler in self._before.items():
                signal.signal(number, handler)
        # While Ray starts, its own handler turns SIGTERM into SystemExit. And what fails after a signal
        # has reached Ray's processes too is a consequence, not a cause.
        if kind is SystemExit or (self.received and kind is not None):
            raise KeyboardInterrupt

    def listen(self) -> None:
        """Call again after Ray has started, as it installs a handler of its own."""
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                signal.signal(number, self._receive)

    def check(self) -> None:
        if self.received:
            raise KeyboardInterrupt

    def _receive(self, *_: object) -> None:
        self.received = True
