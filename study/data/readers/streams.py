"""Reading the texts to predict one by one, from a file of any size."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from study.data.readers import table
from study.data.readers.columns import Columns
from study.data.readers.reading import is_a_list_of_lines
from study.data.readers.row_checks import cleaned
from study.data.readers.source import Source, naming
from trainers.errors import BadInput

_TEXT_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson")
_TABLES = (".parquet", *_TEXT_TABLES, *(f"{suffix}.gz" for suffix in _TEXT_TABLES))

Record = tuple[str, dict[str, str] | None]
"""A record is a text with the other cells of its row, or with None if those are not read."""


def can_be_streamed(path: Path) -> bool:
    """Tell whether this file can be read row by row, and more than once."""
    return path.is_file() and (is_a_list_of_lines(path) or path.name.lower().endswith(_TABLES))


class TextStream:
    """These are the records of one file. Each loop over them reads the file again, and holds only a few rows."""

    def __init__(self, path: Path, columns: Columns, with_other_cells: bool) -> None:
        self._path = path
        self._columns = columns
        self._with_other_cells = with_other_cells
        self.warnings: list[str] = []
        """The last whole loop has noticed these."""

    def __iter__(self) -> Iterator[Record]:
        others: list[dict[str, str]] | None = [] if self._with_other_cells else None
        source = Source(self._path, self._columns, ("text",), others=others, is_streamed=True)
        with naming(self._path):
            try:
                yield from _records(source)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise BadInput(f"It is damaged, or is not a whole archive ({error}). Pack it again.") from None
        # A reader that goes through the file twice notices a thing twice.
        self.warnings = [f"{self._path}: {warning}" for warning in dict.fromkeys(source.warnings)]


def _records(source: Source) -> Iterator[Record]:
    """Yield each line of a list, or each row of a table."""
    if is_a_list_of_lines(source.path):
        for line in source.lines():
            yield line.removesuffix("\n"), None
        return
    for row in table.stream(source):
        other_cells = source.others.pop() if source.others else None
        yield cleaned(source, row, row.number).text, other_cells
    source.warnings += source.ledger.unread(source.path, [], set())
