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
from study.text import count, first_few, warn
from trainers.errors import BadInput, WorkFailed, unknown_name

# A model may have an intent of one of these names.
_MARKS = ("oos", "out_of_scope", "out_of_domain", "no_intent")


class EvaluateOptions(LabelledFileOptions):
    model: ModelFolder
    file: Annotated[Path, Option("Texts and their intents.", "FILE", positional=True)]
    format: Annotated[str, Option("How to show the scores.", "text|json")] = "text"
    errors: Annotated[Path | None, Option("Write the wrong rows here, as CSV to correct and add.", "FILE")] = None
    against: Annotated[Path | None, Option("Count what it fixes and breaks beside this model.", "MODEL")] = None
    fail_if_worse: Annotated[bool, Option("Exit with 1 if it is significantly worse than --against.")] = False
    threads: Threads = 1
    allow_import: AllowImport = ()


def evaluate(options: EvaluateOptions) -> None:
    """Score a model on a labelled file."""
    from study.analysis import evaluation
    from study.data.dataset import split_named
    from study.data.readers.columns import Columns
    from study.data.readers.reading import read_rows
    from study.data.readers.row_checks import refuse_misspelt_intents
    from study.outputs import refuse_replacing, write_output

    if options.format not in ("text", "json"):
        raise unknown_name("format", options.format, ("text", "json"))
    if options.fail_if_worse and not options.against:
        raise BadInput("--fail-if-worse needs a model to compare with. Add --against MODEL.")
    if errors := options.errors:
        # In the folder that is read, a file with a split's name would be part of the data.
        is_read = errors.resolve() == options.file.resolve() or (
            errors.resolve().parent == options.file.resolve() and split_named(errors.stem)
        )
        if errors.suffix.lower() != ".csv" or is_read:
            raise BadInput("Give --errors a file of its own, with a name that ends in .csv.")
        refuse_replacing(errors, "--errors")
    model = load(options.model, options.allow_import, threads=options.threads)
    rows = read_rows(options.file, Columns.of(options, model.intents))
    other = load(options.against, options.allow_import, threads=options.threads) if options.against else None
    refuse_misspelt_intents(options.file, rows, model.intents)
    scores, predictions = evaluation.scored(model, rows, options.file.name, other, bool(errors) and model.can_explain)
    for warning in scores["warnings"]:
        warn(warning)
    for line in [json.dumps(scores)] if options.format == "json" else evaluation.as_lines(scores):
        show(line)
    if errors:
        wrong = (~evaluation.are_right(model.intents, rows, predictions)).nonzero()[0]
        label = options.unknown_label or next(mark for mark in _MARKS if mark not in model.intents)
        table = evaluation.errors_as_csv([rows[i] for i in wrong], [predictions[i] for i in wrong], label)
        write_output(errors, "--errors", table, private=True)
        say(f"{errors} has the {count(len(wrong), 'wrong row')}.")
    if options.fail_if_worse and (worse := scores["against"]["worse"]):
        names = [each["intent"] or each["what"].replace("_", " ") for each in worse]
        raise WorkFailed(f"{options.model} is worse than {options.against} in: {first_few(names)}.")
