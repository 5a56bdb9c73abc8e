"""Results go to standard output, and all else to standard error."""

import sys

from study.text import printable


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def show(line: str) -> None:
    print(printable(line), flush=True)
