"""Cutting a table that is too wide into panels, between its columns."""

from collections.abc import Iterator

from rich.cells import cell_len

from study.reports.table import Table


def label_widths(table: Table) -> list[int]:
    """Return the width in characters of each column of labels."""
    return [max(map(cell_len, texts)) for texts in zip(table.heads, *(row.labels for row in table.rows), strict=True)]


def column_widths(table: Table) -> list[int]:
    """Return the width in characters of each column of cells."""
    widths = []
    for index, column in enumerate(table.columns):
        texts = [column.group, column.name, *(row.cells[index].text for row in table.rows)]
        widths.append(max(map(cell_len, texts)))
    return widths


def panels(table: Table, widths: list[int], room: int) -> Iterator[list[int]]:
    """Yield the column indices of each panel that is at most `room` wide. A group stays together if it fits."""
    panel: list[int] = []
    for _, group in table.column_groups():
        group_fits = sum(widths[i] for i in group) <= room
        parts = [group] if group_fits else [[i] for i in group]
        for part in parts:
            if panel and sum(widths[i] for i in panel + part) > room:
                yield panel
                panel = []
            panel += part
    yield panel
