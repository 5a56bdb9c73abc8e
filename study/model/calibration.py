"""Fitting an exported model's confidence, and moving its threshold as the user asked."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from study.data.dataset import Row, texts_of
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows, read_texts
from study.data.split import labels_of
from study.model import confidence_fitting, thresholds
from study.model.evaluation import learnt_rows_warning
from study.model.evidence import Evidence, Validator
from study.model.model import Model
from study.requests import ExportRequest
from study.text import first_few
from trainers.errors import BadInput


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


def calibrated(
    model: Model, validator: Validator, repeats: int, share: float, request: ExportRequest, live: LiveMessages
) -> tuple[Model, list[str]]:
    """And what was done to it. `share` of messages are expected to be out of scope."""
    rows = held_out = validator.with_intents_hidden(repeats)
    confidence, source, notes = confidence_fitting.from_held_out(held_out, share), "the held-out folds", []
    if request.calibrate:
        rows = Evidence.of(model.judge(texts_of(live.labelled)), labels_of(live.labelled, model.intents))
        source = request.calibrate.name
        # In-scope rows alone would teach it that no message is out of scope.
        confidence = confidence_fitting.refitted(confidence, rows) if rows.is_mixed else confidence
        if others := sorted({row.label for row in live.labelled if row.label} - set(model.intents)):
            notes.append(f"In {source}, these labels count as out of scope: {first_few(others)}.")
        notes += learnt_rows_warning(model, live.labelled, source)
    model = replace(model, confidence=confidence)
    if request.max_false_reject:
        known = rows.score[~rows.is_unknown] if request.calibrate else _spare_scores(model, validator)
        moved = thresholds.for_false_rejects(
            request.max_false_reject, known, source if request.calibrate else "the held-out rows"
        )
    elif request.min_precision and request.calibrate:
        moved = thresholds.for_precision(request.min_precision, rows, source, request.open_share, len(rows.rank))
    elif request.min_precision:
        distinct = len(validator.protocol.split.train)
        moved = thresholds.for_precision(request.min_precision, rows, source, share, distinct)
        notes.append(f"This assumes {share:.0%} out of scope. Live messages are harder: label some for --calibrate.")
    elif request.traffic:
        moved = thresholds.for_traffic(model.judge(live.unlabelled).score, held_out, share, request.traffic.name)
    elif request.calibrate or request.open_share:
        moved = thresholds.for_accuracy(rows, source, request.open_share)
    else:
        return model, notes
    return model.shifted(moved.shift), [*notes, moved.account]


def _spare_scores(model: Model, validator: Validator) -> np.ndarray:
    """Of in-scope rows that are not in the model, or that take turns out of it."""
    if not (protocol := validator.protocol).keeps_dev:
        return validator.with_rows_held().score
    rows = [row for row in dict.fromkeys(protocol.split.dev + protocol.spare) if row.label]
    return model.boundary.judge(model.featurizer.stored_features(texts_of(rows))).score
