"""Each file format as sheets of numbered rows of text. Libraries do the parsing."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer

from study.text import quoted
from trainers.errors import BadInput

MOST_BYTES = 200_000_000
MOST_ROWS = 1_000_000
# A title or a few comments may stand above the header.
HEADER_WITHIN = 20

Line = tuple[int, list[str]]
IsHeader = Callable[[list[str]], bool]


class Sheet(NamedTuple):
    name: str
    lines: Iterable[Line]


def read_sheets(path: Path, is_header: IsHeader) -> list[Sheet]:
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise BadInput(f"Cannot tell this file's format. Save it as one of: {', '.join(READERS)}.")
    return reader(path, is_header)


def read_bytes(path: Path) -> bytes:
    if (size := path.stat().st_size) > MOST_BYTES:
        raise BadInput(f"It has {size / 1e6:,.0f} MB, and the limit is {MOST_BYTES / 1e6:.0f}. Take a sample.")
    return path.read_bytes()


def read_text(path: Path) -> str:
    # Windows-1252 is what Excel writes. Among more code pages, a short file is often misjudged.
    guess = charset_normalizer.from_bytes(read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if guess is None:
        raise BadInput("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(guess)


def _delimited(path: Path, is_header: IsHeader) -> list[Sheet]:
    text = read_text(path)
    csv.field_size_limit(MOST_BYTES)

    def header_width(delimiter: str) -> int:
        opening = text[:100_000].splitlines()[:HEADER_WITHIN]
        rows = (next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in opening)
        return next((len(cells) for cells in rows if is_header(cells)), 0)

    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    return [Sheet("", _records(text, max([usual, *",;\t|"], key=header_width)))]


def _records(text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise BadInput(
            f"Row {number + 1} has a quotation mark that is not closed where its cell ends ({error}). "
            'Put the whole cell in quotes, and double those inside it: "say ""hi"" now".'
        ) from None


def _json(path: Path, is_header: IsHeader) -> list[Sheet]:
    content = _parse_json(read_text(path), 0)
    if isinstance(content, dict):
        if is_header(list(content)):
            return [_from_columns(content)]
        lists = {key: value for key, value in content.items() if isinstance(value, list)}
        return [_from_objects(key, enumerate(value, 1)) for key, value in lists.items()]
    return [_from_objects("", enumerate(content if isinstance(content, list) else [], 1))]


def _json_lines(path: Path, is_header: IsHeader) -> list[Sheet]:
    lines = enumerate(io.StringIO(read_text(path), newline=None))
    return [_from_objects("", ((i + 1, _parse_json(line, i)) for i, line in lines if line.strip()))]


def _parse_json(text: str, lines_before: int) -> Any:
    try:
        # Numbers stay as they were typed.
        return json.loads(text.rstrip(), parse_int=str, parse_float=str, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"Line {lines_before + error.lineno} is not valid JSON at {quoted(text[error.pos :].strip(), 20)}: "
            f"{error.msg}. Remove any comment or last comma. A .json file has one list; "
            "if it has one object a line, name it .jsonl."
        ) from None


def _from_objects(name: str, numbered: Iterable[tuple[int, Any]]) -> Sheet:
    items = list(islice(numbered, MOST_ROWS + 1))
    keys = list(dict.fromkeys(key for _, item in items if isinstance(item, dict) for key in item))
    if not keys:
        return Sheet(name, [(number, [_cell(item)]) for number, item in items])
    if strays := [number for number, item in items if not isinstance(item, dict | None)]:
        raise BadInput(f'Row {strays[0]} is not an object. Write it as {{"text": "…", "label": "…"}}.')
    return Sheet(name, [(0, keys), *((n, [_cell(item.get(key)) for key in keys]) for n, item in items if item)])


def _from_columns(columns: dict[str, Any]) -> Sheet:
    # pandas writes a column as an object by row index.
    values = [list(c.values()) if isinstance(c, dict) else c if isinstance(c, list) else [c] for c in columns.values()]
    if len({len(column) for column in values}) > 1:
        raise BadInput("Its columns differ in length. Give each text one label.")
    rows = enumerate(zip(*values, strict=True), 1)
    return Sheet("", [(0, list(columns)), *((number, list(map(_cell, row))) for number, row in rows)])


def _parquet(path: Path, is_header: IsHeader) -> list[Sheet]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(read_bytes(path)))
        batch = next(file.iter_batches(MOST_ROWS + 1), None)
    except pa.ArrowException as error:
        raise BadInput(f"It is not a whole Parquet file ({error}). Save it again.") from None
    return [] if batch is None else [_from_columns(batch.to_pydict())]


def _workbook(path: Path, is_header: IsHeader) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        grids = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except CalamineError as error:
        raise BadInput(f"It is not a workbook that can be opened ({error}). Save it again as xlsx.") from None
    return [Sheet(name, [(n, list(map(_cell, row))) for n, row in enumerate(grid, 1)]) for name, grid in grids.items()]


class Nested(str):
    """A list or object where one value belongs. It is a fault only in a column that is used."""


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, list | dict):
        return Nested(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # A spreadsheet stores the label 7 as 7.0.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


READERS: dict[str, Callable[[Path, IsHeader], list[Sheet]]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".json": _json,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
}
