"""JSON and JSON Lines that hold a table: objects, lists of cells, or columns."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

from study.data.readers.limits import MOST_ROWS
from study.data.readers.sheets.sheet import Sheet, cell
from study.data.readers.sheets.torn_log import whole_lines
from study.data.readers.source import Source, parse_json
from trainers.errors import BadInput

_KEYS_SHOWN = 20


def of_document(source: Source) -> list[Sheet]:
    if not (content := source.json_object):
        return [_of_items(source, "", enumerate(source.json if isinstance(source.json, list) else [], 1))]
    if source.is_header(list(content)):
        return [_of_columns({key: content[key] for key in source.needed(list(content))})]
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    if lists and not any(isinstance(item, list | dict) for items in lists.values() for item in items):
        return [Sheet("", [(0, list(lists))])]
    return [_of_items(source, key, enumerate(items, 1)) for key, items in lists.items()]


def of_lines(source: Source) -> list[Sheet]:
    lines = whole_lines(source)
    return [_of_items(source, "", ((i + 1, parse_json(line, i)) for i, line in lines if line.strip()))]


def _of_items(source: Source, name: str, numbered: Iterable[tuple[int, Any]]) -> Sheet:
    items = list(islice(numbered, MOST_ROWS + 1))
    keys = list(dict.fromkeys(key for _, item in items if isinstance(item, dict) for key in item))
    if not keys:
        return Sheet(name, ((n, list(map(cell, item if isinstance(item, list) else [item]))) for n, item in items))
    if strays := [number for number, item in items if not isinstance(item, dict | None)]:
        raise BadInput(f'Row {strays[0]} is not an object. Write it as {{"text": "…", "label": "…"}}.')
    if not source.is_header(keys):
        return Sheet(name, [(0, keys[:_KEYS_SHOWN])])
    keys = source.needed(keys)
    return Sheet(name, chain([(0, keys)], ((n, [cell(item.get(key)) for key in keys]) for n, item in items if item)))


def _of_columns(columns: dict[str, Any]) -> Sheet:
    # pandas writes a column as an object by row index.
    values = [list(c.values()) if isinstance(c, dict) else c if isinstance(c, list) else [c] for c in columns.values()]
    if len({len(column) for column in values}) > 1:
        raise BadInput("Its columns differ in length. Give each text one label.")
    rows = enumerate(zip(*values, strict=True), 1)
    return Sheet("", [(0, list(columns)), *((number, list(map(cell, row))) for number, row in rows)])
