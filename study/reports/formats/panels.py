"""Measuring a table's columns, and cutting one that is too wide into panels between them."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from study.reports.table import MARK, Cell, Table
from study.text import printable


def width_of(text: str) -> int:
    """Count the columns of a terminal that a text takes."""
    return cell_len(printable(text))


def label_widths(table: Table) -> list[int]:
    """Return the width in characters of each column of labels."""
    return [max(map(width_of, texts)) for texts in zip(table.heads, *(row.labels for row in table.rows), strict=True)]


def cell_lines(cells: Sequence[Cell], stacked: bool) -> list[list[str]]:
    """Return the lines of each cell in a column, padded so that their numbers align on the right.

    If `stacked`, whatever follows a score stands under it.
    """
    mark_width = len(MARK) if any(cell.is_significant for cell in cells) else 0
    additions = [cell.additions for cell in cells]
    addition_widths = [max(map(len, texts)) for texts in zip(*additions, strict=True)]
    lines = []
    for cell, texts in zip(cells, additions, strict=True):
        score = printable(cell.score) + (MARK if cell.is_significant else " " * mark_width)
        if stacked:
            lines.append([score, *(text + " " * mark_width for text in texts if text)])
        else:
            padded = [text.rjust(width) for text, width in zip(texts, addition_widths, strict=True) if width]
            lines.append([" ".join([score, *padded])])
    return lines


def column_widths(table: Table, stacked: bool) -> list[int]:
    """Return the width in characters of each column of cells. A group's columns are wide enough for its name."""
    widths = []
    for index, column in enumerate(table.columns):
        texts = [line for lines in cell_lines(table.cells_in(index), stacked) for line in lines]
        widths.append(max(map(width_of, [column.name, *texts])))
    for name, indices in table.column_groups():
        lacking = width_of(name) - sum(widths[index] for index in indices)
        widths[indices[0]] += max(lacking, 0)
    return widths


def panels(table: Table, widths: Sequence[float], room: float) -> Iterator[list[int]]:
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
