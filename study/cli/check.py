"""`study check`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from study.cli.output import show
from study.options import Added, LabelledFileOptions, Name, Option
from study.text import count, quoted

_MOST_LINES = 40


class CheckOptions(LabelledFileOptions):
    """These are the options of `study check`."""

    file: Annotated[Path, Option("A file or folder of sentences.", "FILE", positional=True)]
    labels: Annotated[bool, Option("Also look for wrong labels. This encodes the texts.")] = False
    format: Annotated[Literal["text", "json"], Option("The format of the output.", "text|json")] = "text"
    model: Annotated[Name | None, Option("The encoder to check with. By default, all-MiniLM-L6-v2.", "NAME")] = None
    add: Added = ()


def check(options: CheckOptions) -> None:
    """Show what is read from a file, and all warnings, without training."""
    from study.data.facts import facts_of
    from study.data.loading import read_own
    from study.data.readers.columns import Columns
    from trainers.settings import Settings

    contents = read_own(options.file, Columns.of(options), options.add)
    model = options.model or Settings().model
    facts = facts_of(contents, model)
    if options.labels:
        from study.analysis.wrong_labels import check_labels

        facts |= check_labels(contents.rows, model)
    if options.format == "json":
        show(json.dumps(facts))
        return
    for line in _as_lines(facts):
        show(line)


def _as_lines(facts: dict[str, Any]) -> Iterator[str]:
    """Yield the text report: the totals, each intent's size, the warnings, and the doubtful labels if any."""
    yield _totals_line(facts)
    yield from _shortened([f"{size:>7,}  {name}" for name, size in facts["intents"].items()])
    for warning in facts["warnings"]:
        yield f"Warning: {warning}"
    if "suspects" in facts:
        suspects = facts["suspects"]
        ending = ", worst first:" if suspects else "."
        yield f"{count(len(suspects), 'label')} may be wrong{ending}"
        lines = [f"  {_row_text(row)}, is more like {_label_text(row['suggested'])}" for row in suspects]
        yield from _shortened(lines)
    if facts.get("near_copies"):
        yield "Near copies under different intents:"
        lines = [f"  {_row_text(first)}; {_row_text(second)}" for first, second in facts["near_copies"]]
        yield from _shortened(lines)


def _totals_line(facts: dict[str, Any]) -> str:
    """Write the line that counts the rows and the intents, and names the file's layout."""
    rows = count(facts["rows"], "row")
    if len(facts["splits"]) > 1:
        splits = ", ".join(f"{size:,} {split}" for split, size in facts["splits"].items())
        rows += f" ({splits})"
    intents = count(len(facts["intents"]), "intent")
    return f"{rows}, {intents}, {facts['out_of_scope']:,} out of scope. Read as: {facts['layout']}."


def _shortened(lines: list[str]) -> list[str]:
    """Return the first lines of a long list, and one that says how many more there are."""
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[:_MOST_LINES], f"  and {len(lines) - _MOST_LINES:,} more: --format json has them all"]


def _row_text(row: dict[str, Any]) -> str:
    """Describe a row by its number, its text and its label."""
    return f"row {row['row']}, {quoted(row['text'])}, under {_label_text(row['label'])}"


def _label_text(label: str | None) -> str:
    """Return a label, or "out of scope" for None."""
    return label or "out of scope"
