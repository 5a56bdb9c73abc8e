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
from study.reports.table import Table

CSV_COLUMNS = (
    *("kind", "dataset", "known_ratio", "labeled_ratio", "method", "recipe", "model", "score"),
    *("mean", "std", "seeds", "seeds_asked", "reference", "low", "high", "p", "p_holm", "significant"),
    *("shots", "intent", "label", "tuned_on"),
)
# In characters, as page.html sets them.
_PAGE_WIDTH = 140
_LABEL_WIDTH = 27
_PADDING = 3


def as_text(tables: list[Table]) -> str:
    """Return the tables as a terminal of 80 columns would show them."""
    file = io.StringIO()
    print_tables(tables, Console(file=file, width=80, force_terminal=False))
    return "".join(f"{line.rstrip()}\n" for line in file.getvalue().splitlines())


def as_markdown(tables: list[Table]) -> str:
    return "\n".join("\n".join(_markdown_lines(table)) for table in tables)


def _markdown_lines(table: Table) -> Iterator[str]:
    escape = escaping.markdown
    yield f"### {escape(table.title)}\n"
    yield f"| {' | '.join(escape(str(head)) for head in (*table.heads, *table.columns))} |"
    yield "|" + "---|" * len(table.heads) + "--:|" * len(table.columns)
    for row in table.rows:
        texts = [f"**{escape(cell.text)}**" if cell.bold else escape(cell.text) for cell in row.cells]
        yield f"| {' | '.join([*map(escape, row.labels), *texts])} |"
    yield ""
    yield from (f"{escape(note)}\n" for note in table.notes)


def as_csv(tables: list[Table]) -> str:
    """Return CSV with a line for each cell that has numbers."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for table in tables:
        for record in table.records():
            writer.writerow(escaping.spreadsheet(record.get(column)) for column in CSV_COLUMNS)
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
    return environment.from_string(template).render(
        tables=[(table, _page_panels(table)) for table in tables], pictures=encoded, rows=rows, is_page=is_page
    )


def _page_panels(table: Table) -> list[Table]:
    """Cut a table between its columns into tables that each fit the page's width."""
    room = _PAGE_WIDTH - sum(min(width, _LABEL_WIDTH) + _PADDING for width in label_widths(table))
    return list(map(table.with_columns, panels(table, [width + _PADDING for width in column_widths(table)], room)))


FORMATS: dict[str, Callable[[list[Table]], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "latex": as_latex,
    "csv": as_csv,
    "json": as_json,
    "html": as_html,
}
