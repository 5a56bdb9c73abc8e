"""A finished table, ready to be drawn in any format."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

MARK = "*"


@dataclass
class Cell:
    """A cell has one value, and may have a score's spreads and the published score around it."""

    value: str = ""
    record: dict[str, Any] | None = None
    """This has the cell's numbers and what they are of, for CSV and JSON."""
    bold: bool = False
    spread: float | None = None
    """This is the standard deviation over the runs' seeds."""
    search_spread: float | None = None
    """This is the standard deviation between the means of the search seeds."""
    seeds: str = ""
    """If seeds are missing, this says how many there are, as in "7/10"."""
    is_significant: bool = False
    published: float | None = None

    @property
    def score(self) -> str:
        """Return the value with its spread over the runs' seeds."""
        return self.value if self.spread is None else f"{self.value} ± {self.spread:.2f}"

    @property
    def additions(self) -> tuple[str, str, str]:
        """Return the texts that follow the score, beside it or under it. Those that the cell lacks are empty."""
        return (
            "" if self.search_spread is None else f"[±{self.search_spread:.2f}]",
            f"({self.seeds})" if self.seeds else "",
            "" if self.published is None else f"({self.published:.2f})",
        )

    @property
    def text(self) -> str:
        """Return all that the cell shows, on one line."""
        mark = MARK if self.is_significant else ""
        return " ".join(filter(None, (self.score + mark, *self.additions)))


class Column(NamedTuple):
    group: str
    name: str
    has_words: bool = False
    """If true, its cells are aligned to the left."""

    def __str__(self) -> str:
        return f"{self.group} {self.name}".strip()


@dataclass
class TableRow:
    labels: tuple[str, ...]
    cells: list[Cell]
    starts_block: bool = False
    stored_labels: tuple[str, ...] = ()
    """If it has these, CSV and JSON give them in place of its labels, so that programs are safe from a new layout."""
    more_records: list[dict[str, Any]] = field(default_factory=list)
    """These are for the numbers that have no cell of their own, such as published scores."""

    def records(self) -> list[dict[str, Any]]:
        """Return the record of each cell that has one, together with the row's label, and then the further records."""
        label = ", ".join(filter(None, self.stored_labels or self.labels))
        return [cell.record | {"label": label} for cell in self.cells if cell.record] + self.more_records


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
    names_blocks: bool = False
    """If true, the first label is that of a whole block of rows, and is written once."""
    origin: str = ""
    """This says which recipe and encoder the title names. It becomes a note if a caption replaces the title."""
    findings: list[str] = field(default_factory=list)
    """These sentences follow the notes, and say what a search gained."""

    def column_groups(self) -> list[tuple[str, list[int]]]:
        """Return each run of columns that share a group, as the group's name and the columns' indices."""
        groups = groupby(range(len(self.columns)), key=lambda index: self.columns[index].group)
        return [(name, list(indices)) for name, indices in groups]

    @property
    def has_groups(self) -> bool:
        return any(column.group for column in self.columns)

    def cells_in(self, index: int) -> list[Cell]:
        """Return the cells of one column."""
        return [row.cells[index] for row in self.rows]

    def blocks(self) -> list[list[TableRow]]:
        """Return the rows of each block."""
        blocks: list[list[TableRow]] = []
        for row in self.rows:
            if row.starts_block or not blocks:
                blocks.append([])
            blocks[-1].append(row)
        return blocks

    def without_label(self, index: int) -> "Table":
        """Return a copy without one of the columns of labels."""

        def without(texts: tuple[str, ...]) -> tuple[str, ...]:
            return texts[:index] + texts[index + 1 :]

        rows = [replace(row, labels=without(row.labels), stored_labels=without(row.stored_labels)) for row in self.rows]
        return replace(self, heads=without(self.heads), rows=rows, names_blocks=self.names_blocks and index > 0)

    def with_columns(self, indices: list[int]) -> "Table":
        """Return a copy with only these columns of cells."""
        rows = [replace(row, cells=[row.cells[index] for index in indices]) for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in indices], rows=rows)

    def with_caption(self, caption: str) -> "Table":
        """Return a copy under the user's own title."""
        return replace(self, title=caption, notes=[self.origin, *self.notes] if self.origin else self.notes)

    def records(self) -> list[dict[str, Any]]:
        """Return the records of all rows."""
        return [record for row in self.rows for record in row.records()]


def as_block(rows: list[TableRow]) -> list[TableRow]:
    """Mark the first of these rows as the start of a block, and return them all."""
    if rows:
        rows[0].starts_block = True
    return rows
