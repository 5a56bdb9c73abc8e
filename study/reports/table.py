"""A finished table, ready to be drawn in any format."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple


@dataclass
class Cell:
    text: str = ""
    record: dict[str, Any] | None = None
    """This has the cell's numbers and what they are of, for CSV and JSON."""
    bold: bool = False


class Column(NamedTuple):
    group: str
    name: str

    def __str__(self) -> str:
        return f"{self.group} {self.name}".strip()


@dataclass
class TableRow:
    labels: tuple[str, ...]
    cells: list[Cell]
    starts_block: bool = False


@dataclass
class Table:
    title: str
    heads: tuple[str, ...]
    """These stand above the rows' labels."""
    columns: list[Column]
    rows: list[TableRow]
    notes: list[str] = field(default_factory=list)
    may_stack: bool = True
    """If true, a narrow terminal may put a row's labels under each other."""

    def column_groups(self) -> list[tuple[str, list[int]]]:
        """Return each run of columns that share a group, as the group's name and the columns' indices."""
        groups = groupby(range(len(self.columns)), key=lambda index: self.columns[index].group)
        return [(name, list(indices)) for name, indices in groups]

    def without_label(self, index: int) -> "Table":
        """Return a copy without one of the columns of labels."""
        rows = [replace(row, labels=row.labels[:index] + row.labels[index + 1 :]) for row in self.rows]
        return replace(self, heads=self.heads[:index] + self.heads[index + 1 :], rows=rows)

    def with_columns(self, indices: list[int]) -> "Table":
        """Return a copy with only these columns of cells."""
        rows = [replace(row, cells=[row.cells[index] for index in indices]) for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in indices], rows=rows)

    def records(self) -> list[dict[str, Any]]:
        """Return the record of each cell that has one, together with its row's label."""
        return [
            cell.record | {"label": ", ".join(filter(None, row.labels))}
            for row in self.rows
            for cell in row.cells
            if cell.record
        ]
