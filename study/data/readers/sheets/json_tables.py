"""JSON and JSON Lines that hold a table: objects, lists of cells, or columns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from study.data.readers.documents import as_json, parse_json
from study.data.readers.limits import MOST_ROWS
from study.data.readers.sheet import Sheet, cell
from study.data.readers.sheets.torn_log import whole_lines
from study.data.readers.source import Source
from study.text import quoted
from trainers.errors import BadInput

_KEYS_SHOWN = 20


def of_document(source: Source) -> list[Sheet]:
    """Return the sheets of a JSON file: a list of rows, an object of columns, or an object with several lists."""
    content = source.json_object
    if not content:
        rows = source.json if isinstance(source.json, list) else []
        return [_of_items(source, "", enumerate(rows, 1))]
    if source.is_header(list(content)):
        columns = {key: content[key] for key in source.needed(list(content))}
        # A single value beside columns says something of the whole file.
        several = {key: column for key, column in columns.items() if isinstance(column, list | dict)}
        return [_of_columns(several if source.is_header(list(several)) else columns)]
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    if lists and not any(isinstance(item, list | dict) for items in lists.values() for item in items):
        return [Sheet("", [(0, list(lists))])]
    return [_of_items(source, key, enumerate(items, 1)) for key, items in lists.items()]


def of_lines(source: Source) -> list[Sheet]:
    """Return a JSON Lines file as one sheet."""
    if re.match(r"\s*\[\s*\{", source.opening):
        raise BadInput("It has one list of objects, and not an object on each line. Name it .json.")
    return [_of_items(source, "", _ParsedLines(source))]


@dataclass(frozen=True)
class _ParsedLines:
    """These are a file's numbered JSON values. Each loop over them reads the file again."""

    source: Source

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        for lines_before, line in whole_lines(self.source):
            if line.strip():
                yield lines_before + 1, parse_json(line, lines_before)


def _of_items(source: Source, name: str, numbered: Iterable[tuple[int, Any]]) -> Sheet:
    """Make a sheet of numbered items, which are objects, lists of cells or single values. Keys become its header."""
    items = numbered if source.is_streamed else list(islice(numbered, MOST_ROWS + 1))
    keys, first_stray = _keys_and_first_stray(items)
    if not keys:
        return Sheet(name, ((number, list(map(cell, _as_list(item)))) for number, item in items))
    if first_stray:
        raise BadInput(f'Row {first_stray} is not an object. Write it as {{"text": "…", "label": "…"}}.')
    if not source.is_header(keys):
        return Sheet(name, [(0, keys[:_KEYS_SHOWN])])
    keys = source.needed(keys)
    return Sheet(name, chain([(0, keys)], ((number, _cells(source, item or {}, keys)) for number, item in items)))


def _keys_and_first_stray(items: Iterable[tuple[int, Any]]) -> tuple[list[str], int | None]:
    """Return the keys of all objects in their order, and the number of the first item that is no object or null."""
    keys: dict[str, None] = {}
    first_stray = None
    for number, item in items:
        if isinstance(item, dict):
            keys |= dict.fromkeys(item)
        elif item is not None and first_stray is None:
            first_stray = number
    return list(keys), first_stray


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _cells(source: Source, item: dict[str, Any], keys: list[str]) -> list[str]:
    """Return an object's values under these keys as cells. Refuse a labelled table's object that has none of them."""
    values = [item.get(key) for key in keys]
    if source.others is not None:
        return [as_json(value) if isinstance(value, bool) else cell(value) for value in values]
    if "label" in source.roles and any(item.values()) and not item.keys() & keys:
        raise BadInput(
            f"It has an object with neither a text nor a label: {quoted(as_json(item))}. Correct or remove it."
        )
    return list(map(cell, values))


def _of_columns(columns: dict[str, Any]) -> Sheet:
    """Make a sheet of an object that has a list, or an object by row, for each column."""
    # pandas writes a column as an object by row index.
    index = dict.fromkeys(key for column in columns.values() if isinstance(column, dict) for key in column)
    values = [
        list(map(column.get, index)) if isinstance(column, dict) else _as_list(column) for column in columns.values()
    ]
    if len({len(column) for column in values}) > 1:
        raise BadInput("Its columns differ in length. Give each text one label.")
    rows = enumerate(zip(*values, strict=True), 1)
    return Sheet("", [(0, list(columns)), *((number, list(map(cell, row))) for number, row in rows)])
