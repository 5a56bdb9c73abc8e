"""`study export`, and the commands that use an exported model."""

import json
import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from study.api import load
from study.cli.output import say, show
from study.options import AllowImport, LabelColumn, Language, Layout, Option, Options, TextColumn, UnknownLabel
from study.requests import ExportRequest
from study.text import count, warn
from trainers.errors import BadInput, unknown_name

ModelFolder = Annotated[Path, Option("A folder that `study export` wrote.", "MODEL", positional=True)]
Threads = Annotated[int, Field(ge=1), Option("More are faster for many texts, if the cores are idle.", "N")]


def export(request: ExportRequest) -> None:
    """Write a study's model to a folder that stands alone."""
    from study.exporting.export import export_model

    for line in export_model(request)[1]:
        say(line)


class PredictOptions(Options):
    model: ModelFolder
    texts: Annotated[tuple[str, ...], Option("By default, standard input.", "TEXT", positional=True, many=True)] = ()
    input: Annotated[Path | None, Option("A table, or a .txt file with one text a line.", "FILE")] = None
    format: Annotated[str, Option("One line for each text.", "text|jsonl|csv")] = "text"
    explain: Annotated[bool, Option("Add the closest training sentences.")] = False
    keep_columns: Annotated[bool, Option("Add the other columns of --input.")] = False
    text_column: TextColumn = None
    layout: Layout = None
    language: Language = None
    threads: Threads = 1
    allow_import: AllowImport = ()


def predict(options: PredictOptions) -> None:
    """Name each text's intent, or say that it is unknown."""
    from study.data.columns import Columns
    from study.inference.streaming import LINE_FORMATS, batches_of_texts, write_lines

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


class EvaluateOptions(Options):
    model: ModelFolder
    file: Annotated[Path, Option("Texts and their intents.", "FILE", positional=True)]
    format: Annotated[str, Option("How to show the scores.", "text|json")] = "text"
    errors: Annotated[Path | None, Option("Write the wrong rows here, as CSV to correct and add.", "FILE")] = None
    against: Annotated[Path | None, Option("Count what it fixes and breaks beside this model.", "MODEL")] = None
    text_column: TextColumn = None
    label_column: LabelColumn = None
    unknown_label: UnknownLabel = None
    layout: Layout = None
    language: Language = None
    threads: Threads = 1
    allow_import: AllowImport = ()


def evaluate(options: EvaluateOptions) -> None:
    """Score a model on a labelled file."""
    from study.data.columns import Columns
    from study.data.dataset import texts_of
    from study.data.reading import read_rows
    from study.data.row_checks import refuse_misspelt_intents
    from study.inference import evaluation
    from trainers.common.files import write_atomically

    if options.format not in ("text", "json"):
        raise unknown_name("format", options.format, ("text", "json"))
    rows = read_rows(options.file, Columns.of(options))
    if options.errors and (
        options.errors.suffix.lower() != ".csv" or options.errors.resolve() == options.file.resolve()
    ):
        raise BadInput("Give --errors a file of its own, with a name that ends in .csv.")
    classifier, texts = load(options.model, options.allow_import, threads=options.threads), texts_of(rows)
    other = load(options.against, options.allow_import, threads=options.threads) if options.against else None
    refuse_misspelt_intents(options.file, rows, classifier.intents)
    predictions = classifier.predict(texts, explain=bool(options.errors))
    scores = evaluation.evaluate(classifier.intents, rows, predictions)
    scores["warnings"] = evaluation.learnt_rows_warning(classifier, rows, options.file.name)
    if other:
        # A row of an intent that only one of them has is wrong for the other, even if that rejects it.
        intents = classifier.intents + other.intents
        right, before = (evaluation.are_right(intents, rows, each) for each in (predictions, other.predict(texts)))
        scores["against"] = evaluation.compared(rows, right, before)
        scores["warnings"] += [
            f"{options.against}: {line}" for line in evaluation.learnt_rows_warning(other, rows, options.file.name)
        ]
    for warning in scores["warnings"]:
        warn(warning)
    for line in [json.dumps(scores)] if options.format == "json" else evaluation.as_lines(scores):
        show(line)
    if options.errors:
        wrong = (~evaluation.are_right(classifier.intents, rows, predictions)).nonzero()[0]
        label = options.unknown_label or "oos"
        write_atomically(
            options.errors, evaluation.errors_as_csv([rows[i] for i in wrong], [predictions[i] for i in wrong], label)
        )
        say(f"{options.errors} has the {count(len(wrong), 'wrong row')}.")


class DiscoverOptions(Options):
    model: ModelFolder
    file: Annotated[Path, Option("Live messages: a table, or a .txt file with one a line.", "FILE", positional=True)]
    groups: Annotated[int | None, Option("How many groups to make. By default it finds that out.", "N")] = Field(
        None, ge=1
    )
    all: Annotated[bool, Option("Group all messages, and not only the rejected ones.")] = False
    format: Annotated[Literal["text", "jsonl", "csv"], Option("csv is a table to label.", "text|jsonl|csv")] = "text"
    text_column: TextColumn = None
    layout: Layout = None
    language: Language = None
    threads: Threads = 1
    allow_import: AllowImport = ()


def discover(options: DiscoverOptions) -> None:
    """Group the messages that a model rejects, to find the intents that it lacks."""
    from study.data.columns import Columns
    from study.data.reading import read_texts
    from study.inference import discovery
    from study.inference.streaming import write

    messages = read_texts(options.file, Columns.of(options))
    groups = discovery.discover(
        load(options.model, options.allow_import, threads=options.threads), messages, options.groups, options.all
    )
    write(discovery.GROUP_FORMATS[options.format](groups, messages))


class ServeOptions(Options):
    model: ModelFolder
    host: Annotated[str, Option("Beyond loopback, it needs STUDY_TOKEN or --no-token.", "ADDRESS")] = "127.0.0.1"
    port: Annotated[int, Option("0 takes any free one.", "N")] = Field(8000, ge=0, le=65535)
    no_token: Annotated[bool, Option("Let anyone who reaches --host use the model.")] = False
    log: Annotated[Path | None, Option("Add each message and its answer to this .jsonl file.", "FILE")] = None
    threads: Threads = 1
    allow_import: AllowImport = ()


def serve(options: ServeOptions) -> None:
    """Answer over HTTP: /predict, Rasa's /model/parse, /health, /metrics and /docs."""
    from study.serving import server

    with server.bound_socket(options.host, options.port, options.no_token) as bound:
        log = server.message_log(options.log)
        model = load(options.model, options.allow_import, threads=options.threads)
        model.predict("a first text")
        bound.listen()
        host, port = bound.getsockname()[:2]
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        say(f"Serving {count(len(model.intents), 'intent')} at http://{address}/docs")
        server.serve(model, bound, log)
