"""From any file or folder that we know to checked rows of text and label."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from study.data.dataset import SPLITS, Row, Splits
from study.data.readers import split_files, table
from study.data.readers.archives import unpacked
from study.data.readers.class_names import declared_names
from study.data.readers.columns import Columns
from study.data.readers.layouts import LAYOUTS, lines
from study.data.readers.ledger import Ledger
from study.data.readers.limits import within_limits
from study.data.readers.row_checks import checked
from study.data.readers.source import Source, UnclearLayout, naming
from study.text import count, warn
from trainers.errors import BadInput


@dataclass(frozen=True)
class Contents:
    """This holds the rows that were read from a file or folder, by split, and what was noticed on the way."""

    layout: str
    splits: dict[str, list[Row]]
    warnings: list[str]
    marks: set[str]
    """These labels were taken to mean out of scope."""
    out_of_scope_intent: str | None = None
    """This is the one among the marks that a Rasa bot has rules for."""
    left_out: tuple[str, ...] = ()
    """The export has these beside its sentences and intents, such as "entities"."""

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.splits.values() for row in rows]


def read_contents(path: Path, columns: Columns) -> Contents:
    """Read a file or folder of any known format, and return its checked rows."""
    return _contents(Source(path, columns))


def read_added(path: Path, columns: Columns) -> Contents:
    """Read a file of `--add`, which may be labelled only in part.

    Its columns are first sought under the training file's names, and then under the usual ones.
    """
    for label, text in product(dict.fromkeys([columns.label, None]), dict.fromkeys([columns.text, None])):
        with suppress(UnclearLayout):
            return _to_add(path, replace(columns, text=text, label=label, layout=None))
    return _to_add(path, columns)


def _to_add(path: Path, columns: Columns) -> Contents:
    """Read a file of `--add` with these columns. If it has a test split beside others, leave that out."""
    contents = _contents(Source(path, columns, is_added=True))
    if len(contents.splits) > 1 and "test" in contents.splits:
        test_rows = contents.splits.pop("test")
        contents.warnings.append(f"{path}: Not added: its {count(len(test_rows), 'test row')}.")
    return contents


def _contents(source: Source) -> Contents:
    """Read a source, and put its path before each of its warnings and errors."""
    path = source.path
    if path.name == lines.TEXTS:
        source = replace(source, path=path.parent)
    with naming(path):
        layout, splits = _read(source)
    warnings = [f"{path}: {warning}" for warning in source.warnings]
    marks = source.marks_used
    of_rasa = sorted(marks - {"nlu_fallback"}) if layout.startswith("Rasa") else []
    named = "out_of_scope" if "out_of_scope" in marks else next(iter(of_rasa), None)
    return Contents(layout, splits, warnings, marks, named, tuple(sorted(source.left_out)))


def read_rows(path: Path, columns: Columns, split: str = "test") -> list[Row]:
    """Read the rows of one split, and print the warnings.

    If the file lacks that split, take all but its test rows, or those if it has no others.
    """
    contents = read_contents(path, columns)
    fallback = [name for name in contents.splits if name != "test"] or ["test"]
    taken = [split] if split in contents.splits else fallback
    warnings = list(contents.warnings)
    if len(taken) < len(contents.splits):
        warnings.append(f"{path}: Only its {' and '.join(taken)} rows are used.")
    for warning in warnings:
        warn(warning)
    return [row for name in taken for row in contents.splits[name]]


def is_a_list_of_lines(path: Path) -> bool:
    """Tell whether a file's name says that each of its lines is one text."""
    return path.name.lower().endswith((".txt", ".txt.gz")) or path.name == lines.TEXTS


def read_texts(path: Path, columns: Columns, others: list[dict[str, str]] | None = None) -> list[str]:
    """Read the texts to predict from a file, which needs no labels, and print the warnings.

    If the file is a table with a header, each row's other cells are appended to `others`.
    """
    if is_a_list_of_lines(path):
        with naming(path), unpacked(Source(path, columns)) as source:
            texts = [line.removesuffix("\n") for line in source.lines()]
        warnings = [f"{path}: {warning}" for warning in source.warnings]
    else:
        contents = _contents(Source(path, columns, ("text",), others=others))
        texts = [row.text for row in contents.rows]
        warnings = contents.warnings
    for warning in warnings:
        warn(warning)
    return texts


def _read(packed: Source) -> tuple[str, dict[str, list[Row]]]:
    """Unpack and read a source, and warn of whatever was not read. Return its layout's name and its rows by split."""
    packed.path.stat()
    with unpacked(replace(packed, ledger=Ledger())) as source:
        layout, splits = _read_unpacked(source)
        rows = [row for rows in splits.values() for row in rows]
        source.warnings += source.ledger.unread(source.path, rows, source.marks_used)
    if not splits and "label" in source.roles:
        raise BadInput("It has no rows of sentences. Add a row for each sentence.")
    return layout, splits


def _read_unpacked(source: Source) -> tuple[str, dict[str, list[Row]]]:
    """Try each layout in turn on a source that is no archive. Return the layout's name and the rows by split."""
    if files := split_files.plain_files(source):
        return "a file for each split", _read_split_files(source, source.path, files)
    for layout, read in LAYOUTS.items():
        if (splits := read(source)) is not None:
            return layout, _checked(source, splits)
    if not source.path.is_dir():
        layout, splits = table.read(source)
        return layout, _checked(source, splits)
    # This comes last, as an export may have such files too.
    if sharded := split_files.shards(source):
        return "files for each split", _read_split_files(source, *sharded)
    if any(source.path.glob("**/data-*.arrow")):
        raise BadInput(
            "It is a dataset that `save_to_disk` wrote. Save each split with `to_parquet`, as train.parquet."
        )
    raise BadInput("It has no train file, such as train.csv, and is no bot platform's export. Name a single file.")


def _checked(source: Source, splits: Splits) -> dict[str, list[Row]]:
    """Check each split's rows, and return the splits that have any."""
    rows_by_split = {name: checked(source, splits.get(name, ())) for name in SPLITS}
    return {name: rows for name, rows in rows_by_split.items() if rows}


def _read_split_files(source: Source, folder: Path, files: split_files.SplitFiles) -> dict[str, list[Row]]:
    """Read each split from its own files, with any names that the dataset declares for its labels."""
    named = replace(source, class_names=declared_names(source, folder))
    splits = {}
    for split in SPLITS:
        if split in files:
            source.ledger.settle_files(files[split])
            splits[split] = list(within_limits(_rows_of_split(named, split, files[split])))
    return splits


def _rows_of_split(source: Source, split: str, paths: list[Path]) -> Iterator[Row]:
    """Read a split's files in order. The numbers of the rows go on from one file to the next."""
    before = 0
    for path in paths:
        with source.inside(path) as file:
            rows = table.placed(split, _read(file)[1])[split]
        yield from (row._replace(number=before + row.number) for row in rows)
        before += max((row.number for row in rows), default=0)
