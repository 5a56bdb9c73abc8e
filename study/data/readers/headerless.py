"""Tables in which no header names the columns: a text and a label in each row, or a column for each intent."""

import shlex
from collections.abc import Iterator
from itertools import chain

from study.data.dataset import Row
from study.data.readers.columns import USUAL_NAMES, has_guesses
from study.data.readers.sheet import Nested, Sheet, filled, opening_of
from study.data.readers.source import Source, UnclearLayout
from study.data.readers.spelling import as_name
from study.data.readers.strays import StrayMarks
from study.text import first_few, quoted
from trainers.errors import BadInput

_ROWS_LOOKED_AT = 5_000
_COLUMN_NAMES = {
    *(name for names in USUAL_NAMES.values() for name in names),
    *("id", "question", "answer", "response", "reply", "message", "example", "pattern", "tag", "class", "topic"),
    *("title", "description", "note", "comment", "input", "output", "prompt", "source", "language", "date"),
}


def names_a_column(cell: str) -> bool:
    """Tell whether a cell holds a word that often heads a column, such as "question"."""
    return as_name(cell).removesuffix("s") in _COLUMN_NAMES


def has_repeats(values: list[str]) -> bool:
    """Tell whether many values come more than once, as in a column of labels and unlike in one of sentences."""
    return len(set(values)) < 0.8 * len(values)


class _Shape:
    """This guesses from a table's first rows which column has the labels, and which the texts."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.first = rows[0]
        self.places = filled(rows[0])
        self.columns: dict[int, list[str]] = {place: [] for place in self.places}
        for cells in rows[1:]:
            for place in self.columns.keys() & filled(cells):
                self.columns[place].append(cells[place].strip())
        self.label = min(self.places, key=self._unlike_labels)
        self.text = max(self.places, key=lambda place: (place != self.label, self.words(place)))
        self.is_named = any(map(names_a_column, self.first))

    def _unlike_labels(self, place: int) -> tuple[float, bool, float]:
        """Return a key that is smallest for the column most like labels: one with repeats, no number, and few words."""
        values = [self.first[place].strip(), *self.columns[place]]
        return len(set(values)) / len(values), values[0].isdecimal(), self.words(place)

    def words(self, place: int) -> float:
        """Return the mean number of words in a column's cells."""
        return sum(len(value.split()) for value in self.columns[place]) / max(len(self.columns[place]), 1)

    @property
    def is_pairs(self) -> bool:
        """Tell whether each row is a text and a label. The first is no header if its label comes again."""
        labels = self.columns[self.label]
        texts = self.columns[self.text]
        comes_again = self.first[self.label].strip() in labels
        return len(self.places) == 2 and comes_again and len(set(labels)) < len(set(texts)) and not self.is_named

    @property
    def is_by_intent(self) -> bool:
        """Tell whether there are three or more columns of sentences, each under a shorter name."""
        are_sentences = all(self.words(place) > 1.5 and not has_repeats(self.columns[place]) for place in self.places)
        are_names = sum(len(self.first[place].split()) for place in self.places) < 0.7 * sum(
            map(self.words, self.places)
        )
        return len(self.places) > 2 and are_sentences and are_names and not self.is_named


def are_pairs(rows: list[list[str]]) -> bool:
    """Tell whether these rows seem to be sentences and labels, under any header or none."""
    shape = _Shape(rows)
    labels = shape.columns[shape.label]
    return len(shape.places) > 1 and shape.words(shape.text) > 1.5 and (shape.is_pairs or has_repeats(labels))


def read(source: Source, sheets: list[Sheet]) -> tuple[str, Iterator[Row]]:
    """Read a table in which no header was found. Return the name of its layout and its rows, or refuse it."""
    columns = source.columns
    sheet = sheets[0]
    lines = iter(sheet.lines)
    opening = opening_of(lines, _ROWS_LOOKED_AT)
    shape = _Shape([cells for _, cells in opening if filled(cells)])
    first_number, _ = opening[0]
    has_only_names = first_number == 0
    sheet = sheet._replace(lines=chain(opening, lines))
    layout = columns.layout
    if not (layout or columns.text or columns.label or len(sheets) > 1):
        if shape.is_pairs:
            layout = "no-header"
        elif shape.is_by_intent:
            layout = "by-intent"
    if layout and len(sheets) > 1:
        raise BadInput(
            f"It holds several tables: {first_few([table.name for table in sheets])}. Save each as a file of its own."
        )
    if not layout or has_only_names:
        raise _refusal(source, shape, has_only_names)
    if layout == "by-intent":
        if not columns.layout:
            source.warnings.append("It is read as a column for each intent. If it is not, give --text-column.")
        return "a column for each intent", source.settled(sheet, _by_intent(source, sheet))
    return "table without a header", source.settled(sheet, _pairs(source, sheet, shape))


def _refusal(source: Source, shape: _Shape, has_only_names: bool) -> BadInput:
    """Return the error for a table whose columns are unclear. It names the options that would make them clear."""
    missing = [role for role in source.roles if not source.columns.places(role, shape.first)]
    if not missing:
        return BadInput("Its columns have names, so leave out --layout.")
    if missing == ["label"] and has_guesses(shape.first):
        return UnclearLayout("Its column 'intent' has a model's guesses. Put the right intents in a column 'label'.")
    sought = getattr(source.columns, missing[0]) or ", ".join(USUAL_NAMES[missing[0]])
    first_row = first_few([quoted(cell, 30) for cell in shape.first], 8)
    problem = f"Found no {missing[0]} column ({sought}) among {first_row}."
    if has_only_names or len(shape.places) < len(source.roles) or len(missing) < len(source.roles):
        title = " If that row is a title, remove it." if len(shape.places) == 1 and not has_only_names else ""
        return UnclearLayout(f"{problem} Name it with --{missing[0]}-column, or add one.{title}")
    named = []
    numbered = ""
    for role in missing:
        place = getattr(shape, role)
        named += [f"--{role}-column", shape.first[place][:60]]
        if len(shape.places) > 2:
            numbered += f" --{role}-column {place + 1}"
    by_intent = " If each column is an intent, give --layout by-intent." if len(missing) > 1 else ""
    return UnclearLayout(
        f"{problem} If there is no header, give --layout no-header{numbered}. "
        f"If that row is the header, name the columns, as in {shlex.join(named)}.{by_intent}"
    )


def _pairs(source: Source, sheet: Sheet, shape: _Shape) -> Iterator[Row]:
    """Yield a row for each line of a table without a header, from the columns that were given or guessed."""
    given = {role: getattr(source.columns, role) for role in source.roles}
    if any(name and not (name.isdecimal() and 0 < int(name) <= len(shape.first)) for name in given.values()):
        raise BadInput(f"With --layout no-header, name a column by its number, from 1 to {len(shape.first)}.")
    if len(shape.places) < len(given) or (len(shape.places) > 2 and not all(given.values())):
        options = " and ".join(f"--{role}-column" for role in given)
        raise BadInput(f"Its first row has {len(shape.places)} cell(s). Give the numbers of {options}, from 1.")
    numbers = {role: int(name) - 1 for role, name in given.items() if name}
    text = numbers.get("text", shape.label if numbers.get("label") == shape.text else shape.text)
    label = numbers.get("label", shape.text if text == shape.label else shape.label)
    strays = StrayMarks(sheet.delimiter, label if label != text else None)
    for number, cells in sheet.lines:
        places = filled(cells)
        if places and places[-1] >= len(shape.first):
            raise BadInput(
                f"Row {number} has {places[-1] + 1} cells, and the first {len(shape.first)}. Put a text that contains "
                "the separator in quotes. A list to predict may instead be a .txt file."
            )
        if "label" not in given and not given["text"] and places and len(cells) < len(shape.places):
            raise BadInput("Its texts seem to hold the separator. Name it .txt, and each line is one text.")
        if any(isinstance(cell, Nested) for cell in cells):
            raise BadInput(f"Row {number} has a list or an object in one cell. Give each row one text and label.")
        strays.see(number, cells)
        if (
            "label" in given
            and len(cells) == len(shape.first)
            and all(map(names_a_column, cells))
            and source.is_header(cells)
        ):
            source.ledger.settle_line(sheet, number)
        elif places or "label" not in given:
            padded = cells + [""] * len(shape.first)
            yield Row(padded[text], padded[label], number)
    source.warnings += strays.warnings()


def _by_intent(source: Source, sheet: Sheet) -> Iterator[Row]:
    """Yield a row for each filled cell of a table that has a column for each intent, under its name."""
    lines = iter(sheet.lines)
    number, intents = next(line for line in lines if filled(line[1]))
    source.ledger.settle_line(sheet, number)
    for number, cells in lines:
        for place in filled(cells):
            if place >= len(intents) or not intents[place].strip():
                raise BadInput(f"Row {number} has {quoted(cells[place], 30)} in a column without a name. Move it.")
            yield Row(cells[place], intents[place], number)
