"""Showing users' text in a terminal."""

import logging
import re
from collections.abc import Sequence

WARNING = "Warning: "

# Control characters, line separators, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that a terminal shows, and does not obey."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def warn(message: str) -> None:
    """Unless a program sets logging up, this is a plain line on standard error."""
    logging.getLogger("study").warning("%s%s", WARNING, printable(message))


def quoted(text: str, most: int = 60) -> str:
    return f"'{text if len(text) <= most else text[: most - 1] + '…'}'"


def first_few(items: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
