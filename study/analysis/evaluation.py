"""Scoring a model's predictions against labels."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from study.analysis.regressions import regressions
from study.data.dataset import Row, texts_of
from study.escaping import spreadsheet
from study.model.messages.question import Question
from study.model.prediction import Example, Prediction
from study.tables import PAPERS_SCORES
from study.text import count, first_few, quoted
from trainers.features import UNKNOWN
from trainers.scores import auroc, score, tally

if TYPE_CHECKING:
    from study.model.model import Model

_WORST_SHOWN, _CONFUSIONS_SHOWN, _CONFUSIONS_KEPT = 5, 8, 100
_CONFIDENCE_BINS = 10


def scored(
    model: "Model", rows: Sequence[Row], source: str, other: "Model | None" = None, explain: bool = False
) -> tuple[dict[str, Any], list[Prediction]]:
    """Its scores, with a comparison if there is another model, and its answers."""
    predictions, warnings = _answers(model, rows, source, explain)
    scores: dict[str, Any] = evaluate(model.intents, rows, predictions) | {"warnings": warnings}
    if other:
        earlier, of_other = _answers(other, rows, source)
        # A row of an intent that only one of them has is wrong for the other, even if that rejects it.
        right, before = (are_right(model.intents + other.intents, rows, each) for each in (predictions, earlier))
        scores["against"] = _compared(rows, right, before)
        scores["against"]["worse"] = regressions(_truths(model.intents + other.intents, rows), right, before)
        warnings += [line.replace("The model", "The other model") for line in of_other]
    return scores, predictions


def evaluate(intents: list[str], rows: Sequence[Row], predictions: Sequence[Prediction]) -> dict[str, Any]:
    """In percent, and None where undefined. A label that the model doesn't have counts as out of scope."""
    index: dict[str | None, int] = {name: i for i, name in enumerate(intents)}
    labels = np.array([index.get(row.label, UNKNOWN) for row in rows])
    predicted = np.array([index.get(prediction.intent, UNKNOWN) for prediction in predictions])
    unknown, rejected = labels == UNKNOWN, predicted == UNKNOWN
    both_kinds = unknown.any() and not unknown.all()
    table = _by_intent(intents, labels, predicted)
    worst = sorted((each for each in table if each["rows"] and each["f1"] < 100), key=lambda each: each["f1"])
    return {
        **score(labels, predicted, len(intents))._asdict(),
        "precision": _percent((predicted == labels)[~rejected]),
        "answered": _percent(~rejected),
        "false_reject": _percent(rejected[~unknown]),
        "false_accept": _percent(~rejected[unknown]),
        "auroc": auroc(labels, np.array([p.score for p in predictions])) if both_kinds else None,
        "calibration_error": _calibration_error(rows, predictions),
        "rows": len(rows),
        "unknown_rows": int(unknown.sum()),
        "unknown_labels": sorted({row.label for row in rows if row.label and row.label not in index}),
        "worst_intents": worst[:_WORST_SHOWN],
        "intents": sorted(table, key=lambda each: (-each["errors"], each["intent"])),
        "confusions": _confusions(intents, rows, predictions),
    }


def _percent(flags: np.ndarray) -> float | None:
    return 100 * float(flags.mean()) if len(flags) else None


def _by_intent(intents: list[str], labels: np.ndarray, predicted: np.ndarray) -> list[dict[str, Any]]:
    rejected = np.bincount(labels[predicted == UNKNOWN] + 1, minlength=len(intents) + 1)
    counts = np.vstack([tally(labels, predicted, len(intents)), rejected]).astype(int).T[1:].tolist()
    return [
        {
            "intent": intent,
            "rows": actual,
            "precision": 100 * right / claimed if claimed else None,
            "recall": 100 * right / actual if actual else None,
            "f1": 200 * right / (actual + claimed) if actual + claimed else None,
            "rejected": turned_away,
            "errors": actual + claimed - 2 * right,
        }
        for intent, (actual, claimed, right, turned_away) in zip(intents, counts, strict=True)
    ]


def _truths(intents: list[str], rows: Sequence[Row]) -> list[str | None]:
    known = set(intents)
    return [row.label if row.label in known else None for row in rows]


def _confusions(intents: list[str], rows: Sequence[Row], predictions: Sequence[Prediction]) -> list[dict[str, Any]]:
    pairs = [(label, p.intent) for label, p in zip(_truths(intents, rows), predictions, strict=True)]
    examples = dict(zip(reversed(pairs), reversed(rows), strict=True))
    wrong = Counter(pair for pair in pairs if pair[0] != pair[1]).most_common(_CONFUSIONS_KEPT)
    return [{"label": p[0], "predicted": p[1], "count": size, "example": examples[p].text} for p, size in wrong]


def _calibration_error(rows: Sequence[Row], predictions: Sequence[Prediction]) -> float:
    confidence = np.array([prediction.confidence for prediction in predictions])
    right = np.array([p.nearest == row.label for p, row in zip(predictions, rows, strict=True)])
    return calibration_error(confidence, right)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean distance between confidence and how often it is right, in bins of equal width."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return 100 * float(np.abs(np.bincount(bins, confidence - right)).sum()) / len(right)


def are_right(intents: list[str], rows: Sequence[Row], predictions: Sequence[Prediction]) -> np.ndarray:
    return np.array([p.intent == label for p, label in zip(predictions, _truths(intents, rows), strict=True)])


def _compared(rows: Sequence[Row], right: np.ndarray, right_before: np.ndarray) -> dict[str, Any]:
    """With McNemar's exact test."""
    from scipy.stats import binomtest

    fixed, broken = (np.flatnonzero(flags).tolist() for flags in (right & ~right_before, right_before & ~right))
    return {
        "accuracy": _percent(right_before),
        "fixed": len(fixed),
        "broken": len(broken),
        "p": float(binomtest(len(fixed), len(fixed) + len(broken)).pvalue) if len(fixed) + len(broken) else 1.0,
        "fixed_texts": [rows[row].text for row in fixed],
        "broken_texts": [rows[row].text for row in broken],
    }


def _answers(
    model: "Model", rows: Sequence[Row], source: str, explain: bool = False
) -> tuple[list[Prediction], list[str]]:
    """And a warning if the model has learnt from some of the rows."""
    predictions, learnt = [], []
    for part, vectors in model.predict_in_parts(texts_of(rows), Question(explain)):
        predictions += part
        learnt += model.has_learnt([each.text for each in part], vectors).tolist()
    return predictions, _learnt_rows_warning(learnt, source)


def _learnt_rows_warning(learnt: Sequence[bool], source: str) -> list[str]:
    warning = f"The model has learnt from {sum(learnt):,} of the {len(learnt):,} rows of {source}, which flatter it."
    return [warning] * any(learnt)


def errors_as_csv(rows: Sequence[Row], predictions: Sequence[Prediction], unknown_label: str) -> str:
    """A file that `--add` reads. Excel needs the mark in front to take it for UTF-8."""
    writer = csv.writer(file := io.StringIO())
    writer.writerow(["text", "label", "predicted", "confidence", "closest_example", "its_intent", "second_example"])
    for row, p in sorted(zip(rows, predictions, strict=True), key=lambda pair: -pair[1].confidence):
        cells = [row.text, row.label or unknown_label, p.intent or "", f"{p.confidence:.2f}"]
        closest, second, *_ = *p.examples, *[Example("", "", 0.0)] * 2
        writer.writerow(map(spreadsheet, [*cells, closest.text, closest.intent, second.text]))
    return f"\ufeff{file.getvalue()}"


def as_lines(scores: dict[str, Any]) -> Iterator[str]:
    yield f"{count(scores['rows'], 'row')}, {scores['unknown_rows']:,} of them out of scope. In percent:"
    rates = {
        "precision": "Precision",
        "false_reject": "False rejects",
        "false_accept": "False accepts",
        "auroc": "AUROC",
    }
    for name, title in (PAPERS_SCORES | rates).items():
        yield f"  {title:<14}{_number(scores[name], 2):>7}"
    if scores["unknown_labels"]:
        yield f"Counted as out of scope, as the model has no such intent: {first_few(scores['unknown_labels'])}."
    if other := scores.get("against"):
        chance = "more than chance" if other["p"] < 0.05 else "within chance"
        yield (
            f"Against the other model's accuracy of {other['accuracy']:.2f}: {other['fixed']:,} fixed and "
            f"{other['broken']:,} broken. That is {chance} (p = {other['p']:.2g})."
        )
        yield from (f"  {kind}: {quoted(text)}" for kind in ("fixed", "broken") for text in other[f"{kind}_texts"][:3])
        for each in other["worse"]:
            what = f"The intent {each['intent']}" if each["intent"] else each["what"].replace("_", " ").capitalize()
            yield f"{what}: worse, with {each['broken']:,} broken and {each['fixed']:,} fixed (p = {each['p']:.2g})."
    if scores["confusions"]:
        yield "Most frequent errors:"
    for each in scores["confusions"][:_CONFUSIONS_SHOWN]:
        what = f"{each['label'] or 'out of scope'} → {each['predicted'] or 'rejected'}"
        yield f"{each['count']:>7,}  {what}, as in {quoted(each['example'], 40)}"
    yield " Errors   Rows  Precision  Recall     F1  Intent"
    for each in scores["intents"]:
        precision, recall, f1 = (_number(each[name], 1) for name in ("precision", "recall", "f1"))
        yield f"{each['errors']:>7,}{each['rows']:>7,}{precision:>11}{recall:>8}{f1:>7}  {each['intent']}"


def _number(value: float | None, places: int) -> str:
    return "n/a" if value is None else f"{value:.{places}f}"
