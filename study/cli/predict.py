"""`study predict`."""

import os
from pathlib import Path
from typing import Annotated

from study.api import load
from study.cli.output import say
from study.options import AllowImport, FileOptions, ModelFolder, Option, Threads
from trainers.errors import BadInput, unknown_name


class PredictOptions(FileOptions):
    model: ModelFolder
    texts: Annotated[tuple[str, ...], Option("By default, standard input.", "TEXT", positional=True, many=True)] = ()
    input: Annotated[Path | None, Option("A table, or a .txt file with one text a line.", "FILE")] = None
    format: Annotated[str, Option("One line for each text.", "text|jsonl|csv")] = "text"
    explain: Annotated[bool, Option("Add the closest training sentences.")] = False
    keep_columns: Annotated[bool, Option("Add the other columns of --input.")] = False
    threads: Threads = 1
    allow_import: AllowImport = ()


def predict(options: PredictOptions) -> None:
    """Name each text's intent, or say that it is unknown."""
    from study.data.readers.columns import Columns
    from study.model.streaming import LINE_FORMATS, batches_of_texts, write_lines

    texts = list(options.texts)
    if options.format not in LINE_FORMATS:
        raise unknown_name("format", options.format, LINE_FORMATS)
    if texts and options.input:
        raise BadInput("Give texts or --input, not both.")
    if len(texts) == 1 and "." in texts[0] and os.path.isfile(texts[0]):  # noqa: PTH113
        # Unlike pathlib's, this test takes any text, however long.
        say(f"'{texts[0]}' is taken as a text. To read the file of that name, use --input.")
    others: list[dict[str, str]] | None = [] if options.keep_columns else None
    batches = [texts] if texts else batches_of_texts(options.input, Columns.of(options), others)
    classifier = load(options.model, options.allow_import, threads=options.threads)
    write_lines(
        (classifier.predict(batch, options.explain) for batch in batches), options.format, options.explain, others or []
    )
