"""`study check`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from study.cli.output import show
from study.options import (
    Added,
    LabelledFileOptions,
    Name,
    Option,
)
from study.text import count, quoted

_SHOWN = 40


class CheckOptions(LabelledFileOptions):
    file: Annotated[Path, Option("A file or folder of sentences.", "FILE", positional=True)]
    labels: Annotated[bool, Option("Also look for wrong labels. This encodes the texts.")] = False
    format: Annotated[Literal["text", "json"], Option("How to show it.", "text|json")] = "text"
    model: Annotated[Name | None, Option("The encoder to check with. By default, all-MiniLM-L6-v2.", "ID")] = None
    add: Added = ()


def check(options: CheckOptions) -> None:
    """Show what is read from a file, and all warnings, without training."""
    from study.data.facts import facts_of
    from study.data.loading import read_own
    from study.data.readers.columns import Columns
    from trainers.settings import Settings

    contents, model = read_own(options.file, Columns.of(options), options.add), options.model or Settings().model
    found = facts_of(contents, model)
    if options.labels:
        from study.analysis.wrong_labels import check_labels

        found |= check_labels(contents.rows, model)
    for line in [json.dumps(found)] if options.format == "json" else _as_lines(found):
        show(line)


def _as_lines(found: dict[str, Any]) -> Iterator[str]:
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
