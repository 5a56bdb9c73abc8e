"""What was read from a file, and all that a user should know about it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from study.data.dataset import SPLITS, Dataset
from study.data.folds import FEWEST_INTENTS
from study.data.loading import read_own
from study.data.readers.columns import Columns
from study.data.summary import data_warnings
from study.text import count, quoted
from trainers.errors import BadInput
from trainers.pretrained.repository import open_repository
from trainers.pretrained.tokenizing import TextTokenizer
from trainers.settings import Settings

_SHOWN = 40


def check_file(path: Path, columns: Columns, model: str | None, with_labels: bool) -> dict[str, Any]:
    contents, model = read_own(path, columns), model or Settings().model
    train, dev, test = (contents.splits.get(split, []) for split in SPLITS)
    dataset = Dataset(path.stem, train, dev, test, own=True)
    sizes, warnings = Counter(row.label for row in contents.rows), list(contents.warnings)
    if len(dataset.intents) < FEWEST_INTENTS:
        warnings.append(
            f"It has {count(len(dataset.intents), 'intent')}. `study run` needs 2, and a search {FEWEST_INTENTS}."
        )
    try:
        repository = open_repository(model)
        # transformers would take seconds to import.
        tokens = (repository.folder / repository.needed("tokenizer.json")).read_text(encoding="utf-8")
        tokenizer = TextTokenizer(tokens, Settings().encoder.max_length)
    except BadInput as error:
        tokenizer = None
        warnings.append(f"The texts' lengths and language are not checked. {error}")
    found = {
        "layout": contents.layout,
        "rows": len(contents.rows),
        "splits": {split: len(rows) for split, rows in contents.splits.items()},
        "out_of_scope": sizes.pop(None, 0),
        "intents": dict(sizes.most_common()),
        "warnings": warnings + list(data_warnings(dataset, tokenizer, emoji=True)),
    }
    if with_labels:
        from study.checking.labels import check_labels

        found |= check_labels(contents.rows, model)
    return found


def as_lines(found: dict[str, Any]) -> Iterator[str]:
    splits = ", ".join(f"{size:,} {split}" for split, size in found["splits"].items())
    yield (
        f"{count(found['rows'], 'row')}{f' ({splits})' * (len(found['splits']) > 1)}, "
        f"{count(len(found['intents']), 'intent')}, {found['out_of_scope']:,} out of scope. Read as: {found['layout']}."
    )
    yield from _first([f"{size:>7,}  {name}" for name, size in found["intents"].items()])
    yield from (f"Warning: {warning}" for warning in found["warnings"])
    if "suspects" in found:
        yield f"{count(len(found['suspects']), 'label')} may be wrong{', worst first:' if found['suspects'] else '.'}"
        yield from _first([f"  {_row(each)}, is more like {_label(each['suggested'])}" for each in found["suspects"]])
    if pairs := found.get("near_copies"):
        yield "Near copies under different intents:"
        yield from _first([f"  {_row(first)}; {_row(second)}" for first, second in pairs])


def _first(lines: list[str]) -> list[str]:
    return lines[:_SHOWN] + [f"  and {len(lines) - _SHOWN:,} more: --format json has them all"] * (len(lines) > _SHOWN)


def _row(row: dict[str, Any]) -> str:
    return f"row {row['row']}, {quoted(row['text'])}, under {_label(row['label'])}"


def _label(label: str | None) -> str:
    return label or "out of scope"
