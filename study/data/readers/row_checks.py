"""What every row must be, whichever reader gave it."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from study.data.dataset import Row
from study.data.readers import limits
from study.data.readers.columns import clean
from study.data.readers.source import Source
from study.text import count, first_few, quoted
from trainers.errors import BadInput

# More rows without a text than these, and than this share, are a fault of the file and not of a few rows.
_FEW, _FEW_SHARE = 3, 0.05
# Our own tables have it, so that a spreadsheet runs no formula.
_APOSTROPHE = re.compile(r"^'(?=[=+@-])")


def checked(source: Source, given: Iterable[Row]) -> list[Row]:
    rows = list(_cleaned(given))
    if "label" not in source.roles:
        return rows
    if source.is_added:
        rows = [Row(_APOSTROPHE.sub("", text), label and _APOSTROPHE.sub("", label), n) for text, label, n, *_ in rows]
    unknown = source.columns.unknown_label and clean(source.columns.unknown_label).strip()
    empty = [row for row in rows if not row.text]
    if len(empty) > max(_FEW, _FEW_SHARE * len(rows)):
        raise BadInput(f"There is no text in row {_shown(empty)}. Fill them in, or remove those rows.")
    if empty:
        source.warnings.append(f"Skipped {count(len(empty), 'row')} without a text: row {_shown(empty)}.")
    if unlabelled := [row for row in rows if row.text and row.label == ""]:
        if not source.is_added or len(unlabelled) == len(rows):
            raise BadInput(f"There is no label in row {_shown(unlabelled)}. Fill it in, or remove the row.")
        source.warnings.append(f"Skipped {count(len(unlabelled), 'row')} without a label.")
    if long := [row.number for row in rows if len(row.text) > limits.MOST_CHARACTERS]:
        raise BadInput(f"Row {first_few(long)} has over {limits.MOST_CHARACTERS:,} characters. Shorten it.")
    source.marks_used.update(unknown for row in rows if unknown and row.label == unknown)
    return [row._replace(label=None) if row.label == unknown else row for row in rows if row.text and row.label != ""]


def _cleaned(rows: Iterable[Row]) -> Iterator[Row]:
    """An export's rows are numbered in their order."""
    size = 0
    for number, row in enumerate(rows, 1):
        if number > limits.MOST_ROWS:
            raise BadInput(f"It has over {limits.MOST_ROWS:,} rows, which is the limit. Take a sample.")
        limits.refuse_beyond_the_limit(size := size + len(row.text) + len(row.label or ""), "Its texts come to")
        label = row.label and sys.intern(str(clean(row.label).strip()))
        yield Row(clean(row.text).strip(), label, row.number or number)


def _shown(rows: list[Row]) -> str:
    return first_few([f"{row.number} ({quoted(row.text or row.label or '', 30)})" for row in rows], 3)


def refuse_misspelt_intents(path: Path, rows: list[Row], intents: list[str]) -> None:
    """A label that is no intent counts as out of scope, which is surely not meant if only its case differs."""
    known, by_folded = set(intents), {intent.casefold(): intent for intent in intents}
    for row in rows:
        if row.label and row.label not in known and (intent := by_folded.get(row.label.casefold())):
            raise BadInput(
                f"{path}: Row {row.number} has the label {quoted(row.label)}, and the model's intent is "
                f"{quoted(intent)}. Spell it the same way, or it would count as out of scope."
            )
