"""From any file or folder that we know to checked rows of text and label."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from study.data import limits, table
from study.data.archives import ARCHIVES, unpacked
from study.data.columns import Columns, clean
from study.data.dataset import SPLIT_OF_NAME, SPLITS, Row, Splits
from study.data.layouts import LAYOUTS, lines, rasa
from study.data.sheets import READERS
from study.data.source import Source, naming
from study.text import count, first_few, quoted, warn
from trainers.errors import BadInput

# More rows without a text than these, and than this share, are a fault of the file and not of a few rows.
_FEW, _FEW_SHARE = 3, 0.05


@dataclass(frozen=True)
class Contents:
    layout: str
    splits: dict[str, list[Row]]
    warnings: list[str]

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.splits.values() for row in rows]


def read_contents(path: Path, columns: Columns) -> Contents:
    return _contents(Source(path, columns))


def read_added(path: Path, columns: Columns) -> Contents:
    """Rows to add to a training file, labelled in part. They have that file's columns, or the usual ones."""
    with suppress(BadInput):
        return _contents(Source(path, Columns(unknown_label=columns.unknown_label), skips_unlabelled=True))
    return _contents(Source(path, columns, skips_unlabelled=True))


def _contents(source: Source) -> Contents:
    path = source.path
    if path.name == lines.TEXTS:
        source = replace(source, path=path.parent)
    with naming(path):
        layout, splits = _read(source)
    return Contents(layout, splits, [f"{path}: {warning}" for warning in source.warnings])


def read_rows(path: Path, columns: Columns, split: str = "test") -> list[Row]:
    """Of a file that names splits, this one. If it lacks that, all that are not test."""
    contents = read_contents(path, columns)
    taken = [split] if split in contents.splits else [name for name in contents.splits if name != "test"] or ["test"]
    only = [f"{path}: Only its {' and '.join(taken)} rows are used."] * (len(taken) < len(contents.splits))
    for warning in contents.warnings + only:
        warn(warning)
    return [row for name in taken for row in contents.splits[name]]


def read_texts(path: Path, columns: Columns, others: list[dict[str, str]] | None = None) -> list[str]:
    """`others` gets each row's other cells, if the file is a table with a header."""
    if path.suffix.lower() == ".txt" or path.name.lower().endswith(".txt.gz") or path.name == lines.TEXTS:
        with naming(path), unpacked(Source(path, columns)) as source:
            texts = [line.removesuffix("\n") for line in io.StringIO(source.text, newline=None)]
        warnings = [f"{path}: {warning}" for warning in source.warnings]
    else:
        contents = _contents(Source(path, columns, ("text",), others=others))
        texts, warnings = [row.text for row in contents.rows], contents.warnings
        # Empty rows within the table keep the answers in line with it. Those after it are only a spreadsheet's.
        while texts and not texts[-1] and not (others and any(others[len(texts) - 1].values())):
            texts.pop()
    for warning in warnings:
        warn(warning)
    return texts


def _read(packed: Source) -> tuple[str, dict[str, list[Row]]]:
    packed.path.stat()
    with unpacked(packed) as source:
        if files := _split_files(source):
            return _read_split_files(source, files)
        layout, splits = _by_content(source)
        checked = {name: rows for name in SPLITS if (rows := _checked(source, splits.get(name, ())))}
    if not checked and "label" in source.roles:
        raise BadInput("It has no rows of sentences. Add a row for each sentence.")
    return layout, checked


def _by_content(source: Source) -> tuple[str, Splits]:
    for name, read in LAYOUTS.items():
        if (splits := read(source)) is not None:
            return name, splits
    if source.path.is_dir():
        raise BadInput(
            "It has no train file, such as train.csv, and is no Rasa project or Dialogflow agent. Name a single file."
        )
    return table.read(source)


def _split_files(source: Source) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(source.path.iterdir()) if source.path.is_dir() else ():
        inner = path.with_suffix("") if path.suffix.lower() in ARCHIVES else path
        if inner.suffix.lower() in (*READERS, *rasa.SUFFIXES) and (split := SPLIT_OF_NAME.get(inner.stem.lower())):
            if split in files:
                raise BadInput(f"It has both {files[split].name} and {path.name}. Keep one of them.")
            files[split] = path
    return files if "train" in files else {}


def _read_split_files(source: Source, files: dict[str, Path]) -> tuple[str, dict[str, list[Row]]]:
    splits = {}
    for split in (split for split in SPLITS if split in files):
        with source.inside(files[split]) as file:
            splits[split] = [row for rows in _read(file)[1].values() for row in rows]
    return "a file for each split", splits


def _checked(source: Source, given: Iterable[Row]) -> list[Row]:
    rows = list(_cleaned(given))
    if "label" not in source.roles:
        return rows
    unknown = source.columns.unknown_label and clean(source.columns.unknown_label).strip()
    empty = [row for row in rows if not row.text]
    if len(empty) > max(_FEW, _FEW_SHARE * len(rows)):
        raise BadInput(f"There is no text in row {_shown(empty)}. Fill them in, or remove those rows.")
    if empty:
        source.warnings.append(f"Skipped {count(len(empty), 'row')} without a text: row {_shown(empty)}.")
    if unlabelled := [row for row in rows if row.text and row.label == ""]:
        if not source.skips_unlabelled or len(unlabelled) == len(rows):
            raise BadInput(f"There is no label in row {_shown(unlabelled)}. Fill it in, or remove the row.")
        source.warnings.append(f"Skipped {count(len(unlabelled), 'row')} without a label.")
    if long := [row.number for row in rows if len(row.text) > limits.MOST_CHARACTERS]:
        raise BadInput(f"Row {first_few(long)} has over {limits.MOST_CHARACTERS:,} characters. Shorten it.")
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
