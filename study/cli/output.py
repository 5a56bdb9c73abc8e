"""Results go to standard output, and all else to standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from study.text import LOGGER, printable


def show(line: str) -> None:
    """Print one line of a result."""
    print(printable(line), flush=True)


@contextmanager
def showing_notes() -> Iterator[None]:
    """Show the notes and warnings that operations log, on standard error."""
    handler = logging.StreamHandler(sys.stderr)
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    # Some libraries give the root logger a handler, which would repeat each line.
    LOGGER.propagate = False
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(logging.NOTSET)
        LOGGER.propagate = True
