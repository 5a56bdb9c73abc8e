"""`study predict`."""

import codecs
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from study.api import load
from study.options import AllowImport, Device, FileOptions, ModelFolder, Option, Threads
from study.outputs import refuse_replacing, streaming_output
from study.text import say
from trainers.errors import BadInput, unknown_name

if TYPE_CHECKING:
    from study.model.messages.question import Question
    from study.model.streaming.answers import Answers

_FORMAT_OF_SUFFIX = {".parquet": "parquet", ".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


class PredictOptions(FileOptions):
    model: ModelFolder
    texts: Annotated[
        tuple[str, ...],
        Option("The texts. By default, the lines of standard input.", "TEXT", positional=True, many=True),
    ] = ()
    input: Annotated[
        Path | None, Option("Read the texts from a table, or from a .txt file with one a line.", "FILE")
    ] = None
    output: Annotated[Path | None, Option("Write the answers to this .parquet, .csv or .jsonl file.", "FILE")] = None
    format: Annotated[str, Option("The format of the output.", "text|jsonl|csv")] = "text"
    explain: Annotated[bool, Option("Add the closest training sentences.")] = False
    allowed: Annotated[str | None, Option("Answer only with these intents.", "A,B,...")] = None
    top: Annotated[int, Option("How many of the nearest intents to list.", "N")] = Field(3, ge=1)
    keep_columns: Annotated[bool, Option("Copy the other columns of --input to the output.")] = False
    device: Device = None
    threads: Threads = 1
    allow_import: AllowImport = ()


def predict(options: PredictOptions) -> None:
    """Name each text's intent, or say that it is unknown."""
    from study.data.readers.columns import Columns
    from study.model.messages.question import Question
    from study.model.streaming.lines import write_lines
    from study.model.streaming.texts import given_texts, read_input

    texts = list(options.texts)
    format = _format_of(options)
    if texts and options.input:
        raise BadInput("Give texts or --input, not both.")
    if len(texts) == 1 and "." in texts[0] and os.path.isfile(texts[0]):  # noqa: PTH113
        # Unlike pathlib's, this test takes any text, however long.
        say(f"'{texts[0]}' is taken as a text. To read the file of that name, use --input.")
    if options.output:
        _check_output(options.output, options.input)
    to_answer = given_texts(texts) if texts else read_input(options.input, Columns.of(options), options.keep_columns)
    model = load(options.model, options.allow_import, device=options.device, threads=options.threads)
    allowed = _names(options.allowed, model.intents)
    question = Question.of(model.intents, options.explain, allowed, min(options.top, len(model.intents)))
    ask = partial(model.predict, explain=options.explain, allowed=allowed, top=options.top)
    answers = ((ask(batch), kept) for batch, kept in to_answer.batches)
    if options.output:
        _write_file(options.output, answers, format, question, to_answer.kept_names)
    else:
        write_lines(sys.stdout.buffer, answers, format, question, to_answer.kept_names)


def _format_of(options: PredictOptions) -> str:
    """Return the format that the name of --output says, or else that of --format."""
    from study.model.streaming.lines import LINE_FORMATS

    if not options.output:
        if options.format == "parquet":
            raise BadInput("Parquet needs a file. Give --output a name that ends in .parquet.")
        if options.format not in LINE_FORMATS:
            raise unknown_name("format", options.format, LINE_FORMATS)
        return options.format
    format = _FORMAT_OF_SUFFIX.get(options.output.suffix.lower())
    if format is None:
        raise BadInput(f"Cannot tell the format of {options.output}. End its name in .parquet, .csv or .jsonl.")
    if "format" in options.model_fields_set and options.format != format:
        raise BadInput(f"The name {options.output} says {format}, and --format {options.format}. Leave out --format.")
    return format


def _check_output(output: Path, input: Path | None) -> None:
    """Refuse, before any work, an output that would replace the input or another file of the user's."""
    if input and input.resolve() == output.resolve():
        raise BadInput("--output is the file of --input. Give the answers a file of their own.")
    refuse_replacing(output, "--output")


def _write_file(
    path: Path, answers: "Answers", format: str, question: "Question", kept_names: list[str] | None
) -> None:
    """Write the answers to a file, which appears only when it has them all."""
    from study.model.streaming.lines import write_lines

    # It holds users' messages.
    with streaming_output(path, "--output", private=True) as file:
        if format == "parquet":
            from study.model.streaming.parquet import write_parquet

            write_parquet(file, answers, question, kept_names or [])
            return
        if format == "csv":
            # Excel needs the mark in front to take the file for UTF-8.
            file.write(codecs.BOM_UTF8)
        write_lines(file, answers, format, question, kept_names)


def _names(given: str | None, intents: list[str]) -> list[str] | None:
    """Split `--allowed` into the names of intents. A name may have a comma if it is the only one."""
    if given is None:
        return None
    return [given] if given in intents else [name.strip() for name in given.split(",") if name.strip()]
