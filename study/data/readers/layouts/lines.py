"""A `seq.in` of texts beside a `label` file, line for line, in a folder or in one for each split."""

import io
from collections import defaultdict
from pathlib import Path

from study.data.dataset import Row, Splits, split_named
from study.data.readers.source import Source
from trainers.errors import BadInput

TEXTS = "seq.in"


def read(source: Source) -> Splits | None:
    """Return the rows of `seq.in` and `label` files by split, or None if the source has none."""
    if (source.path / TEXTS).is_file():
        return {"train": _rows(source, source.path)}
    splits: dict[str, list[Row]] = defaultdict(list)
    # BANKING77-OOS and its kin have folders such as ood-oos/test.
    for path in (*sorted(source.path.glob(f"*/{TEXTS}")), *sorted(source.path.glob(f"*oos/*/{TEXTS}"))):
        if split := split_named(path.parent.name):
            is_marked = path.parent.parent != source.path
            splits[split] += [row._replace(label=None) if is_marked else row for row in _rows(source, path.parent)]
    return splits or None


def _rows(source: Source, folder: Path) -> list[Row]:
    """Pair each line of a folder's `seq.in` with the same line of its `label` file."""
    texts = _lines(source, folder / TEXTS)
    labels = _lines(source, folder / "label")
    if len(texts) != len(labels):
        where = (folder / TEXTS).relative_to(source.path)
        raise BadInput(f"{where} has {len(texts):,} lines, and its label file {len(labels):,}. Give each text a label.")
    pairs = enumerate(zip(texts, labels, strict=True), 1)
    return [Row(text, label, number) for number, (text, label) in pairs if text or label]


def _lines(source: Source, path: Path) -> list[str]:
    """Read a file's lines, stripped, and settle the file in the ledger."""
    source.ledger.settle_files([path])
    with source.inside(path) as file:
        return [line.strip() for line in io.StringIO(file.text.rstrip(), newline=None)]
