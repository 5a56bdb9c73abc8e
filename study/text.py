"""Telling the user things, in lines that a terminal shows and does not obey."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

LOGGER = logging.getLogger("study")
_WARNING = "Warning: "

# Control characters, line separators, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return the text as one line, with every character escaped that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    """Log a note. A command shows it on standard error, and a program sees it at the level INFO."""
    LOGGER.info("%s", printable(message))


def warn(message: str) -> None:
    """Log a warning. Unless a program sets logging up, it is a plain line on standard error."""
    LOGGER.warning("%s%s", _WARNING, printable(message))


@dataclass
class Remarks:
    """These are the things that an operation has to tell the user. A model's card repeats them."""

    notes: list[str] = field(default_factory=list)
    """These say what was done."""
    warnings: list[str] = field(default_factory=list)
    """These say what the user may not expect."""

    def lines(self) -> list[str]:
        """Return the notes and then the warnings, as a command shows them."""
        return self.notes + [_WARNING + warning for warning in self.warnings]

    def log(self) -> None:
        """Log the notes and then the warnings."""
        for note in self.notes:
            say(note)
        for warning in self.warnings:
            warn(warning)


def quoted(text: str, most: int = 60) -> str:
    """Put a text in quotation marks, cut to at most so many characters."""
    return f"'{text if len(text) <= most else text[: most - 1] + '…'}'"


def first_few(items: Sequence[object], most: int = 5, total: int | None = None) -> str:
    """List the first items, and say how many more there are. Give `total` if `items` has only the first of them."""
    total = len(items) if total is None else total
    shown = ", ".join(map(str, items[:most]))
    return shown if total <= most else f"{shown} and {total - most:,} more"


def count(number: int, noun: str) -> str:
    """Write a number with its noun, as in "1 row" and "2 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """Write a length of time roughly, in seconds, minutes or hours."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
