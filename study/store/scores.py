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
    """The columns of `runs`. A score that these rows do not define is None."""
    actual, claimed, right = tally(labels, predicted, classes)
    is_mixed = actual[0] and actual[1:].any()

    def share(part: Any, whole: Any) -> float | None:
        return float(100 * part / whole) if whole else None

    return {
        **score(labels, predicted, classes)._asdict(),
        **{rank.__name__: rank(labels, scores) if is_mixed else None for rank in (auroc, aupr, fpr95)},
        "in_scope_accuracy": share(right[1:].sum(), actual[1:].sum()),
        "oos_recall": share(right[0], actual[0]),
        "f1_by_class": list(map(share, 2 * right[1:], ((actual + claimed) * (actual > 0))[1:])),
    }


def indices_of(names: pa.ChunkedArray, known: Sequence[str]) -> np.ndarray:
    return pc.index_in(names, pa.array(known, pa.string())).fill_null(UNKNOWN).to_numpy().astype(np.int64)


class RunPredictions(NamedTuple):
    """One run's. Intents are indices into its known ones."""

    rows: np.ndarray
    labels: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    classes: int


def predictions_of(studies: Studies, runs: Sequence[Record]) -> Iterator[tuple[Record, RunPredictions]]:
    """Of the runs whose studies still have them."""
    by_id = {run["run_id"]: run for run in runs if run["known_classes"]}
    ids = list(by_id)
    for start in range(0, len(ids), _RUNS_AT_ONCE):
        table = studies.of_runs("predictions", ids[start : start + _RUNS_AT_ONCE]).sort_by("run_id")
        first = 0
        for group in pc.value_counts(table["run_id"]).to_pylist():
            own, run = table.slice(first, group["counts"]), by_id[group["values"]]
            labels, predicted = (indices_of(own[name], run["known_classes"]) for name in ("label", "predicted"))
            rows, scores = (own[name].to_numpy() for name in ("row", "score"))
            yield run, RunPredictions(rows, labels, predicted, scores, len(run["known_classes"]))
            first += group["counts"]


def with_all_scores(studies: Studies, runs: Sequence[Record]) -> list[Record]:
    """Those that a run lacks are computed, if its study still has its predictions."""
    computed = {}
    for run, own in predictions_of(studies, [run for run in runs if run["f1_by_class"] is None]):
        scores = run_scores(own.labels, own.predicted, own.scores, own.classes)
        computed[run["run_id"]] = {name: value for name, value in scores.items() if run[name] is None}
    return [run | computed.get(run["run_id"], {}) for run in runs]
