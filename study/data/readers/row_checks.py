"""What every row must be, whichever reader gave it."""

import re
from collections.abc import Iterable
from pathlib import Path

from study.data.dataset import Row
from study.data.readers import limits
from study.data.readers.source import Source
from study.data.readers.spelling import as_label, clean, is_a_mark, label_key
from study.text import count, first_few, quoted
from trainers.errors import BadInput

# More rows without a text than these, and than this share, are a fault of the file and not of a few rows.
_FEW = 3
_FEW_SHARE = 0.05
# Our own tables have it, so that a spreadsheet runs no formula.
_APOSTROPHE = re.compile(r"^'(?=[=+@-])")


def checked(source: Source, given: Iterable[Row]) -> list[Row]:
    """Clean and check a reader's rows. Return the usable ones, with None as the label of those out of scope."""
    # An export's rows are numbered in their order.
    rows = [cleaned(source, row, number) for number, row in enumerate(limits.within_limits(given), 1)]
    if "label" not in source.roles:
        return rows
    empty = [row for row in rows if not row.text]
    if len(empty) > max(_FEW, _FEW_SHARE * len(rows)):
        raise BadInput(f"There is no text in row {_shown(empty)}. Fill them in, or remove those rows.")
    if empty:
        source.warnings.append(f"Skipped {count(len(empty), 'row')} without a text: row {_shown(empty)}.")
    if unlabelled := [row for row in rows if row.text and row.label == ""]:
        if not source.is_added or len(unlabelled) == len(rows):
            raise BadInput(f"There is no label in row {_shown(unlabelled)}. Fill it in, or remove the row.")
        source.warnings.append(f"Skipped {count(len(unlabelled), 'row')} without a label: row {_shown(unlabelled)}.")
    if long := [row.number for row in rows if len(row.text) > limits.MOST_CHARACTERS]:
        raise BadInput(f"Row {first_few(long)} has over {limits.MOST_CHARACTERS:,} characters. Shorten it.")
    meanings = _meanings(source, {row.label for row in rows})
    usable = [row for row in rows if row.text and row.label != ""]
    return [Row(row.text, meanings[row.label], row.number, picked=row.picked) for row in usable]


def cleaned(source: Source, row: Row, number: int) -> Row:
    """Return the row with its text and label in one spelling, and with `number` if it has no number yet."""
    text = clean(row.text).strip()
    label = row.label and as_label(row.label)
    if source.is_added or row.picked:
        text = _APOSTROPHE.sub("", text)
        label = label and _APOSTROPHE.sub("", label)
    return Row(text, label, row.number or number, picked=row.picked)


def _meanings(source: Source, labels: set[str | None]) -> dict[str | None, str | None]:
    """Map each label to the intent that it stands for, or to None if it marks a row as out of scope."""
    unknown = as_label(source.columns.unknown_label or "")
    names = (*source.columns.intents, *source.intents)
    intents = {as_label(name): name for name in names} | {name: name for name in names}
    marks = {label for label in labels if label and (label == unknown or (is_a_mark(label) and label not in intents))}
    source.marks_used |= marks
    return {label: None if label is None or label in marks else intents.get(label, label) for label in labels}


def _shown(rows: list[Row]) -> str:
    """List the first few rows by number and text, for a message."""
    return first_few([f"{row.number} ({quoted(row.text or row.label or '', 30)})" for row in rows], 3)


def refuse_misspelt_intents(path: Path, rows: list[Row], intents: list[str]) -> None:
    """Refuse a label that differs from a model's intent only in spelling, as it would count as out of scope."""
    known = set(intents)
    by_folded = {label_key(intent): intent for intent in intents}
    for row in rows:
        if row.label and row.label not in known and (intent := by_folded.get(label_key(row.label))):
            raise BadInput(
                f"{path}: Row {row.number} has the label {quoted(row.label)}, and the model's intent is "
                f"{quoted(intent)}. Spell it the same way, or it would count as out of scope."
            )
