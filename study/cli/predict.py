"""`study predict`."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from study.api import load
from study.options import AllowImport, FileOptions, ModelFolder, Option, Threads
from study.text import say
from trainers.errors import BadInput, unknown_name


class PredictOptions(FileOptions):
    model: ModelFolder
    texts: Annotated[tuple[str, ...], Option("By default, standard input.", "TEXT", positional=True, many=True)] = ()
    input: Annotated[Path | None, Option("A table, or a .txt file with one text a line.", "FILE")] = None
    format: Annotated[str, Option("One line for each text.", "text|jsonl|csv")] = "text"
    explain: Annotated[bool, Option("Add the closest training sentences.")] = False
    allowed: Annotated[str | None, Option("Name only these intents.", "A,B,...")] = None
    top: Annotated[int, Option("How many candidates to give.", "N")] = Field(3, ge=1)
    keep_columns: Annotated[bool, Option("Add the other columns of --input.")] = False
    threads: Threads = 1
    allow_import: AllowImport = ()


def predict(options: PredictOptions) -> None:
    """Name each text's intent, or say that it is unknown."""
    from study.data.readers.columns import Columns
    from study.model.messages.question import Question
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
    allowed = _names(options.allowed, classifier.intents)
    question = Question.of(classifier.intents, options.explain, allowed, min(options.top, len(classifier.intents)))
    answers = (classifier.predict(batch, options.explain, allowed=allowed, top=options.top) for batch in batches)
    write_lines(answers, options.format, question, others or [])


def _names(given: str | None, intents: list[str]) -> list[str] | None:
    """Split `--allowed` into the names of intents. A name may have a comma if it is the only one."""
    if given is None:
        return None
    return [given] if given in intents else [name.strip() for name in given.split(",") if name.strip()]
