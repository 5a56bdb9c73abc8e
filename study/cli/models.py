"""`study export`, `study predict` and `study evaluate`."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from study.api import load
from study.cli import options as o
from study.cli.output import say, show
from trainers.errors import BadInput, unknown_name

_CHOOSING = "If the study has several models"
ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that `study export` wrote.")]


def export(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study.")],
    to: Annotated[Path, o.option("The model's folder.", "MODEL")],
    seed: Annotated[int, o.option("Whose run to export.", "N")] = 0,
    max_false_reject: Annotated[
        float | None, o.option("Set the threshold to turn away this share of in-scope texts.", "RATE")
    ] = None,
    calibrate: Annotated[Path | None, o.option("Set the threshold from these labelled live messages.", "FILE")] = None,
    model: Annotated[str | None, o.option("Where the study's encoder is now, if it has moved.", "ID|DIR")] = None,
    data_dir: o.DataDir = None,
    dataset: Annotated[str | None, o.option("Its dataset.", "NAME", _CHOOSING)] = None,
    known_ratio: Annotated[float | None, o.option("Its known ratio.", "R", _CHOOSING)] = None,
    labeled_ratio: Annotated[float | None, o.option("Its labelled ratio.", "R", _CHOOSING)] = None,
    method: Annotated[str | None, o.option("Its method.", "M", _CHOOSING)] = None,
    recipe: Annotated[str | None, o.option("Its recipe, as the report names it.", "NAME", _CHOOSING)] = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    unknown_label: o.UnknownLabel = None,
    allow_import: o.AllowImport = None,
) -> None:
    """Write a study's model to a folder that stands alone."""
    from study.exporting.export import ExportRequest, export_model

    for line in export_model(ExportRequest.of(context.params))[1]:
        say(line)


def predict(
    model: ModelFolder,
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="By default, standard input.")] = None,
    input: Annotated[Path | None, o.option("A table, or a .txt file with one text a line.", "FILE")] = None,
    format: Annotated[str, o.option("One line for each text.", "text|jsonl|csv")] = "text",
    explain: Annotated[bool, typer.Option("--explain", help="Add the closest training sentences.")] = False,
    text_column: o.TextColumn = None,
    allow_import: o.AllowImport = None,
) -> None:
    """Name each text's intent, or say that it is unknown."""
    from study.inference.streaming import LINE_FORMATS, batches_of_texts, write_lines

    if format not in LINE_FORMATS:
        raise unknown_name("format", format, LINE_FORMATS)
    if texts and input:
        raise BadInput("Give texts or --input, not both.")
    if texts and len(texts) == 1 and "." in texts[0] and os.path.isfile(texts[0]):  # noqa: PTH113
        # Unlike pathlib's, this test takes any text, however long.
        say(f"'{texts[0]}' is taken as a text. To read the file of that name, use --input.")
    batches = [texts] if texts else batches_of_texts(input, text_column)
    classifier = load(model, (allow_import or "").split(","))
    write_lines((classifier.predict(batch, explain) for batch in batches), format, explain)


def evaluate(
    model: ModelFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Texts and their intents.")],
    format: Annotated[str, o.option("How to show the scores.", "text|json")] = "text",
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    unknown_label: o.UnknownLabel = None,
    allow_import: o.AllowImport = None,
) -> None:
    """Score a model on a labelled file."""
    from study.data.dataset import texts_of
    from study.data.reading import Columns, read_rows, refuse_misspelt_intents
    from study.inference import evaluation

    if format not in ("text", "json"):
        raise unknown_name("format", format, ("text", "json"))
    rows = read_rows(file, Columns(text_column, label_column, unknown_label))
    classifier = load(model, (allow_import or "").split(","))
    refuse_misspelt_intents(file, rows, classifier.intents)
    scores = evaluation.evaluate(classifier.intents, rows, classifier.predict(texts_of(rows)))
    for line in [json.dumps(scores)] if format == "json" else evaluation.as_lines(scores):
        show(line)
