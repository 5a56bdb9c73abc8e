"""Reading trials' and winners' rows: who leads, by how much, and which run came of them."""

from collections.abc import Iterable

import numpy as np

from study.store.reader import Record
from study.store.settings import read_settings

METRIC_NAMES = {"accuracy": "accuracy", "f1": "F1", "auroc": "AUROC"}


def leader(trials: Iterable[Record]) -> Record | None:
    complete = [trial for trial in trials if trial["state"] == "COMPLETE"]
    return max(complete, key=lambda trial: (trial["rankings"][-1], -trial["number"]), default=None)


def lead(trial: Record, complete: Record) -> float:
    """On the folds that the first has run. Folds differ by several points, so only such differences compare."""
    own = trial["rankings"]
    return own[-1] - complete["rankings"][len(own) - 1]


def by_fold(running: list[float]) -> np.ndarray:
    """What each fold added to these running means."""
    return np.diff(np.arange(len(running) + 1) * np.array([0, *running]))


def origin(run: Record, winners: Iterable[Record], trials: Iterable[Record]) -> Record | None:
    """If a search asked for the run, its row of `winners`. If that stored none, it is the trial."""
    latest_first = sorted(winners, key=lambda winner: -winner["trials_tried"])
    complete = sorted((trial for trial in trials if trial["state"] == "COMPLETE"), key=lambda trial: trial["number"])
    own, settings = (r for r in latest_first + complete if r["search_id"] == run["search_id"]), run["settings"]
    return next((row for row in own if read_settings(row["params"]) == read_settings(settings)), None)
