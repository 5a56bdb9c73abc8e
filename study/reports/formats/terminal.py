"""Tables in a terminal. One that is too wide is cut into panels, between its columns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product, zip_longest
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from study.reports.formats.panels import cell_lines, column_widths, label_widths, panels, width_of
from study.reports.table import Table, TableRow
from study.text import printable

_GAP = 2
_LONGEST_LABEL = 32
_FOLDED_LABEL = 12
_RULE = "─"
# A line is a list of texts, each with its style.
_Line = list[tuple[str, str]]


class _Layout(NamedTuple):
    """A layout says what stands under each other, so that more columns fit side by side."""

    has_headings: bool
    """A block's label has a line of its own."""
    stacks_cells: bool
    stacks_labels: bool


def print_tables(tables: list[Table], console: Console) -> None:
    """Print each table with its title and notes, in as many panels as the console's width needs."""
    for number, table in enumerate(map(_with_short_labels, tables)):
        if number:
            console.print()
        console.print(Text(printable(table.title), style="bold"))
        lines = [Text.assemble(*line) for line in _best_drawing(table, console.width).lines]
        console.print(Text("\n").join(lines), soft_wrap=True)
        if table.notes:
            console.print()
        for note in table.notes:
            console.print(Text(printable(note), style="dim"), soft_wrap=note.startswith("["))
        if table.findings:
            console.print()
        for finding in table.findings:
            console.print(Text(printable(finding)))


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


def _best_drawing(table: Table, width: int) -> "_Drawing":
    """Draw the table in each layout that it allows, and return the best drawing."""
    may_have_headings = table.names_blocks and len(table.heads) > 1
    has_additions = any(any(cell.additions) for row in table.rows for cell in row.cells)
    choices = [(False, True) if is_open else (False,) for is_open in (may_have_headings, has_additions, True)]
    layouts = [_Layout(*layout) for layout in product(*choices)]
    if may_have_headings:
        # A block's label must not look like one of its first row's.
        layouts = [layout for layout in layouts if layout.has_headings or not layout.stacks_labels]
    drawings = [_Drawing(table, layout, width) for layout in layouts]
    return min(drawings, key=_Drawing.faults)


class _Drawing:
    """This has the lines of a table in one layout."""

    def __init__(self, table: Table, layout: _Layout, width: int) -> None:
        self.layout = layout
        self.headings = [block[0].labels[0] for block in table.blocks()] if layout.has_headings else []
        self.table = table.without_label(0) if layout.has_headings else table
        self.widths = column_widths(table, layout.stacks_cells)
        self.cells = [cell_lines(table.cells_in(index), layout.stacks_cells) for index in range(len(table.columns))]
        self.label_widths = label_widths(self.table)
        self.labels_width = sum(self.label_widths) + _GAP * (len(self.label_widths) - 1)
        most_for_labels = width - max(self.widths) - _GAP
        if layout.stacks_labels:
            indented = max(self.label_widths) + 1
            self.labels_width = min(indented, max(most_for_labels, _FOLDED_LABEL))
        self.overflow = max(self.labels_width - most_for_labels, 0)
        self.panels = list(panels(table, [each + _GAP for each in self.widths], width - self.labels_width))
        self.lines: list[_Line] = []
        for panel in self.panels:
            if self.lines:
                self.lines.append([])
            self.lines += self._panel(panel)

    def faults(self) -> tuple[int, bool, int, int]:
        """Return a key that sorts first the drawing that fits, keeps its groups whole, and has the fewest lines."""
        is_stacked_needlessly = self.layout.stacks_labels and not self.table.may_stack
        cuts_in_groups = max(len(self.panels) - len(self.table.column_groups()), 0)
        return self.overflow, is_stacked_needlessly, cuts_in_groups, len(self.lines)

    def _panel(self, panel: list[int]) -> Iterator[_Line]:
        """Yield the lines of one panel, which has the rows' labels and these columns."""
        table = self.table
        if any(table.columns[index].group for index in panel):
            yield self._groups_line(panel)
        on_one_line = ", ".join(table.heads)
        is_joined = self.layout.stacks_labels and width_of(on_one_line) <= self.labels_width
        heads = (on_one_line,) if is_joined else table.heads
        names = [[self._aligned(table.columns[index].name, index, "bold")] for index in panel]
        yield from self._joined(self._label_lines(heads, "bold"), names, panel)
        rule = _RULE * (self.labels_width + sum(self.widths[index] + _GAP for index in panel))
        number = 0
        for block, heading in zip_longest(table.blocks(), self.headings):
            yield [(rule, "")]
            if heading:
                yield [(printable(heading), "bold")]
            for row in block:
                is_named = row is block[0] or not table.names_blocks
                yield from self._row(row, number, is_named, panel)
                number += 1

    def _groups_line(self, panel: list[int]) -> _Line:
        """Return the line on which each group's name spans its columns."""
        line = " " * self.labels_width
        for name, indices in self.table.with_columns(panel).column_groups():
            span = sum(self.widths[panel[index]] + _GAP for index in indices) - _GAP
            spare = span - width_of(name)
            if name and spare >= 4:
                left = spare // 2
                line += " " * _GAP + f"{_RULE * (left - 1)} {printable(name)} {_RULE * (spare - left - 1)}"
            else:
                line += " " * (_GAP + max(spare, 0)) + printable(name)
        return [(line, "bold")]

    def _row(self, row: TableRow, number: int, is_named: bool, panel: list[int]) -> Iterator[_Line]:
        """Yield the lines of the row with this number. Unless `is_named`, its block's label is left out."""
        labels = row.labels if is_named else ("", *row.labels[1:])
        cells = []
        for index in panel:
            score, *additions = self.cells[index][number]
            lines = [self._aligned(score, index, "bold" if row.cells[index].bold else "")]
            cells.append(lines + [self._aligned(text, index, "dim") for text in additions])
        return self._joined(self._label_lines(labels, ""), cells, panel)

    def _label_lines(self, labels: tuple[str, ...], style: str) -> list[tuple[str, str]]:
        """Return the lines of a row's labels, each as wide as all labels together."""
        if not self.layout.stacks_labels:
            padded = map(_padded, map(printable, labels), self.label_widths)
            return [((" " * _GAP).join(padded), style)]
        lines: list[tuple[str, str]] = []
        for index, label in enumerate(map(printable, labels)):
            text, its_style = (f" {label}", "dim") if index and label else (label, style)
            lines += [(_padded(part, self.labels_width), its_style) for part in chop_cells(text, self.labels_width)]
        return lines

    def _aligned(self, text: str, index: int, style: str) -> tuple[str, str]:
        """Pad a text to the width of this column, with the gap before it."""
        spare = " " * (self.widths[index] - width_of(text))
        text = printable(text)
        return " " * _GAP + (text + spare if self.table.columns[index].has_words else spare + text), style

    def _joined(
        self, labels: list[tuple[str, str]], cells: list[list[tuple[str, str]]], panel: list[int]
    ) -> Iterator[_Line]:
        """Put the lines of a row's labels and of its cells side by side."""
        widths = [self.labels_width, *(self.widths[index] + _GAP for index in panel)]
        for parts in zip_longest(labels, *cells):
            line = [part or (" " * width, "") for part, width in zip(parts, widths, strict=True)]
            # Spaces at the end would wrap in a terminal that is made narrower.
            while line and not line[-1][0].strip():
                line.pop()
            yield [*line[:-1], *((text.rstrip(), style) for text, style in line[-1:])]


def _padded(text: str, width: int) -> str:
    """Add spaces to the end of a text until it takes so many columns."""
    return text + " " * (width - cell_len(text))
