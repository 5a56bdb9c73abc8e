"""A table as every format gives it: numbered lines of cells."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from study.data.readers.documents import as_json
from study.data.readers.limits import MOST_ROWS

# A title or a few comments may stand above the header.
HEADER_WITHIN = 20

Line = tuple[int, list[str]]
"""A line is a row's number and its cells. A header that is not a row of the file has the number 0."""


class Sheet(NamedTuple):
    name: str
    lines: Iterable[Line]
    delimiter: str = ""
    """Only a text file has one. There, a stray quotation mark or delimiter moves cells."""


class Nested(str):
    """This is a list or an object where one value belongs. It is a fault only in a column that is used."""


def filled(cells: list[str]) -> list[int]:
    """Return the indices of the cells that are not blank."""
    return [place for place, cell in enumerate(cells) if cell.strip()]


def opening_of(lines: Iterator[Line], size: int) -> list[Line]:
    """Take lines from the iterator until `size` of them are not empty. Return them, with the empty ones among them."""
    opening: list[Line] = []
    for line in lines:
        opening.append(line)
        if filled(line[1]):
            size -= 1
        if size == 0:
            break
    return opening


def trimmed(lines: Iterable[Line]) -> Iterator[Line]:
    """Yield the lines without the empty ones at the end, which are only a spreadsheet's.

    Empty lines within a table stay, to keep the answers in line with it.
    """
    empty: list[int] = []
    for number, cells in lines:
        if any(map(str.strip, cells)):
            yield from ((empty_number, []) for empty_number in empty)
            yield number, cells
            empty.clear()
        elif len(empty) <= MOST_ROWS:
            empty.append(number)


def cell(value: Any) -> str:
    """Turn any value of a table into the text of a cell. None and NaN become empty."""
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
