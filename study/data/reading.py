"""From a table file to rows of text and label."""

import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from study.data.dataset import Row
from study.data.formats import HEADER_WITHIN, MOST_ROWS, Line, Nested, Sheet, read_sheets
from study.text import first_few, quoted
from trainers.errors import BadInput

MOST_CHARACTERS = 100_000
USUAL_NAMES = {
    "text": ("text", "sentence", "utterance", "query"),
    "label": ("label", "intent", "category"),
}


@dataclass(frozen=True)
class Columns:
    text: str | None = None
    label: str | None = None
    unknown_label: str | None = None

    def places(self, role: str, header: list[str]) -> list[int]:
        given = getattr(self, role)
        wanted = [_name(given)] if given else [name + s for name in USUAL_NAMES[role] for s in ("", "s")]
        taken = self.label if role == "text" else self.text
        return [i for i, cell in enumerate(header) if _name(cell) in wanted and _name(cell) != _name(taken or "")]


def clean(text: str) -> str:
    """One spelling for text that looks the same, and none of the halves of characters that JSON allows."""
    return unicodedata.normalize("NFC", re.sub("[\ud800-\udfff]", "\ufffd", text)).replace("\xa0", " ")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before whatever is wrong with it."""
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def read_rows(path: Path, columns: Columns) -> list[Row]:
    with naming(path):
        lines = _read(path, columns, ("text", "label"))
        rows = [Row(text, sys.intern(label), number) for number, (text, label) in lines]
        if not rows:
            raise BadInput("It has a header, but no rows. Add a row for each sentence.")
        for index, role in enumerate(("text", "label")):
            if empty := [row for row in rows if not row[index]]:
                shown = first_few([f"{row.number} ({quoted(row.text or str(row.label), 30)})" for row in empty], 3)
                raise BadInput(f"There is no {role} in row {shown}. Fill it in, or remove the row.")
        if long := [row.number for row in rows if len(row.text) > MOST_CHARACTERS]:
            raise BadInput(f"Row {first_few(long)} has over {MOST_CHARACTERS:,} characters. Shorten it.")
    unknown = columns.unknown_label and clean(columns.unknown_label).strip()
    return [row._replace(label=None) if row.label == unknown else row for row in rows]


def refuse_misspelt_intents(path: Path, rows: list[Row], intents: list[str]) -> None:
    """A label that is no intent counts as out of scope, which is surely not meant if only its case differs."""
    known, by_folded = set(intents), {intent.casefold(): intent for intent in intents}
    for row in rows:
        if row.label and row.label not in known and (intent := by_folded.get(row.label.casefold())):
            raise BadInput(
                f"{path}: Row {row.number} has the label {quoted(row.label)}, and the model's intent is "
                f"{quoted(intent)}. Spell it the same way, or it would count as out of scope."
            )


def read_texts(path: Path, columns: Columns) -> list[str]:
    with naming(path):
        texts = [text for _, (text,) in _read(path, columns, ("text",), every_row=True)]
    # Empty rows within the table keep the answers in line with it. Those after it are only a spreadsheet's.
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _read(path: Path, columns: Columns, roles: tuple[str, ...], every_row: bool = False) -> Iterator[Line]:
    def is_header(cells: list[str]) -> bool:
        return all(columns.places(role, cells) for role in roles)

    header, lines = _find_table(read_sheets(path, is_header), columns, roles)
    places = [_only_place(role, header, columns) for role in roles]
    names = list(map(_name, header))
    named = 1 + max(index for index, cell in enumerate(header) if cell.strip())
    for index, (number, cells) in enumerate(lines):
        if index >= MOST_ROWS:
            raise BadInput(f"It has over {MOST_ROWS:,} rows, which is the limit. Take a sample.")
        # Joined files repeat their header.
        if not every_row and (not "".join(cells).strip() or list(map(_name, cells)) == names):
            continue
        if len(cells) > len(header) and any(cell.strip() for cell in cells[named:]):
            raise BadInput(
                f"Row {number} has {len(cells)} cells, and the header {len(header)}. "
                "Put a text that contains the separator in quotes."
            )
        chosen = [cells[place] if place < len(cells) else "" for place in places]
        if nested := [cell for cell in chosen if isinstance(cell, Nested)]:
            raise BadInput(f"Row {number} has {quoted(nested[0])} in one cell. Give each row one text and label.")
        yield number, [clean(cell).strip() for cell in chosen]


def _find_table(sheets: list[Sheet], columns: Columns, roles: tuple[str, ...]) -> tuple[list[str], Iterator[Line]]:
    found, openings = {}, []
    for sheet in sheets:
        lines = iter(sheet.lines)
        for _, cells in islice(lines, HEADER_WITHIN):
            if all(columns.places(role, cells) for role in roles):
                found[sheet.name] = cells, lines
                break
            openings += [cells] if any(cells) else []
    if len(found) > 1:
        raise BadInput(f"It holds several tables: {first_few(list(found))}. Save each as a file of its own.")
    if found:
        return found.popitem()[1]
    if not openings:
        raise BadInput(f"It has no rows. It needs a table with the columns {' and '.join(roles)}.")
    likeliest = max(openings, key=lambda cells: (sum(bool(columns.places(r, cells)) for r in roles), len(cells)))
    role = next(role for role in roles if not columns.places(role, likeliest))
    sought = getattr(columns, role) or ", ".join(USUAL_NAMES[role])
    raise BadInput(
        f"Found no {role} column ({sought}) among {first_few([quoted(cell, 30) for cell in likeliest], 8)}. "
        f"Name it with --{role}-column, or add a header row."
    )


def _only_place(role: str, header: list[str], columns: Columns) -> int:
    place, *others = columns.places(role, header)
    if others:
        names = first_few([quoted(header[index]) for index in (place, *others)])
        raise BadInput(f"Several columns could be the {role}: {names}. Choose with --{role}-column, or rename one.")
    return place


def _name(cell: str) -> str:
    return clean(cell).strip().lstrip("\ufeff").casefold()
