"""From any file or folder that we know to checked rows of text and label."""

import io
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from study.data.dataset import SPLIT_OF_NAME, SPLITS, Row, Splits
from study.data.readers import table
from study.data.readers.archives import unpacked
from study.data.readers.columns import Columns
from study.data.readers.layouts import LAYOUTS, lines
from study.data.readers.row_checks import checked
from study.data.readers.sheets import READERS
from study.data.readers.source import Source, naming
from study.text import warn
from trainers.errors import BadInput


@dataclass(frozen=True)
class Contents:
    layout: str
    splits: dict[str, list[Row]]
    warnings: list[str]
    has_unknown_label: bool

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.splits.values() for row in rows]


def read_contents(path: Path, columns: Columns) -> Contents:
    return _contents(Source(path, columns))


def read_added(path: Path, columns: Columns) -> Contents:
    """Rows to add to a training file, labelled in part. They have that file's columns, or else the usual ones."""
    with suppress(BadInput):
        return _to_add(path, replace(columns, layout=None))
    with suppress(BadInput):
        return _to_add(path, Columns(unknown_label=columns.unknown_label))
    return _to_add(path, columns)


def _to_add(path: Path, columns: Columns) -> Contents:
    contents = _contents(Source(path, columns, is_added=True))
    if len(contents.splits) > 1 and "test" in contents.splits:
        del contents.splits["test"]
        contents.warnings.append(f"{path}: Its test rows are not added.")
    return contents


def _contents(source: Source) -> Contents:
    path = source.path
    if path.name == lines.TEXTS:
        source = replace(source, path=path.parent)
    with naming(path):
        layout, splits = _read(source)
    return Contents(layout, splits, [f"{path}: {warning}" for warning in source.warnings], bool(source.marks_used))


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
        found = {name: rows for name in SPLITS if (rows := checked(source, splits.get(name, ())))}
    if not found and "label" in source.roles:
        raise BadInput("It has no rows of sentences. Add a row for each sentence.")
    return layout, found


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
    """Archives count only where there is no plain train file. Rasa's reader finds its own splits."""
    for suffixes in (tuple(READERS), (*READERS, *(suffix + ".gz" for suffix in READERS), ".zip")):
        files: dict[str, Path] = {}
        for path in sorted(source.path.iterdir()) if source.path.is_dir() else ():
            stem, dot, rest = path.name.lower().partition(".")
            if dot + rest in suffixes and (split := SPLIT_OF_NAME.get(stem)):
                if split in files:
                    raise BadInput(f"It has both {files[split].name} and {path.name}. Keep one of them.")
                files[split] = path
        if "train" in files:
            return files
    return {}


def _read_split_files(source: Source, files: dict[str, Path]) -> tuple[str, dict[str, list[Row]]]:
    splits = {}
    for split in (split for split in SPLITS if split in files):
        with source.inside(files[split]) as file:
            splits[split] = [row for rows in _read(file)[1].values() for row in rows]
    return "a file for each split", splits
