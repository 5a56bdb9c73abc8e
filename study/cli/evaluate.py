"""`study evaluate`."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from study.api import load
from study.cli.output import show
from study.options import (
    AllowImport,
    Device,
    LabelledFileOptions,
    ModelFolder,
    Option,
    Threads,
)
from study.outputs import refuse_replacing, write_output
from study.text import count, first_few, say
from trainers.errors import BadInput, WorkFailed, unknown_name

if TYPE_CHECKING:
    from study.operations.evaluate import Evaluation

# A model may have an intent of one of these names.
_MARKS = ("oos", "out_of_scope", "out_of_domain", "no_intent")


class EvaluateOptions(LabelledFileOptions):
    model: ModelFolder
    file: Annotated[Path, Option("Texts and their intents.", "FILE", positional=True)]
    format: Annotated[str, Option("The format of the output.", "text|json")] = "text"
    errors: Annotated[Path | None, Option("Write the wrong rows here, as CSV to correct and add.", "FILE")] = None
    against: Annotated[
        Path | None, Option("Compare with this older model: count the rows that are fixed and broken.", "MODEL")
    ] = None
    fail_if_worse: Annotated[bool, Option("Exit with 1 if the model is significantly worse than --against.")] = False
    device: Device = None
    threads: Threads = 1
    allow_import: AllowImport = ()


def evaluate(options: EvaluateOptions) -> None:
    """Score a model on a labelled file."""
    from study.analysis.evaluation import as_lines
    from study.operations.evaluate import evaluate_model

    _check(options)
    load_model = partial(load, allow_import=options.allow_import, device=options.device, threads=options.threads)
    model = load_model(options.model)
    other = load_model(options.against) if options.against else None
    explain = bool(options.errors) and model.can_explain
    evaluation = evaluate_model(model, options.file, options.file.name, options, other, explain)
    scores = evaluation.scores
    for line in [json.dumps(scores)] if options.format == "json" else as_lines(scores):
        show(line)
    if options.errors:
        _write_errors(options.errors, evaluation, model.intents, options.unknown_label)
    if options.fail_if_worse and scores["against"]["worse"]:
        names = [each["intent"] or each["what"].replace("_", " ") for each in scores["against"]["worse"]]
        raise WorkFailed(f"{options.model} is worse than {options.against} in: {first_few(names)}.")


def _check(options: EvaluateOptions) -> None:
    """Refuse options that don't go together, and a file of errors that would replace data."""
    from study.data.dataset import split_named

    if options.format not in ("text", "json"):
        raise unknown_name("format", options.format, ("text", "json"))
    if options.fail_if_worse and not options.against:
        raise BadInput("--fail-if-worse needs a model to compare with. Add --against MODEL.")
    if not options.errors:
        return
    errors = options.errors.resolve()
    data = options.file.resolve()
    # In the folder that is read, a file with a split's name would be part of the data.
    is_read = errors == data or (errors.parent == data and split_named(errors.stem))
    if options.errors.suffix.lower() != ".csv" or is_read:
        raise BadInput("Give --errors a file of its own, with a name that ends in .csv.")
    refuse_replacing(options.errors, "--errors")


def _write_errors(path: Path, evaluation: "Evaluation", intents: list[str], unknown_label: str | None) -> None:
    """Write the rows that the model got wrong, as CSV."""
    from study.analysis.evaluation import are_right, errors_as_csv

    rows, predictions, _ = evaluation
    wrong = (~are_right(intents, rows, predictions)).nonzero()[0]
    label = unknown_label or next(mark for mark in _MARKS if mark not in intents)
    table = errors_as_csv([rows[i] for i in wrong], [predictions[i] for i in wrong], label)
    write_output(path, "--errors", table, private=True)
    say(f"{path} has the {count(len(wrong), 'wrong row')}.")
