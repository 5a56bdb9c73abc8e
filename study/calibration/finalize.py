"""Fitting an exported model's confidence, and moving its threshold as the user asked."""

from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from study.calibration import confidence_fitting, thresholds
from study.calibration.evidence import Evidence, JudgedRows, Validator
from study.calibration.fair_sample import are_doubtful
from study.calibration.live_evidence import live_evidence
from study.calibration.traffic import with_traffic
from study.data.dataset import Row, texts_of
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows, read_texts
from study.model.model import Model
from study.requests import ExportRequest
from study.text import first_few
from trainers.errors import BadInput

# A smaller file may lack sure messages by chance.
_FEWEST_TO_DOUBT = 30


class LiveMessages(NamedTuple):
    labelled: list[Row]
    unlabelled: list[str]
    name: str
    """Of their file."""

    @staticmethod
    def of(request: ExportRequest, intents: list[str]) -> "LiveMessages":
        if request.max_false_reject and request.min_precision:
            raise BadInput("--max-false-reject and --min-precision each set the threshold. Give one of them.")
        if request.traffic and (request.calibrate or request.max_false_reject or request.min_precision):
            raise BadInput("--traffic sets the threshold by itself. Leave out the other options that do.")
        columns = Columns.of(request, intents)
        labelled = read_rows(request.calibrate, columns, "dev") if request.calibrate else []
        texts = read_texts(request.traffic, columns) if request.traffic else []
        return LiveMessages(
            labelled, [text for text in texts if text.strip()], (request.calibrate or request.traffic or Path()).name
        )


class Aim(NamedTuple):
    open_share: float
    share_is_given: bool
    """If not, live messages say what it is."""
    threshold_is_given: bool
    """The user's recipe has set it, and live messages leave it there."""
    repeats: int


def calibrated(
    model: Model, validator: Validator, aim: Aim, request: ExportRequest, live: LiveMessages
) -> tuple[Model, list[str]]:
    """Fit the confidence and set the threshold. Return the model, and notes for the user.

    The best evidence is `--calibrate`'s file, then added live messages, then folds.
    """
    folds = validator.with_intents_hidden(aim.repeats)
    rows, picked, notes = live_evidence(validator, folds)
    held_out = folds.without(picked).evidence
    source, new = "the live messages that it has learnt", _not_learnt(model, live, notes)
    is_calibrating = bool(new) and (2 * len(new) >= len(live.labelled) or not len(rows.rank))
    if is_calibrating:
        judged = JudgedRows.of(new, model.verdict(texts_of(new)), model.intents)
        if len(new) >= _FEWEST_TO_DOUBT and judged.evidence.is_mixed and are_doubtful(judged, held_out):
            notes.append(f"{live.name} has only doubtful messages, so it sets no threshold. Label a random sample.")
            is_calibrating = False
        else:
            source, rows = live.name, judged.evidence
    is_live, given = bool(len(rows.rank)), aim.open_share if aim.share_is_given else None
    confidence = confidence_fitting.from_held_out(held_out, aim.open_share)
    # In-scope rows alone would teach it that no message is out of scope.
    model = replace(model, confidence=confidence_fitting.refitted(confidence, rows) if rows.is_mixed else confidence)
    if is_calibrating or (is_live and (request.max_false_reject or request.min_precision)):
        moved = _as_asked(request, rows, source)
    elif request.max_false_reject:
        known = _in_scope_rows(model, validator).without(picked).evidence.score
        moved = thresholds.for_false_rejects(request.max_false_reject, known, "the held-out rows")
    elif request.min_precision:
        share, distinct = aim.open_share, len(validator.protocol.split.train)
        moved = thresholds.for_precision(request.min_precision, held_out, "the held-out folds", share, distinct)
        notes.append(f"This assumes {share:.0%} out of scope. Live messages are harder: label some for --calibrate.")
    elif request.traffic:
        model, account = with_traffic(model, live.unlabelled, held_out, aim.open_share, live.name)
        return model, [*notes, account]
    elif is_live and (request.open_share or not aim.threshold_is_given):
        moved = thresholds.for_live_rows(rows, confidence_fitting.refitted(confidence, rows, given), given)
    elif request.open_share:
        moved = thresholds.for_accuracy(held_out, "the held-out folds", request.open_share)
    else:
        return model, notes
    return model.shifted(moved.shift), [*notes, moved.account]


def _as_asked(request: ExportRequest, rows: Evidence, source: str) -> thresholds.Moved:
    if request.max_false_reject:
        return thresholds.for_false_rejects(request.max_false_reject, rows.score[~rows.is_unknown], source)
    if request.min_precision:
        return thresholds.for_precision(request.min_precision, rows, source, request.open_share, len(rows.rank))
    return thresholds.for_accuracy(rows, source, request.open_share)


def _not_learnt(model: Model, live: LiveMessages, notes: list[str]) -> list[Row]:
    """The scores of rows that it has learnt say nothing of new messages."""
    new = list(compress(live.labelled, ~model.has_learnt(texts_of(live.labelled))))
    if learnt := len(live.labelled) - len(new):
        notes.append(
            f"The model has learnt from {learnt:,} of the {len(live.labelled):,} rows of {live.name}: left out."
        )
    if others := sorted({row.label for row in new if row.label} - set(model.intents)):
        notes.append(f"In {live.name}, these labels count as out of scope: {first_few(others)}.")
    return new


def _in_scope_rows(model: Model, validator: Validator) -> JudgedRows:
    """Judge the in-scope rows that are not in the model, or that take turns out of it."""
    protocol = validator.protocol
    if not protocol.keeps_dev or validator.takes_spare:
        return validator.with_rows_held()
    return validator.judged_by(model, [row for row in dict.fromkeys(protocol.split.dev + protocol.spare) if row.label])
