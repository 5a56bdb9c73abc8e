"""How much each setting mattered among the values that were tried together."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from study.searching.standings import lead
from study.store.reader import Record

_MOST_LEVELS = 5


def effects(tried: Sequence[Mapping[str, Any]], scores: Sequence[float]) -> dict[str, float]:
    """For each setting, the best score at its best value less the best at its worst. Many numbers count as thirds."""
    found = {}
    for key in dict.fromkeys(key for values in tried for key in values):
        pairs = [(values[key], score) for values, score in zip(tried, scores, strict=True) if key in values]
        best: dict[Any, float] = defaultdict(lambda: -np.inf)
        for level, (_, score) in zip(_levels([value for value, _ in pairs]), pairs, strict=True):
            best[level] = max(best[level], score)
        if len(best) > 1:
            found[key] = float(max(best.values()) - min(best.values()))
    return found


def effects_in_search(trials: Sequence[Record], best: Record) -> dict[str, float]:
    """The method's among all trials, and the others' among those with the method of this complete one."""
    ran = [trial for trial in trials if trial["state"] != "FAIL"]
    alike = [trial for trial in ran if trial["method"] == best["method"]]
    return (
        effects([{"method": trial["method"]} for trial in ran], [lead(trial, best) for trial in ran])
        | effects([json.loads(trial["proposal"]) for trial in alike], [lead(trial, best) for trial in alike])
        | json.loads(best.get("boundary_effects") or "{}")
    )


def _levels(values: list[Any]) -> list[Any]:
    if all(type(value) in (int, float) for value in values) and len(set(values)) > _MOST_LEVELS:
        return np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values).tolist()
    return list(map(json.dumps, values))
