"""Tables in a terminal. One that is too wide is cut into panels, between its columns."""

from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from study.reports.table import Table
from study.text import printable

_GAP = 2
_LEAST_LABEL_WIDTH = 20


def print_tables(tables: list[Table], console: Console) -> None:
    for table in tables:
        console.print(Text(printable(table.title), style="bold"))
        for columns, stacked in _panels(table, console.width):
            console.print(_panel(table, columns, stacked))
            console.print()
        for note in table.notes:
            console.print(Text(printable(note), style="dim"))
        console.print()


def _panels(table: Table, width: int) -> Iterator[tuple[list[int], bool]]:
    """Each panel's columns, and whether a row's labels stand under each other to make room."""
    labels = [
        max(map(cell_len, texts)) + _GAP for texts in zip(table.heads, *(r.labels for r in table.rows), strict=True)
    ]
    widths = [
        max(map(cell_len, [*column, *(row.cells[index].text for row in table.rows)])) + _GAP
        for index, column in enumerate(table.columns)
    ]
    groups = [indices for _, indices in table.column_groups()]
    stacked = sum(labels) + max(sum(widths[i] for i in group) for group in groups) - _GAP > width and len(labels) > 2
    room = width + _GAP - (min(max(labels), _LEAST_LABEL_WIDTH) if stacked else min(sum(labels), width // 2))
    panel: list[int] = []
    for group in groups:
        for part in [group] if sum(widths[i] for i in group) <= room else [[i] for i in group]:
            if panel and sum(widths[i] for i in panel + part) > room:
                yield panel, stacked
                panel = []
            panel += part
    yield panel, stacked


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
