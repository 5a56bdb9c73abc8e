"""`study check`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from study.cli.output import show
from study.options import (
    LabelledFileOptions,
    Name,
    Option,
)


class CheckOptions(LabelledFileOptions):
    file: Annotated[Path, Option("A file or folder of sentences.", "FILE", positional=True)]
    labels: Annotated[bool, Option("Also look for wrong labels. This encodes the texts.")] = False
    format: Annotated[Literal["text", "json"], Option("How to show it.", "text|json")] = "text"
    model: Annotated[Name | None, Option("The encoder to check with. By default, all-MiniLM-L6-v2.", "ID")] = None


def check(options: CheckOptions) -> None:
    """Show what is read from a file, and all warnings, without training."""
    from study.checking.check import as_lines, check_file
    from study.data.readers.columns import Columns

    found = check_file(options.file, Columns.of(options), options.model, options.labels)
    for line in [json.dumps(found)] if options.format == "json" else as_lines(found):
        show(line)
