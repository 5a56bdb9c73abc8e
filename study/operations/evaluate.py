"""`study evaluate`: a model's scores on a labelled file."""

from pathlib import Path
from typing import Any, NamedTuple

from study.analysis.evaluation import scored
from study.data.dataset import Row
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from study.data.readers.row_checks import refuse_misspelt_intents
from study.model.model import Model
from study.model.prediction import Prediction
from study.options import LabelledFileOptions
from study.text import warn


class Evaluation(NamedTuple):
    """These are a file's rows, a model's answers to them, and the scores of those answers."""

    rows: list[Row]
    predictions: list[Prediction]
    scores: dict[str, Any]


def evaluate_model(
    model: Model, path: Path, name: str, reading: LabelledFileOptions, against: Model | None, explain: bool = False
) -> Evaluation:
    """Score a model on a file, which messages call by `name`, and log the warnings."""
    rows = read_rows(path, Columns.of(reading, model.intents))
    refuse_misspelt_intents(path, rows, model.intents)
    scores, predictions = scored(model, rows, name, against, explain)
    for warning in scores["warnings"]:
        warn(warning)
    return Evaluation(rows, predictions, scores)
