"""`study export`, `study predict` and `study evaluate`."""

import json
import os
from pathlib import Path
from typing import Annotated

from study.api import load
from study.cli.output import say, show
from study.options import AllowImport, LabelColumn, Language, Layout, Option, Options, TextColumn, UnknownLabel
from study.requests import ExportRequest
from trainers.errors import BadInput, unknown_name

ModelFolder = Annotated[Path, Option("A folder that `study export` wrote.", "MODEL", positional=True)]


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
    text_column: TextColumn = None
    layout: Layout = None
    language: Language = None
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
    batches = [texts] if texts else batches_of_texts(options.input, Columns.of(options))
    classifier = load(options.model, options.allow_import)
    write_lines((classifier.predict(batch, options.explain) for batch in batches), options.format, options.explain)


class EvaluateOptions(Options):
    model: ModelFolder
    file: Annotated[Path, Option("Texts and their intents.", "FILE", positional=True)]
    format: Annotated[str, Option("How to show the scores.", "text|json")] = "text"
    text_column: TextColumn = None
    label_column: LabelColumn = None
    unknown_label: UnknownLabel = None
    layout: Layout = None
    language: Language = None
    allow_import: AllowImport = ()


def evaluate(options: EvaluateOptions) -> None:
    """Score a model on a labelled file."""
    from study.data.columns import Columns
    from study.data.dataset import texts_of
    from study.data.reading import read_rows, refuse_misspelt_intents
    from study.inference import evaluation

    if options.format not in ("text", "json"):
        raise unknown_name("format", options.format, ("text", "json"))
    rows = read_rows(options.file, Columns.of(options))
    classifier = load(options.model, options.allow_import)
    refuse_misspelt_intents(options.file, rows, classifier.intents)
    scores = evaluation.evaluate(classifier.intents, rows, classifier.predict(texts_of(rows)))
    for line in [json.dumps(scores)] if options.format == "json" else evaluation.as_lines(scores):
        show(line)
