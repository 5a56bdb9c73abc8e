"""A run's scores, from its predictions. A stored run may have only the papers' four."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from study.store.reader import Record, Studies
from trainers.features import UNKNOWN
from trainers.scores import aupr, auroc, fpr95, score, tally

_RUNS_AT_ONCE = 500


def run_scores(labels: np.ndarray, predicted: np.ndarray, scores: np.ndarray, classes: int) -> Record:
    """Compute a run's scores, as columns of `runs`. A score that these rows do not define is None."""
    # Each count has the unknown rows first, and then each known intent.
    actual, claimed, right = tally(labels, predicted, classes)
    has_known_and_unknown = actual[0] and actual[1:].any()

    def percent(part: Any, total: Any) -> float | None:
        return float(100 * part / total) if total else None

    f1_by_class = []
    for intent in range(1, len(actual)):
        f1 = percent(2 * right[intent], actual[intent] + claimed[intent]) if actual[intent] > 0 else None
        f1_by_class.append(f1)

    return {
        **score(labels, predicted, classes)._asdict(),
        **{area.__name__: area(labels, scores) if has_known_and_unknown else None for area in (auroc, aupr, fpr95)},
        "in_scope_accuracy": percent(right[1:].sum(), actual[1:].sum()),
        "oos_recall": percent(right[0], actual[0]),
        "f1_by_class": f1_by_class,
    }


def indices_of(names: pa.ChunkedArray, known: Sequence[str]) -> np.ndarray:
    """Return the index of each of these intents among the known ones, or `UNKNOWN` if it is not among them."""
    return pc.index_in(names, pa.array(known, pa.string())).fill_null(UNKNOWN).to_numpy().astype(np.int64)


class RunPredictions(NamedTuple):
    """These are one run's predictions. Intents are indices into its known ones."""

    rows: np.ndarray
    labels: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    classes: int


def predictions_of(studies: Studies, runs: Sequence[Record]) -> Iterator[tuple[Record, RunPredictions]]:
    """Yield each of these runs with its predictions. Skip a run whose study no longer has them."""
    by_id = {run["run_id"]: run for run in runs if run["known_classes"]}
    ids = list(by_id)
    for start in range(0, len(ids), _RUNS_AT_ONCE):
        table = studies.of_runs("predictions", ids[start : start + _RUNS_AT_ONCE]).sort_by("run_id")
        first = 0
        for group in pc.value_counts(table["run_id"]).to_pylist():
            of_run = table.slice(first, group["counts"])
            run = by_id[group["values"]]
            labels = indices_of(of_run["label"], run["known_classes"])
            predicted = indices_of(of_run["predicted"], run["known_classes"])
            rows = of_run["row"].to_numpy()
            scores = of_run["score"].to_numpy()
            yield run, RunPredictions(rows, labels, predicted, scores, len(run["known_classes"]))
            first += group["counts"]


def with_all_scores(studies: Studies, runs: Sequence[Record]) -> list[Record]:
    """Return the runs with the scores that they lack computed, where their predictions are still stored."""
    computed = {}
    for run, predictions in predictions_of(studies, [run for run in runs if run["f1_by_class"] is None]):
        scores = run_scores(predictions.labels, predictions.predicted, predictions.scores, predictions.classes)
        computed[run["run_id"]] = {name: value for name, value in scores.items() if run[name] is None}
    return [run | computed.get(run["run_id"], {}) for run in runs]
