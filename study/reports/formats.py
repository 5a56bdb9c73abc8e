"""Finished tables as the text of a file."""

import base64
import csv
import io
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from rich.console import Console

from study.reports import escaping
from study.reports.table import Table
from study.reports.terminal import print_tables

CSV_COLUMNS = (
    *("kind", "dataset", "known_ratio", "labeled_ratio", "method", "recipe", "model", "score"),
    *("mean", "std", "seeds", "seeds_asked", "reference", "low", "high", "p", "p_holm", "significant"),
)


def as_text(tables: list[Table]) -> str:
    print_tables(tables, Console(file=(file := io.StringIO()), width=80, force_terminal=False))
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


def as_latex(tables: list[Table]) -> str:
    opening = "% Needs \\usepackage{booktabs,graphicx}\n"
    return opening + "\n".join("\n".join(_latex_lines(table)) for table in tables)


def _latex_lines(table: Table) -> Iterator[str]:
    escape, labels = escaping.latex, len(table.heads)
    yield "\\begin{table}[htbp]\n\\centering"
    # Shrunk only if it is wider than the text.
    yield "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%"
    yield f"\\begin{{tabular}}{{{'l' * labels}{'r' * len(table.columns)}}}\n\\toprule"
    groups = table.column_groups()
    if any(name for name, _ in groups):
        spans = (f"\\multicolumn{{{len(indices)}}}{{c}}{{{escape(name)}}}" for name, indices in groups)
        yield " & ".join([*[""] * labels, *spans]) + r" \\"
        yield "".join(f"\\cmidrule(lr){{{labels + span[0] + 1}-{labels + span[-1] + 1}}}" for _, span in groups)
    yield " & ".join(map(escape, [*table.heads, *(column.name for column in table.columns)])) + r" \\"
    for number, row in enumerate(table.rows):
        if row.starts_block or not number:
            yield r"\midrule"
        texts = [f"\\textbf{{{escape(cell.text)}}}" if cell.bold else escape(cell.text) for cell in row.cells]
        yield " & ".join([*map(escape, row.labels), *texts]) + r" \\"
    yield "\\bottomrule\n\\end{tabular}}"
    yield f"\\caption{{{escape(' '.join([f'{table.title}.', *table.notes]))}}}\n\\end{{table}}\n"


def as_csv(tables: list[Table]) -> str:
    writer = csv.writer(file := io.StringIO(), lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for record in (record for table in tables for record in table.records()):
        writer.writerow(escaping.spreadsheet(record.get(column)) for column in CSV_COLUMNS)
    return file.getvalue()


def as_json(tables: list[Table]) -> str:
    content = [{"title": table.title, "notes": table.notes, "cells": table.records()} for table in tables]
    return json.dumps({"tables": content}, indent=1) + "\n"


def as_html(tables: list[Table], pictures: Mapping[str, bytes] | None = None) -> str:
    """`pictures` are PNG files by caption."""
    import jinja2

    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    encoded = {caption: base64.b64encode(png).decode() for caption, png in (pictures or {}).items()}
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(tables=tables, pictures=encoded)


FORMATS: dict[str, Callable[[list[Table]], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "latex": as_latex,
    "csv": as_csv,
    "json": as_json,
    "html": as_html,
}
