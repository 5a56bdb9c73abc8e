"""A table as every format gives it: numbered lines of cells."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from study.data.readers.documents import as_json
from study.data.readers.limits import MOST_ROWS

# A title or a few comments may stand above the header.
HEADER_WITHIN = 20

Line = tuple[int, list[str]]
"""A row's number, and its cells. A header that is not a row of the file has the number 0."""


class Sheet(NamedTuple):
    name: str
    lines: Iterable[Line]
    delimiter: str = ""
    """Of a text file, in which a stray quotation mark or delimiter moves cells."""


class Nested(str):
    """A list or object where one value belongs. It is a fault only in a column that is used."""


def filled(cells: list[str]) -> list[int]:
    return [place for place, cell in enumerate(cells) if cell.strip()]


def opening_of(lines: Iterator[Line], size: int) -> list[Line]:
    """The first so many lines that are not empty, with the empty ones among them."""
    opening: list[Line] = []
    for line in lines:
        opening.append(line)
        if not (size := size - bool(filled(line[1]))):
            break
    return opening


def trimmed(lines: Iterable[Line]) -> Iterator[Line]:
    """Empty rows within a table keep the answers in line with it. Those after it are only a spreadsheet's."""
    empty: list[int] = []
    for number, cells in lines:
        if any(map(str.strip, cells)):
            yield from ((each, []) for each in empty)
            yield number, cells
            empty.clear()
        elif len(empty) <= MOST_ROWS:
            empty.append(number)


def cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, list | dict):
        return Nested(as_json(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # A spreadsheet stores the label 7 as 7.0.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
