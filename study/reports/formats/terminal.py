"""Tables in a terminal. One that is too wide is cut into panels, between its columns."""

import re
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from study.reports.formats.panels import column_widths, label_widths, panels
from study.reports.table import Table
from study.text import printable

_GAP = 2
# Lines above and below a panel's rows.
_HEAD = 3
_LONGEST_LABEL = 32


def print_tables(tables: list[Table], console: Console) -> None:
    """Print each table with its title and notes, in as many panels as the console's width needs."""
    for table in map(_with_short_labels, tables):
        console.print(Text(printable(table.title), style="bold"))
        parts, stacked = _layout(table, console.width)
        for columns in parts:
            console.print(_panel(table, columns, stacked))
            console.print()
        for note in table.notes:
            console.print(Text(printable(note), style="dim"), soft_wrap=note.startswith("["))
        console.print()


def _with_short_labels(table: Table) -> Table:
    """Return the table with the settings in any long recipe name moved to a numbered note."""
    marks: dict[str, str] = {}

    def short(label: str) -> str:
        settings = re.search(r"\[.*=.*\]", label)
        if not settings or cell_len(label) <= _LONGEST_LABEL or cell_len(settings[0]) <= _LONGEST_LABEL / 2:
            return label
        return label.replace(settings[0], marks.setdefault(settings[0], f"[{len(marks) + 1}]"))

    rows = [replace(row, labels=tuple(map(short, row.labels))) for row in table.rows]
    return replace(table, rows=rows, notes=[*(f"{mark} is {text}" for text, mark in marks.items()), *table.notes])


def _layout(table: Table, width: int) -> tuple[list[list[int]], bool]:
    """Choose the layout that fits the width in the fewest lines.

    Return each panel's columns, and whether a row's labels stand under each other.
    """
    labels = [label_width + _GAP for label_width in label_widths(table)]
    widths = [column_width + _GAP for column_width in column_widths(table)]
    room_beside = width + _GAP - sum(labels)
    room_stacked = width + _GAP - max(labels) - 1
    beside = list(panels(table, widths, room_beside))
    stacked = list(panels(table, widths, room_stacked))
    is_shorter = len(stacked) * (len(labels) * len(table.rows) + _HEAD) < len(beside) * (len(table.rows) + _HEAD)
    cuts_a_group = len(beside) > len(table.column_groups()) >= len(stacked)
    is_better = table.may_stack and (is_shorter or cuts_a_group)
    if is_better or room_beside < max(widths):
        return stacked, True
    return beside, False


def _panel(table: Table, columns: list[int], stacked: bool) -> RichTable:
    """Build a Rich table of the rows' labels and these columns."""
    drawn = RichTable(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    heads = [", ".join(table.heads)] if stacked else table.heads
    for head in heads:
        drawn.add_column(head, overflow="fold")
    for index in columns:
        header = "\n".join(printable(part) for part in table.columns[index] if part)
        drawn.add_column(Text(header), justify="right", no_wrap=True)
    for number, row in enumerate(table.rows):
        if row.starts_block and number:
            drawn.add_section()
        first, *rest = map(printable, row.labels)
        if stacked:
            labels = [Text.assemble(first, *((f"\n {label}", "dim") for label in rest))]
        else:
            labels = [Text(label) for label in (first, *rest)]
        cells = [row.cells[index] for index in columns]
        drawn.add_row(*labels, *(Text(cell.text, style="bold" if cell.bold else "") for cell in cells))
    return drawn
