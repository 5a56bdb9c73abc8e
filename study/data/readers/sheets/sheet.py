from collections.abc import Iterable
from typing import Any, NamedTuple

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


def cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, list | dict):
        return Nested(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # A spreadsheet stores the label 7 as 7.0.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
