"""From any file or folder that we know to checked rows of text and label."""

import io
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from study.data.dataset import SPLITS, Row, Splits, split_named
from study.data.readers import table
from study.data.readers.archives import unpacked
from study.data.readers.columns import Columns
from study.data.readers.layouts import LAYOUTS, lines
from study.data.readers.ledger import Ledger
from study.data.readers.row_checks import checked
from study.data.readers.sheets import READERS
from study.data.readers.source import Source, UnclearLayout, naming
from study.text import count, warn
from trainers.errors import BadInput


@dataclass(frozen=True)
class Contents:
    layout: str
    splits: dict[str, list[Row]]
    warnings: list[str]
    marks: set[str]
    """The labels that were taken to mean out of scope."""
    out_of_scope_intent: str | None = None
    """The one among them that a Rasa bot has rules for."""
    left_out: tuple[str, ...] = ()
    """What an export has beside its sentences and intents, such as "entities"."""

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.splits.values() for row in rows]


def read_contents(path: Path, columns: Columns) -> Contents:
    return _contents(Source(path, columns))


def read_added(path: Path, columns: Columns) -> Contents:
    """Rows to add to a training file, labelled in part. A column that it lacks by that file's name has a usual one."""
    for label, text in product(dict.fromkeys([columns.label, None]), dict.fromkeys([columns.text, None])):
        with suppress(UnclearLayout):
            return _to_add(path, replace(columns, text=text, label=label, layout=None))
    return _to_add(path, columns)


def _to_add(path: Path, columns: Columns) -> Contents:
    contents = _contents(Source(path, columns, is_added=True))
    if len(contents.splits) > 1 and "test" in contents.splits:
        contents.warnings.append(f"{path}: Not added: its {count(len(contents.splits.pop('test')), 'test row')}.")
    return contents


def _contents(source: Source) -> Contents:
    path = source.path
    if path.name == lines.TEXTS:
        source = replace(source, path=path.parent)
    with naming(path):
        layout, splits = _read(source)
    warnings, marks = [f"{path}: {warning}" for warning in source.warnings], source.marks_used
    of_rasa = sorted(marks - {"nlu_fallback"}) if layout.startswith("Rasa") else []
    named = "out_of_scope" if "out_of_scope" in marks else next(iter(of_rasa), None)
    return Contents(layout, splits, warnings, marks, named, tuple(sorted(source.left_out)))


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
    for warning in warnings:
        warn(warning)
    return texts


def _read(packed: Source) -> tuple[str, dict[str, list[Row]]]:
    packed.path.stat()
    with unpacked(replace(packed, ledger=Ledger())) as source:
        if files := _split_files(source):
            layout, found = "a file for each split", _read_split_files(source, files)
        else:
            layout, splits = _by_content(source)
            found = {name: rows for name in SPLITS if (rows := checked(source, splits.get(name, ())))}
        rows = [row for rows in found.values() for row in rows]
        source.warnings += source.ledger.unread(source.path, rows, source.marks_used)
    if not found and "label" in source.roles:
        raise BadInput("It has no rows of sentences. Add a row for each sentence.")
    return layout, found


def _by_content(source: Source) -> tuple[str, Splits]:
    for name, read in LAYOUTS.items():
        if (splits := read(source)) is not None:
            return name, splits
    if source.path.is_dir():
        raise BadInput(
            "It has no train file, such as train.csv, and is no Rasa project, Dialogflow agent, Lex bot or "
            "Alexa skill. Name a single file."
        )
    return table.read(source)


def _split_files(source: Source) -> dict[str, Path]:
    """An archive counts only for a split that has no plain file. Rasa's reader finds its own splits."""
    files: dict[str, Path] = {}
    for suffixes in ((*(suffix + ".gz" for suffix in READERS), ".zip"), tuple(READERS)):
        own: dict[str, Path] = {}
        for path in sorted(source.path.iterdir()) if source.path.is_dir() else ():
            stem, dot, rest = path.name.lower().partition(".")
            if dot + rest in suffixes and (split := split_named(stem)) and own.setdefault(split, path) != path:
                raise BadInput(f"It has both {own[split].name} and {path.name}. Keep one of them.")
        files |= own
    return files if "train" in files else {}


def _read_split_files(source: Source, files: dict[str, Path]) -> dict[str, list[Row]]:
    source.ledger.settle_files(files.values())
    splits: dict[str, list[Row]] = {}
    for split in (split for split in SPLITS if split in files):
        with source.inside(files[split]) as file:
            splits |= table.placed(split, _read(file)[1])
    return splits
