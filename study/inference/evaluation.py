"""Scoring a model's predictions against labels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from study.data.dataset import Row
from study.inference.prediction import Prediction
from study.reports.cells import SCORE_NAMES
from study.text import count, first_few
from trainers.features import UNKNOWN
from trainers.scores import score

_WORST_SHOWN = 5


def evaluate(intents: list[str], rows: Sequence[Row], predictions: Sequence[Prediction]) -> dict[str, Any]:
    """In percent, and None where undefined. A label that the model doesn't have counts as out of scope."""
    index: dict[str | None, int] = {name: i for i, name in enumerate(intents)}
    labels = np.array([index.get(row.label, UNKNOWN) for row in rows])
    predicted = np.array([index.get(prediction.intent, UNKNOWN) for prediction in predictions])
    unknown, rejected = labels == UNKNOWN, predicted == UNKNOWN
    both_kinds = unknown.any() and not unknown.all()
    _, _, f1, sizes = precision_recall_fscore_support(labels, predicted, labels=range(len(intents)), zero_division=0)
    worst = [i for i in np.argsort(f1, kind="stable") if sizes[i] and f1[i] < 1][:_WORST_SHOWN]
    return {
        **score(labels, predicted, len(intents))._asdict(),
        "false_reject": _percent(rejected[~unknown]),
        "false_accept": _percent(~rejected[unknown]),
        "auroc": 100 * float(roc_auc_score(unknown, [p.score for p in predictions])) if both_kinds else None,
        "rows": len(rows),
        "unknown_rows": int(unknown.sum()),
        "unknown_labels": sorted({row.label for row in rows if row.label and row.label not in index}),
        "worst_intents": [
            {
                "intent": intents[i],
                "f1": 100 * float(f1[i]),
                "rows": int(sizes[i]),
                "rejected": int(rejected[labels == i].sum()),
            }
            for i in worst
        ],
    }


def _percent(flags: np.ndarray) -> float | None:
    return 100 * float(flags.mean()) if len(flags) else None


def as_lines(scores: dict[str, Any]) -> Iterator[str]:
    yield f"{count(scores['rows'], 'row')}, {scores['unknown_rows']:,} of them out of scope. In percent:"
    rates = {"false_reject": "False rejects", "false_accept": "False accepts", "auroc": "AUROC"}
    for name, title in (SCORE_NAMES | rates).items():
        yield f"  {title:<14}{'n/a' if scores[name] is None else format(scores[name], '.2f'):>7}"
    if scores["unknown_labels"]:
        yield f"Counted as out of scope, as the model has no such intent: {first_few(scores['unknown_labels'])}."
    if scores["worst_intents"]:
        yield "Worst intents:"
    for worst in scores["worst_intents"]:
        rows = f"{count(worst['rows'], 'row')}, {worst['rejected']} rejected"
        yield f"  F1 {worst['f1']:6.2f}  {worst['intent']} ({rows})"
