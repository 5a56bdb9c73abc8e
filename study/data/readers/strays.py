"""Noticing where a stray quotation mark or delimiter has moved the cells of a file that still parses."""

import re
from collections import Counter
from collections.abc import Iterator

from study.data.readers.sheet import Line
from study.text import count, first_few, quoted
from trainers.errors import BadInput

# No more rows or labels than these are remembered, so that a file of any size can be watched.
_MOST_KEPT = 10_000
_ROWS_SHOWN = 5
_LIKE_A_LABEL = re.compile(r"[^\W\d][\w./-]*")
_QUOTING = 'Put a text in quotes if it has a separator or a quotation mark, and double the marks inside: "a ""b"", c".'


class StrayMarks:
    """This watches the lines of a delimited file, and then reports the rows whose cells seem to have moved."""

    def __init__(self, delimiter: str, label: int | None) -> None:
        self.delimiter = delimiter
        self.label = label
        self.labels: Counter[str] = Counter()
        self.firsts: dict[str, Line] = {}
        self.widths: Counter[int] = Counter()
        self.firsts_of_width: dict[int, list[int]] = {}
        self.spanning: list[Line] = []

    def see(self, number: int, cells: list[str]) -> None:
        """Record a line's width and its label, and whether one of its cells spans several lines."""
        if not self.delimiter or not cells:
            return
        self.widths[len(cells)] += 1
        if self.widths[len(cells)] <= _ROWS_SHOWN:
            self.firsts_of_width.setdefault(len(cells), []).append(number)
        if self.label is not None and self.label < len(cells):
            label = cells[self.label].strip()
            if label in self.labels or len(self.labels) < _MOST_KEPT:
                self.labels[label] += 1
                self.firsts.setdefault(label, (number, cells))
        if len(self.spanning) < _MOST_KEPT and any("\n" in cell.strip() for cell in cells):
            self.spanning.append((number, cells))

    def warnings(self) -> list[str]:
        """Return a warning for each doubt about the lines that were seen. Where there is no doubt, refuse the file."""
        return [*self._of_quotes(), *self._of_delimiters()]

    def _of_quotes(self) -> Iterator[str]:
        """Warn of, or refuse, a quoted cell that spans lines which look like rows."""
        doubtful = []
        for number, cells in self.spanning:
            lines = [line.split(self.delimiter) for line in self.delimiter.join(cells).split("\n") if line.strip()]
            if any(len(line) < len(cells) for line in lines):
                continue
            if self.label is None:
                doubtful.append(number)
                continue
            # A text may hold delimiters, so a label after it is counted from the end.
            place = self.label and self.label - len(cells)
            swallowed = [line[place] for line in (lines[:-1] if self.label else lines[1:]) if place < len(line)]
            like_labels = all(map(_LIKE_A_LABEL.fullmatch, swallowed))
            # After a comma in prose comes a space.
            known = [label for label in swallowed if label.strip() and self.labels[label.strip()]]
            if any(label == label.lstrip() for label in known) or (like_labels and len(lines) > 3):
                raise BadInput(
                    f"Row {number} opens a quotation mark that takes in the next {count(len(lines) - 1, 'line')}, "
                    f"which look like rows. {_QUOTING}"
                )
            if like_labels or (known and len(lines) > 2):
                doubtful.append(number)
        if doubtful:
            yield f"The text in row {first_few(doubtful)} spans lines that may be rows. Check its quotation marks."

    def _of_delimiters(self) -> Iterator[str]:
        """Warn of, or refuse, a row in which a delimiter inside the text has pushed the label into a later cell."""
        usual = max(self.widths, key=lambda width: self.widths[width], default=0)
        spaced = sum(" " in label for label in self.labels)
        # For each label, how many rows the commonest intent has that stands in a later cell of its first row.
        later = {}
        for label, (_, cells) in self.firsts.items():
            later_cells = [cell.strip() for cell in cells[(self.label or 0) + 1 :] if cell.strip()]
            later[label] = max((self.labels[cell] for cell in later_cells), default=0)
        # A column of answers or of parent topics has an intent's name in many rows.
        alike = sum(map(bool, later.values()))
        moved = []
        for label, (number, cells) in self.firsts.items():
            is_rare = self.labels[label] < min(3, later[label])
            is_wide = len(cells) > usual
            if is_rare and (is_wide or alike < max(3, len(later) / 2)):
                is_sure = " " in label and spaced < 3 and (is_wide or alike < 2)
                moved.append((number, label, is_sure))
        for number, label, is_sure in sorted(moved, key=lambda row: not row[2])[:5]:
            message = f"Row {number} has the label {quoted(label)}, with an intent's name in a later cell. {_QUOTING}"
            if is_sure:
                raise BadInput(message)
            yield message
        greater_widths = [width for width in self.widths if width > usual]
        wider_rows = sum(self.widths[width] for width in greater_widths)
        if not moved and 0 < 4 * wider_rows < self.widths[usual]:
            firsts = sorted(number for width in greater_widths for number in self.firsts_of_width[width])
            shown = first_few(firsts, _ROWS_SHOWN, total=wider_rows)
            yield f"Row {shown} has more cells than most rows, so its text may be cut. {_QUOTING}"
