"""Keeping the libraries' output off the terminal while work runs."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TextIO

from trainers.common.files import writing


@contextmanager
def output_redirected(log: Path) -> Iterator[TextIO]:
    """Send all output to the log, that of C++ and child processes too. Yield the real standard error."""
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
        stack.callback(_repoint_loggers, file, sys.stderr)
        stack.enter_context(redirect_stdout(file))
        stack.enter_context(redirect_stderr(file))

        yield terminal


def _is_descriptor_2(stream: TextIO) -> bool:
    """Say whether this stream is the process's real standard error."""
    return stream is sys.__stderr__


def _close_quietly(file: TextIO) -> None:
    """Close the file, and ignore an error in doing so."""
    # A full disk has already been reported, by the write that matters.
    with suppress(OSError):
        file.close()


def _repoint_loggers(old: TextIO, new: TextIO) -> None:
    """Make every logging handler that writes to the old stream write to the new one."""
    for logger in (logging.root, *logging.root.manager.loggerDict.values()):
        for handler in getattr(logger, "handlers", ()):
            if vars(handler).get("stream") is old:
                handler.stream = new
