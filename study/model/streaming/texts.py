"""The texts to answer, in batches, from a file or from standard input."""

import codecs
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from study.data.readers.columns import Columns
from study.data.readers.limits import TooLarge
from study.data.readers.reading import read_texts
from study.data.readers.streams import Record, TextStream, can_be_streamed
from study.model.streaming.answers import Kept
from study.text import warn
from trainers.errors import BadInput

_BATCH = 512
_NO_COLUMNS = "--keep-columns needs a table with a header as --input. Leave it out for this input."


class Input(NamedTuple):
    """This is what there is to answer."""

    batches: Iterable[tuple[list[str], list[Kept]]]
    """Each batch has texts, and the kept cells of their rows."""
    kept_names: list[str] | None = None
    """These are the kept columns of all rows, or None if no row keeps any."""


def given_texts(texts: list[str]) -> Input:
    """Return texts that are at hand as one batch."""
    return Input([_without_cells(texts)])


def read_input(path: Path | None, columns: Columns, keep_columns: bool) -> Input:
    """Return the texts of a file, or else of standard input.

    A file is first read to its end, so that a fault in its last row is refused before hours of work.
    """
    if path is None or str(path) == "-":
        if keep_columns:
            raise BadInput(_NO_COLUMNS)
        return Input(map(_without_cells, _arriving_lines(columns.encoding)))
    if not can_be_streamed(path):
        records = _read_whole(path, columns, keep_columns)
        return Input(_in_batches(records), _kept_names(records, keep_columns))
    stream = TextStream(path, columns, keep_columns)
    kept_names = _kept_names(stream, keep_columns)
    for warning in stream.warnings:
        warn(warning)
    return Input(_in_batches(stream), kept_names)


def _read_whole(path: Path, columns: Columns, keep_columns: bool) -> list[Record]:
    """Read a file that must be in memory as a whole, such as a workbook or a bot's export."""
    others: list[Kept] = []
    try:
        texts = read_texts(path, columns, others if keep_columns else None)
    except TooLarge as error:
        raise BadInput(f"{error} Or give CSV, JSON Lines or Parquet, which may have any size.") from None
    return list(zip_longest(texts, others))


def _kept_names(records: Iterable[Record], keep_columns: bool) -> list[str] | None:
    """Go through all records, and return their other columns. The tables of a workbook may differ in theirs."""
    names: dict[str, None] = {}
    has_rows = False
    for _, cells in records:
        if keep_columns and cells is None:
            raise BadInput(_NO_COLUMNS)
        names |= dict.fromkeys(cells or ())
        has_rows = True
    return list(names) if keep_columns and has_rows else None


def _in_batches(records: Iterable[Record]) -> Iterator[tuple[list[str], list[Kept]]]:
    remaining = iter(records)
    while batch := list(islice(remaining, _BATCH)):
        yield [text for text, _ in batch], [cells or {} for _, cells in batch]


def _without_cells(texts: list[str]) -> tuple[list[str], list[Kept]]:
    return texts, [{} for _ in texts]


def _arriving_lines(encoding: str | None) -> Iterator[list[str]]:
    """Yield the whole lines that standard input has at each moment: many from a pipe, and one from a keyboard."""
    decoder = codecs.getincrementaldecoder(encoding or "utf-8-sig")(errors="replace")
    rest = ""
    while block := os.read(sys.stdin.fileno(), 1 << 16):
        *lines, rest = (rest + decoder.decode(block)).split("\n")
        yield [line.removesuffix("\r") for line in lines]
    rest += decoder.decode(b"", final=True)
    if rest:
        yield [rest]
