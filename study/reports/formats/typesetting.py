"""Fitting a table onto the pages of a two-column paper, in letters of at least 7 points.

All lengths are in points. Widths are estimated for Computer Modern, which is wider than the other usual fonts.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from study.reports.formats.panels import panels
from study.reports.table import MARK, Cell, Table, TableRow

# These are the least of the usual styles of papers.
_TEXT_WIDTH = 452
_COLUMN_WIDTH = 218
_TEXT_HEIGHT = 550

_CAPTION_HEIGHT = 28
_RULE_HEIGHT = 5
_LEAST_ROOM = 150
# These are characters' widths in ems. Any other is half an em wide.
_EMS = {".": 0.28, ",": 0.28, " ": 0.33, "-": 0.33, "±": 0.78, "+": 0.78, "=": 0.78, "%": 0.83, "m": 0.83, "w": 0.72}
_EMS |= dict.fromkeys("()rst", 0.39) | dict.fromkeys("[]ijl", 0.28)
_CAPITAL_EMS = 0.74
_BOLD = 1.14
_REPEATS_NOTE = "Each published score is shown once."


class Style(NamedTuple):
    """A style is a size of letters, with the ways in which it saves room."""

    points: float
    leading: float
    gap: float
    """This is the room between two columns."""
    stretch: float
    """Small letters are so much wider than their size says."""
    is_tight: bool = False
    """If true, a spread has two digits and no spaces, and a column's name may have two lines."""
    stacks_cells: bool = False
    """If true, whatever follows a score stands under it."""
    rounds_means: bool = False
    """If true, a mean has one decimal. That leaves room for long labels."""

    def value_text(self, cell: Cell) -> str:
        """Return a cell's value."""
        mean = cell.record["mean"] if cell.record and cell.record["kind"] == "measured" else None
        return f"{mean:.1f}" if self.rounds_means and mean is not None else cell.value

    def spread_text(self, cell: Cell) -> str:
        """Return what follows a cell's value to give its spread."""
        if cell.spread is None:
            return ""
        if not self.is_tight:
            return f" ± {cell.spread:.2f}"
        return f"±{cell.spread:.1f}" if round(cell.spread, 1) < 10 else f"±{cell.spread:.0f}"

    def head_lines(self, name: str) -> list[str]:
        """Return the lines of a column's name."""
        return name.split(" ", 1) if self.is_tight else [name]

    def block_lines(self, label: str, rows: int) -> list[str]:
        """Split the label of a block with so many rows at its commas, into at most a line for each row."""
        return label.split(", ", rows - 1)

    def width(self, text: str) -> float:
        """Estimate the width of a text."""
        ems = sum(_CAPITAL_EMS if letter.isupper() else _EMS.get(letter, 0.5) for letter in text)
        return ems * self.points * self.stretch


_SMALL = Style(7, 9, 3.5, 1.14, is_tight=True)
_STYLES = (
    Style(9, 11, 10, 1.03),
    Style(8, 9.6, 7, 1.07),
    _SMALL,
    Style(8, 9.2, 7, 1.07, stacks_cells=True),
    _SMALL._replace(leading=8.4, stacks_cells=True),
    _SMALL._replace(leading=7.3, stacks_cells=True),
    _SMALL._replace(rounds_means=True),
    _SMALL._replace(leading=7.3, stacks_cells=True, rounds_means=True),
)


class Tabular(NamedTuple):
    """This is a panel of a table's columns, with those of its blocks of rows that stand on one page."""

    table: Table
    blocks: list[list[TableRow]]


@dataclass
class Float:
    """A float is what stands together on a page. Only the last of a table's floats has its notes."""

    caption: str
    style: Style
    is_wide: bool
    tabulars: list[Tabular] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def typeset(table: Table) -> list[Float]:
    """Return a table's floats, in the largest style of those that need the fewest pages and panels."""
    attempts = [_Typesetter(table, style).floats() for style in _STYLES]
    return min(attempts, key=lambda attempt: attempt.faults).floats


class _Attempt(NamedTuple):
    """These are a table's floats in one style, with a key that sorts the best attempt first."""

    floats: list[Float]
    faults: tuple[float, int, int]


class _Typesetter:
    """This measures a table in one style, and cuts it into panels and pages."""

    def __init__(self, table: Table, style: Style) -> None:
        self.table = _without_repeats(table) if style.stacks_cells else table
        self.style = style

    def floats(self) -> _Attempt:
        """Fill pages with the table's panels, one after the other."""
        table = self.table
        labels_width = self._labels_width()
        widths = [self._column_width(index) + self.style.gap for index in range(len(table.columns))]
        parts = list(panels(table, widths, max(_TEXT_WIDTH - labels_width, _LEAST_ROOM)))
        widest = labels_width + max(sum(widths[index] for index in part) for part in parts)
        is_wide = widest > _COLUMN_WIDTH
        notes = [*table.notes, *table.findings]
        note_lines = math.ceil(self.style.width(" ".join(notes)) / (_TEXT_WIDTH if is_wide else _COLUMN_WIDTH))
        # Notes that would take half of a page must not leave the rows none.
        page = max(_TEXT_HEIGHT - _CAPTION_HEIGHT - note_lines * self.style.leading, _TEXT_HEIGHT / 2)

        floats = [Float(table.title, self.style, is_wide)]
        room = page
        for panel in map(table.with_columns, parts):
            is_begun = False
            for block in self._short_blocks(panel, page - self._head_height()):
                height = self._height(block) + _RULE_HEIGHT
                if height + (0 if is_begun else self._head_height()) > room and floats[-1].tabulars:
                    floats.append(Float(f"{table.title.rstrip('.')} (continued)", self.style, is_wide))
                    room = page
                    is_begun = False
                if not is_begun:
                    floats[-1].tabulars.append(Tabular(panel, []))
                    room -= self._head_height()
                    is_begun = True
                floats[-1].tabulars[-1].blocks.append(block)
                room -= height
        floats[-1].notes = notes
        return _Attempt(floats, (max(widest - _TEXT_WIDTH, 0), len(parts), len(floats)))

    def _labels_width(self) -> float:
        """Estimate the width of all columns of labels."""
        table = self.table
        columns = [list(texts) for texts in zip(table.heads, *(row.labels for row in table.rows), strict=True)]
        if table.names_blocks:
            columns[0] = [table.heads[0]]
            for block in table.blocks():
                columns[0] += self.style.block_lines(block[0].labels[0], len(block))
        return sum(max(map(self.style.width, texts)) for texts in columns) + self.style.gap * (len(columns) - 1)

    def _column_width(self, index: int) -> float:
        """Estimate the width of a column of cells, with its share of its group's name."""
        style = self.style
        column = self.table.columns[index]
        cells = self.table.cells_in(index)
        mark = style.width(MARK) if any(cell.is_significant for cell in cells) else 0
        widths = [style.width(line) for line in style.head_lines(column.name)]
        widths.append(style.width(column.group) / sum(other.group == column.group for other in self.table.columns))
        for cell in cells:
            score = style.width(style.value_text(cell)) * (_BOLD if cell.bold else 1) + style.width(
                style.spread_text(cell)
            )
            additions = [style.width(text) for text in cell.additions if text]
            if style.stacks_cells:
                widths.append(max([score, *additions]) + mark)
            else:
                widths.append(score + mark + sum(additions) + style.width(" ") * len(additions))
        return max(widths)

    def _head_height(self) -> float:
        """Estimate the height of a panel's heads, with its first and last rule."""
        names = max(len(self.style.head_lines(column.name)) for column in self.table.columns)
        groups = self.style.leading + _RULE_HEIGHT if self.table.has_groups else 0
        return groups + names * self.style.leading + 2 * _RULE_HEIGHT

    def _height(self, rows: list[TableRow]) -> float:
        """Return the height of these rows."""
        lines = len(rows)
        if self.style.stacks_cells:
            lines += sum(max(sum(map(bool, cell.additions)) for cell in row.cells) for row in rows)
        return lines * self.style.leading

    def _short_blocks(self, panel: Table, room: float) -> Iterator[list[TableRow]]:
        """Yield a panel's blocks of rows, with any that is higher than `room` cut into several."""
        for block in panel.blocks():
            part: list[TableRow] = []
            left = room - _RULE_HEIGHT
            for row in block:
                if part and self._height([row]) > left:
                    yield part
                    part = []
                    left = room - _RULE_HEIGHT
                part.append(row)
                left -= self._height([row])
            yield part


def _without_repeats(table: Table) -> Table:
    """Leave out the published scores that an earlier row has too, as they would take a line in each."""
    seen = set()
    rows = []
    has_repeats = False
    for row in table.rows:
        published = tuple(cell.published for cell in row.cells)
        if any(published) and (row.labels[-1], published) in seen:
            has_repeats = True
            row = replace(row, cells=[replace(cell, published=None) for cell in row.cells])
        seen.add((row.labels[-1], published))
        rows.append(row)
    return replace(table, rows=rows, notes=[*table.notes, _REPEATS_NOTE]) if has_repeats else table
