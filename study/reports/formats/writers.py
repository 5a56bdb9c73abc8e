"""Finished tables as the text of a file."""

import base64
import csv
import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from rich.console import Console

from study import escaping
from study.reports.formats.latex import as_latex
from study.reports.formats.panels import column_widths, label_widths, panels
from study.reports.formats.terminal import print_tables
from study.reports.provenance import Provenance
from study.reports.table import Cell, Table

CSV_COLUMNS = (
    *("kind", "dataset", "known_ratio", "labeled_ratio", "method", "recipe", "model", "score"),
    *("mean", "std", "seeds", "seeds_asked", "reference", "low", "high", "p", "p_holm", "significant"),
    *("shots", "intent", "label", "tuned_on"),
    *("search_std", "search_seeds", "search_seed", "sampler", "pruner"),
)
# Only the tables `budget` and `appendix` have these.
_FURTHER_CSV_COLUMNS = ("trials", "core_seconds", "estimator", "setting", "range", "value")
# These are in characters, as page.html sets them in a window of 1,400 pixels.
_PAGE_WIDTH = 168
_LABEL_WIDTH = 27
_PADDING = 2


def as_text(tables: list[Table]) -> str:
    """Return the tables as a terminal of 80 columns would show them."""
    file = io.StringIO()
    print_tables(tables, Console(file=file, width=80, force_terminal=False))
    return "".join(f"{line.rstrip()}\n" for line in file.getvalue().splitlines())


def as_markdown(tables: list[Table]) -> str:
    return "\n".join("\n".join(_markdown_lines(table)) for table in tables)


def _markdown_lines(table: Table) -> Iterator[str]:
    """Yield a table's lines. Markdown has no spans, so a group's name stands above the first of its columns."""
    escape = escaping.markdown
    yield f"### {escape(table.title)}\n"
    names = [escape(name) for name in (*table.heads, *(column.name for column in table.columns))]
    groups = [""] * len(table.heads)
    for name, indices in table.column_groups():
        groups += [escape(name)] + [""] * (len(indices) - 1)
    yield _markdown_row(groups if table.has_groups else names)
    yield "|" + "---|" * len(table.heads) + "".join("---|" if each.has_words else "--:|" for each in table.columns)
    if table.has_groups:
        yield _markdown_row([f"**{name}**" if name else "" for name in names])
    for block in table.blocks():
        for row in block:
            labels = list(map(escape, row.labels))
            if table.names_blocks and row is not block[0]:
                labels[0] = ""
            yield _markdown_row([*labels, *map(_markdown_cell, row.cells)])
    yield ""
    yield from (f"{escape(note)}\n" for note in (*table.notes, *table.findings))


def _markdown_row(texts: Sequence[str]) -> str:
    return f"| {' | '.join(texts)} |"


def _markdown_cell(cell: Cell) -> str:
    """Return a cell's text, with its own score in bold if that is the best."""
    score = escaping.markdown(cell.score)
    rest = escaping.markdown(cell.text.removeprefix(cell.score))
    return f"**{score}**{rest}" if cell.bold else score + rest


def as_csv(tables: list[Table]) -> str:
    """Return CSV with a line for each cell that has numbers."""
    records = [record for table in tables for record in table.records()]
    further = [column for column in _FURTHER_CSV_COLUMNS if any(column in record for record in records)]
    columns = [*CSV_COLUMNS, *further]
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    for record in records:
        writer.writerow(escaping.spreadsheet(record.get(column)) for column in columns)
    return file.getvalue()


def as_json(tables: list[Table]) -> str:
    """Return JSON with each table's title, its notes and the records of its cells."""
    content = [{"title": table.title, "notes": table.notes, "cells": table.records()} for table in tables]
    return json.dumps({"tables": content}, indent=1) + "\n"


def as_html(
    tables: list[Table],
    pictures: Mapping[str, bytes] | None = None,
    rows: Sequence[Provenance] = (),
    is_page: bool = True,
) -> str:
    """Return the tables as a whole HTML page or, without `is_page`, as a part of one for a notebook.

    `pictures` are PNG files by caption, and `rows` say how each series was made.
    """
    import jinja2

    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    encoded = {caption: base64.b64encode(png).decode() for caption, png in (pictures or {}).items()}
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    laid_out = [(table, *_page_layout(table)) for table in tables]
    return environment.from_string(template).render(tables=laid_out, pictures=encoded, rows=rows, is_page=is_page)


def _page_layout(table: Table) -> tuple[list[Table], bool]:
    """Return the panels of a table that each fit the page's width, and whether a cell's parts stand under each other.

    They do so only if that saves a panel.
    """
    room = _PAGE_WIDTH - sum(min(width, _LABEL_WIDTH) + _PADDING for width in label_widths(table))
    layouts = []
    for stacked in (False, True):
        widths = [width + _PADDING for width in column_widths(table, stacked)]
        layouts.append((list(map(table.with_columns, panels(table, widths, room))), stacked))
    return min(layouts, key=lambda layout: len(layout[0]))


FORMATS: dict[str, Callable[[list[Table]], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "latex": as_latex,
    "csv": as_csv,
    "json": as_json,
    "html": as_html,
}
