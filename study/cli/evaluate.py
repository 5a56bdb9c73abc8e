"""`study evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from study.api import load
from study.cli.output import say, show
from study.options import (
    AllowImport,
    LabelledFileOptions,
    ModelFolder,
    Option,
    Threads,
)
from study.text import count, warn
from trainers.errors import BadInput, unknown_name


class EvaluateOptions(LabelledFileOptions):
    model: ModelFolder
    file: Annotated[Path, Option("Texts and their intents.", "FILE", positional=True)]
    format: Annotated[str, Option("How to show the scores.", "text|json")] = "text"
    errors: Annotated[Path | None, Option("Write the wrong rows here, as CSV to correct and add.", "FILE")] = None
    against: Annotated[Path | None, Option("Count what it fixes and breaks beside this model.", "MODEL")] = None
    threads: Threads = 1
    allow_import: AllowImport = ()


def evaluate(options: EvaluateOptions) -> None:
    """Score a model on a labelled file."""
    from study.data.dataset import texts_of
    from study.data.readers.columns import Columns
    from study.data.readers.reading import read_rows
    from study.data.readers.row_checks import refuse_misspelt_intents
    from study.model import evaluation
    from trainers.common.files import write_atomically

    if options.format not in ("text", "json"):
        raise unknown_name("format", options.format, ("text", "json"))
    if options.errors and (
        options.errors.suffix.lower() != ".csv" or options.errors.resolve() == options.file.resolve()
    ):
        raise BadInput("Give --errors a file of its own, with a name that ends in .csv.")
    classifier = load(options.model, options.allow_import, threads=options.threads)
    texts = texts_of(rows := read_rows(options.file, Columns.of(options, classifier.intents)))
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
