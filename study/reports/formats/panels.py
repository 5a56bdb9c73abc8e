"""Cutting a table that is too wide into panels, between its columns."""

from collections.abc import Iterator

from rich.cells import cell_len

from study.reports.table import Table


def label_widths(table: Table) -> list[int]:
    return [max(map(cell_len, texts)) for texts in zip(table.heads, *(row.labels for row in table.rows), strict=True)]


def column_widths(table: Table) -> list[int]:
    return [
        max(map(cell_len, [*column, *(row.cells[index].text for row in table.rows)]))
        for index, column in enumerate(table.columns)
    ]


def panels(table: Table, widths: list[int], room: int) -> Iterator[list[int]]:
    """Each one's columns. A group stays together if it fits."""
    panel: list[int] = []
    for _, group in table.column_groups():
        for part in [group] if sum(widths[i] for i in group) <= room else [[i] for i in group]:
            if panel and sum(widths[i] for i in panel + part) > room:
                yield panel
                panel = []
            panel += part
    yield panel
