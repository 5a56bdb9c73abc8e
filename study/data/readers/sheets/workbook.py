"""Excel's xlsx."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from typing import Any

from study.data.readers.archives import opened_zip, readable
from study.data.readers.limits import refuse_beyond_the_limit
from study.data.readers.sheet import Line, Sheet, cell, trimmed
from study.data.readers.source import Source
from trainers.errors import BadInput

# The library holds a sheet as a full grid, at 32 bytes a cell.
_MOST_CELLS = 12_000_000
_FILLED_CELL = re.compile(rb"<(?:\w+:)?c\s([^<>]*)(?<!/)>\s*(?:<(?:\w+:)?v>(\d{1,9})<)?")
_PLACE = re.compile(rb"""\br=["']([A-Z]{1,7})(\d{1,10})""")


def sheets(source: Source) -> list[Sheet]:
    """Return all sheets of an xlsx workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    content = source.bytes()
    with readable("workbook", "Save it again as xlsx", CalamineError):
        _refuse_a_huge_grid(opened_zip(content))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return [Sheet(name, trimmed(_lines(book.get_sheet_by_name(name)))) for name in book.sheet_names]


def _lines(sheet: Any) -> Iterator[Line]:
    """Yield each row's number and cells. A cell that is merged downward counts in each of its rows."""
    if sheet.start is None:
        return
    left = sheet.start[1]
    # The last row of each merged range, by its first cell.
    merged = {first: last[0] for first, last in sheet.merged_cell_ranges or ()}
    # The last row and the text of the latest merged cell in each column.
    carried: dict[int, tuple[int, str]] = {}
    for row, values in enumerate(sheet.iter_rows()):
        cells = [cell(value) for value in values] if values.count("") < len(values) else []
        if merged:
            for column, text in enumerate(cells, left):
                if (row, column) in merged:
                    carried[column] = merged[row, column], text
                elif not text and column in carried:
                    last_row, merged_text = carried[column]
                    if row <= last_row:
                        cells[column - left] = merged_text
        yield row + 1, cells


def _refuse_a_huge_grid(archive: zipfile.ZipFile) -> None:
    """Refuse a workbook whose grids or texts would take too much memory, judging by its XML before it is opened."""
    parts = {name.lower(): name for name in archive.namelist()}
    shared = archive.read(parts["xl/sharedstrings.xml"]) if "xl/sharedstrings.xml" in parts else b""
    shared_lengths = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si\b", shared)[1:])))
    size = 0
    cells = 0
    for name in (name for lower, name in parts.items() if lower.endswith(".xml")):
        lowest = rightmost = (0, b"")
        for filled_cell in _FILLED_CELL.finditer(archive.read(name)):
            attributes, value = filled_cell.groups()
            if value and b't="s"' in attributes:
                size += shared_lengths.get(int(value), 0)
            if place := _PLACE.search(attributes):
                column = reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, place[1], 0)
                lowest = max(lowest, (int(place[2]), place[1] + place[2]))
                rightmost = max(rightmost, (column, place[1] + place[2]))
        cells += lowest[0] * rightmost[0]
        if cells > _MOST_CELLS:
            far = " and ".join(sorted({lowest[1].decode(), rightmost[1].decode()}))
            raise BadInput(f"A sheet reaches as far as {far}. Clear any stray cell there, or save the table as CSV.")
    refuse_beyond_the_limit(size, "Its texts unpack to")
