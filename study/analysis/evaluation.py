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

_WORST_SHOWN = 5
_CONFUSIONS_SHOWN = 8
_CONFUSIONS_KEPT = 100
_CONFIDENCE_BINS = 10


def scored(
    model: "Model", rows: Sequence[Row], source: str, other: "Model | None" = None, explain: bool = False
) -> tuple[dict[str, Any], list[Prediction]]:
    """Predict the rows, and return the scores and the predictions. With `other`, the scores compare the two models."""
    predictions, warnings = _answers(model, rows, source, explain)
    scores: dict[str, Any] = evaluate(model.intents, rows, predictions) | {"warnings": warnings}
    if other:
        earlier, other_warnings = _answers(other, rows, source)
        # A row of an intent that only one of them has is wrong for the other, even if that rejects it.
        intents = model.intents + other.intents
        right = are_right(intents, rows, predictions)
        right_before = are_right(intents, rows, earlier)
        scores["against"] = _compared(rows, right, right_before)
        scores["against"]["worse"] = regressions(_truths(intents, rows), right, right_before)
        warnings += [line.replace("The model", "The other model") for line in other_warnings]
    return scores, predictions


def evaluate(intents: list[str], rows: Sequence[Row], predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Score the predictions against the rows' labels, in all and for each intent.

    Scores are in percent, and None where undefined. A label that is not among `intents` counts as out of scope.
    """
    index: dict[str | None, int] = {name: i for i, name in enumerate(intents)}
    labels = np.array([index.get(row.label, UNKNOWN) for row in rows])
    predicted = np.array([index.get(prediction.intent, UNKNOWN) for prediction in predictions])
    unknown = labels == UNKNOWN
    rejected = predicted == UNKNOWN
    both_kinds = unknown.any() and not unknown.all()
    table = _by_intent(intents, labels, predicted)
    worst = sorted((entry for entry in table if entry["rows"] and entry["f1"] < 100), key=lambda entry: entry["f1"])
    return {
        **score(labels, predicted, len(intents))._asdict(),
        "precision": _percent((predicted == labels)[~rejected]),
        "answered": _percent(~rejected),
        "false_reject": _percent(rejected[~unknown]),
        "false_accept": _percent(~rejected[unknown]),
        "auroc": auroc(labels, np.array([prediction.score for prediction in predictions])) if both_kinds else None,
        "calibration_error": _calibration_error(rows, predictions),
        "rows": len(rows),
        "unknown_rows": int(unknown.sum()),
        "unknown_labels": sorted({row.label for row in rows if row.label and row.label not in index}),
        "worst_intents": worst[:_WORST_SHOWN],
        "intents": sorted(table, key=lambda entry: (-entry["errors"], entry["intent"])),
        "confusions": _confusions(intents, rows, predictions),
    }


def _percent(flags: np.ndarray) -> float | None:
    """Return the percentage of the flags that are true, or None if there are none."""
    return 100 * float(flags.mean()) if len(flags) else None


def _by_intent(intents: list[str], labels: np.ndarray, predicted: np.ndarray) -> list[dict[str, Any]]:
    """Return each intent's precision, recall and F1, with its counts of rows, rejections and errors."""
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
    """Return the right answer for each row: its label, or None if that is not among the intents."""
    known = set(intents)
    return [row.label if row.label in known else None for row in rows]


def _confusions(intents: list[str], rows: Sequence[Row], predictions: Sequence[Prediction]) -> list[dict[str, Any]]:
    """Return the most frequent pairs of a label and a wrong answer, each with its count and its first example."""
    pairs = [(label, prediction.intent) for label, prediction in zip(_truths(intents, rows), predictions, strict=True)]
    examples = dict(zip(reversed(pairs), reversed(rows), strict=True))
    wrong = Counter((label, predicted) for label, predicted in pairs if label != predicted)
    return [
        {"label": label, "predicted": predicted, "count": times, "example": examples[label, predicted].text}
        for (label, predicted), times in wrong.most_common(_CONFUSIONS_KEPT)
    ]


def _calibration_error(rows: Sequence[Row], predictions: Sequence[Prediction]) -> float:
    """Return the calibration error of the predictions' confidence in their nearest intent."""
    confidence = np.array([prediction.confidence for prediction in predictions])
    right = np.array([prediction.nearest == row.label for prediction, row in zip(predictions, rows, strict=True)])
    return calibration_error(confidence, right)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """Return the mean distance in percent between confidence and how often it is right, over bins of equal width."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return 100 * float(np.abs(np.bincount(bins, confidence - right)).sum()) / len(right)


def are_right(intents: list[str], rows: Sequence[Row], predictions: Sequence[Prediction]) -> np.ndarray:
    """Tell for each row whether its prediction is right. A label that is not among `intents` should be rejected."""
    truths = _truths(intents, rows)
    return np.array([prediction.intent == truth for prediction, truth in zip(predictions, truths, strict=True)])


def _compared(rows: Sequence[Row], right: np.ndarray, right_before: np.ndarray) -> dict[str, Any]:
    """List the rows that a model has fixed and broken against an earlier one, with the p of McNemar's exact test."""
    from scipy.stats import binomtest

    fixed = np.flatnonzero(right & ~right_before).tolist()
    broken = np.flatnonzero(right_before & ~right).tolist()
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
    """Predict the rows. Return the predictions, and a warning if the model has learnt from some of the rows."""
    predictions = []
    learnt = []
    for part, vectors in model.predict_in_parts(texts_of(rows), Question(explain)):
        predictions += part
        learnt += model.has_learnt([prediction.text for prediction in part], vectors).tolist()
    return predictions, _learnt_rows_warning(learnt, source)


def _learnt_rows_warning(learnt: Sequence[bool], source: str) -> list[str]:
    """Return a list with a warning if the model has learnt from any of the rows, and otherwise an empty one."""
    if not any(learnt):
        return []
    return [f"The model has learnt from {sum(learnt):,} of the {len(learnt):,} rows of {source}, which flatter it."]


def errors_as_csv(rows: Sequence[Row], predictions: Sequence[Prediction], unknown_label: str) -> str:
    """Return these rows and their predictions as a CSV file that `--add` reads, with the most confident first."""
    file = io.StringIO()
    writer = csv.writer(file)
    no_example = Example("", "", 0.0)
    writer.writerow(["text", "label", "predicted", "confidence", "closest_example", "its_intent", "second_example"])
    for row, prediction in sorted(zip(rows, predictions, strict=True), key=lambda pair: -pair[1].confidence):
        cells = [row.text, row.label or unknown_label, prediction.intent or "", f"{prediction.confidence:.2f}"]
        closest, second, *_ = [*prediction.examples, no_example, no_example]
        writer.writerow(map(spreadsheet, [*cells, closest.text, closest.intent, second.text]))
    # Excel needs the mark in front to take the file for UTF-8.
    return f"\ufeff{file.getvalue()}"


def as_lines(scores: dict[str, Any]) -> Iterator[str]:
    """Yield the lines in which `study evaluate` shows the scores, any comparison, the errors and each intent."""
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
        for kind in ("fixed", "broken"):
            for text in other[f"{kind}_texts"][:3]:
                yield f"  {kind}: {quoted(text)}"
        for loss in other["worse"]:
            what = f"The intent {loss['intent']}" if loss["intent"] else loss["what"].replace("_", " ").capitalize()
            counts = f"{loss['broken']:,} broken and {loss['fixed']:,} fixed"
            yield f"{what}: worse, with {counts} (p = {loss['p']:.2g})."
    if scores["confusions"]:
        yield "Most frequent errors:"
    for confusion in scores["confusions"][:_CONFUSIONS_SHOWN]:
        what = f"{confusion['label'] or 'out of scope'} → {confusion['predicted'] or 'rejected'}"
        yield f"{confusion['count']:>7,}  {what}, as in {quoted(confusion['example'], 40)}"
    yield " Errors   Rows  Precision  Recall     F1  Intent"
    for entry in scores["intents"]:
        precision, recall, f1 = (_number(entry[name], 1) for name in ("precision", "recall", "f1"))
        yield f"{entry['errors']:>7,}{entry['rows']:>7,}{precision:>11}{recall:>8}{f1:>7}  {entry['intent']}"


def _number(value: float | None, places: int) -> str:
    """Show a number with so many decimals, or "n/a" for None."""
    return "n/a" if value is None else f"{value:.{places}f}"
