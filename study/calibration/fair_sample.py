"""Telling a fair sample of live messages from one that was picked. Only a fair one may set a threshold."""

import numpy as np

from study.calibration.confidence_fitting import from_held_out
from study.calibration.evidence import Evidence, JudgedRows
from study.data.dataset import Row
from study.model.messages.answering import parts_of
from trainers.features import UNKNOWN
from trainers.scores import auroc

_FEWEST_OF_A_KIND = 5
_LEAST_SHARE_OF_A_KIND = 0.08
_LEAST_AUROC = 60
# On practice bots, fair samples had at least 13 % of sure messages, even with typos, and doubtful ones had none.
# But a few doubtful messages become sure when they lose their identifiers.
_LEAST_SHARE_OF_SURE = 0.09


def has_both_kinds(rows: list[Row]) -> bool:
    """Say whether a file has enough rows in and out of scope. A file of one kind says nothing of their shares."""
    unknown = sum(row.label is None for row in rows)
    return min(unknown, len(rows) - unknown) >= max(_FEWEST_OF_A_KIND, _LEAST_SHARE_OF_A_KIND * len(rows))


def are_errors(live: Evidence) -> bool:
    """Recognise a list of a model's errors: its out-of-scope rows hardly score higher than the others."""
    return auroc(np.where(live.is_unknown, UNKNOWN, 0), live.score) <= _LEAST_AUROC


def are_doubtful(live: JudgedRows, held_out: Evidence) -> bool:
    """Recognise messages that were picked for a low confidence, for a score near the threshold, or for being rejected.

    However hard live messages are, a model is as sure of some as it is of a typical held-out sentence.
    `live` must be judged by a model that has not learnt it.
    """
    if held_out.is_unknown.all():
        return False
    confidence = from_held_out(held_out, open_share=0.5)
    of_held_out = confidence.log_chances(held_out.score, held_out.gaps)[~held_out.is_unknown, 0]
    of_live = confidence.log_chances(live.evidence.score, live.evidence.gaps)[:, 0]
    # The rest of a message counts against its request, so less is asked of a message that has parts.
    has_parts = [bool(parts_of(row.text).parts) for row in live.rows]
    typical = np.where(has_parts, np.quantile(of_held_out, 0.25), np.median(of_held_out))
    is_sure = (of_live > typical)[~live.evidence.is_unknown]
    return bool(is_sure.sum() < _LEAST_SHARE_OF_SURE * len(is_sure))
