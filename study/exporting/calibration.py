"""Fitting an exported model's confidence, and moving its threshold as the user asked."""

from typing import NamedTuple

import numpy as np

from study.data.dataset import Row, texts_of
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows, read_texts
from study.execute.pipeline import TrainedEncoder
from study.exporting import confidence, evidence, thresholds
from study.exporting.choosing import Choice
from study.exporting.evidence import Evidence
from study.model.evaluation import learnt_rows_warning
from study.model.model import Model
from study.plan.searches import REPEATS
from study.requests import ExportRequest
from study.text import first_few
from trainers.errors import BadInput
from trainers.features import UNKNOWN


class LiveMessages(NamedTuple):
    labelled: list[Row]
    unlabelled: list[str]

    @staticmethod
    def of(request: ExportRequest) -> "LiveMessages":
        if request.max_false_reject and request.min_precision:
            raise BadInput("--max-false-reject and --min-precision each set the threshold. Give one of them.")
        if request.traffic and (request.calibrate or request.max_false_reject or request.min_precision):
            raise BadInput("--traffic sets the threshold by itself. Leave out the other options that do.")
        columns = Columns.of(request)
        labelled = read_rows(request.calibrate, columns, "dev") if request.calibrate else []
        texts = read_texts(request.traffic, columns) if request.traffic else []
        return LiveMessages(labelled, [text for text in texts if text.strip()])


def calibrate(
    model: Model, trained: TrainedEncoder, choice: Choice, request: ExportRequest, live: LiveMessages
) -> list[str]:
    """It changes the model, and says how."""
    training, notes = trained.training, []
    share = request.open_share or (choice.found or {}).get("open_share") or training.settings.boundary.open_share
    repeats = REPEATS if choice.found or not training.settings.encoder.epochs else 1
    rows = held_out = evidence.with_intents_hidden(trained.pipeline, training, repeats)
    model._confidence, source = confidence.from_held_out(held_out, share), "the held-out folds"
    if request.calibrate:
        rows = Evidence.of(model._verdict(texts_of(live.labelled)), training.open_set.labels(live.labelled))
        source = request.calibrate.name
        # In-scope rows alone would teach it that no message is out of scope.
        model._confidence = confidence.refitted(model._confidence, rows) if rows.is_mixed else model._confidence
        if others := sorted({row.label for row in live.labelled if row.label} - set(model.intents)):
            notes.append(f"In {source}, these labels count as out of scope: {first_few(others)}.")
        notes += learnt_rows_warning(model, live.labelled, source)

    if request.max_false_reject:
        known = rows.score[~rows.is_unknown] if request.calibrate else _spare_scores(model, trained)
        moved = thresholds.for_false_rejects(
            request.max_false_reject, known, source if request.calibrate else "the held-out rows"
        )
    elif request.min_precision and request.calibrate:
        moved = thresholds.for_precision(request.min_precision, rows, source, request.open_share, len(rows.rank))
    elif request.min_precision:
        moved = thresholds.for_precision(request.min_precision, rows, source, share, len(training.open_set.train))
        notes.append(f"This assumes {share:.0%} out of scope. Live messages are harder: label some for --calibrate.")
    elif request.traffic:
        moved = thresholds.for_traffic(model._verdict(live.unlabelled).score, held_out, share, request.traffic.name)
    elif request.calibrate or request.open_share:
        moved = thresholds.for_accuracy(rows, source, request.open_share)
    else:
        return notes
    model._boundary, model._confidence = (
        model._boundary.shifted(moved.shift),
        model._confidence.after_shift(moved.shift),
    )
    return [*notes, moved.account]


def _spare_scores(model: Model, trained: TrainedEncoder) -> np.ndarray:
    """Of in-scope rows that are not in the model, or that take turns out of it."""
    if trained.training.open_set.pool:
        return evidence.with_rows_held(trained.pipeline, trained.training).score
    dataset = trained.pipeline.inputs.datasets[trained.training.dataset]
    spare = trained.dev.joined(trained.test) if dataset.own and "test" in dataset.made else trained.dev
    return model._boundary.judge(spare.select(spare.labels != UNKNOWN)).score
