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
    """The settings in a long recipe's name move to a note."""
    marks: dict[str, str] = {}

    def short(label: str) -> str:
        found = re.search(r"\[.*=.*\]", label)
        if not found or cell_len(label) <= _LONGEST_LABEL or cell_len(found[0]) <= _LONGEST_LABEL / 2:
            return label
        return label.replace(found[0], marks.setdefault(found[0], f"[{len(marks) + 1}]"))

    rows = [replace(row, labels=tuple(map(short, row.labels))) for row in table.rows]
    return replace(table, rows=rows, notes=[*(f"{mark} is {whole}" for whole, mark in marks.items()), *table.notes])


def _layout(table: Table, width: int) -> tuple[list[list[int]], bool]:
    """Each panel's columns, and whether a row's labels stand under each other. It takes the fewest lines that fit."""
    labels, widths = ([width + _GAP for width in own] for own in (label_widths(table), column_widths(table)))
    room_beside, room_stacked = width + _GAP - sum(labels), width + _GAP - max(labels) - 1
    beside, stacked = (list(panels(table, widths, room)) for room in (room_beside, room_stacked))
    is_shorter = len(stacked) * (len(labels) * len(table.rows) + _HEAD) < len(beside) * (len(table.rows) + _HEAD)
    cuts_a_group = len(beside) > len(table.column_groups()) >= len(stacked)
    is_better = table.may_stack and (is_shorter or cuts_a_group)
    return (stacked, True) if is_better or room_beside < max(widths) else (beside, False)


def _panel(table: Table, columns: list[int], stacked: bool) -> RichTable:
    drawn = RichTable(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for head in [", ".join(table.heads)] if stacked else table.heads:
        drawn.add_column(head, overflow="fold")
    for index in columns:
        header = "\n".join(printable(part) for part in table.columns[index] if part)
        drawn.add_column(Text(header), justify="right", no_wrap=True)
    for number, row in enumerate(table.rows):
        if row.starts_block and number:
            drawn.add_section()
        first, *rest = map(printable, row.labels)
        labels = (
            [Text.assemble(first, *((f"\n {label}", "dim") for label in rest))]
            if stacked
            else map(Text, (first, *rest))
        )
        drawn.add_row(*labels, *(Text(row.cells[i].text, style="bold" * row.cells[i].bold) for i in columns))
    return drawn
