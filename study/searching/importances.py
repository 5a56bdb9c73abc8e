"""What a search's trials show of each setting."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from study.searching.effects import Effect, effects
from study.searching.standings import ranked, settings_of
from study.store.reader import Record
from study.store.settings import flat, read_settings


class Tried(NamedTuple):
    """Settings that were varied together, and the ranking score of each combination."""

    values: list[dict[str, Any]]
    scores: list[float]


def importances(trials: Sequence[Record]) -> list[Effect]:
    """Those that are shown to matter come first."""
    found = effects(*tried_in_trials(trials)) + effects(*tried_boundaries(trials))
    return sorted(found, key=lambda effect: (not effect.shown, -effect.low, -(effect.points or 0)))


def scored(trials: Sequence[Record]) -> list[Record]:
    return [trial for trial in trials if trial["state"] != "FAIL" and trial["rankings"]]


def tried_in_trials(trials: Sequence[Record]) -> Tried:
    """For each of `scored`. One that dropped out counts with how far it trailed on the folds that it ran."""
    if not (ran := scored(trials)):
        return Tried([], [])
    most = max(len(trial["rankings"]) for trial in ran)
    usual = np.mean([trial["rankings"] for trial in ran if len(trial["rankings"]) == most], axis=0)
    scores = [float(trial["rankings"][-1] - usual[len(trial["rankings"]) - 1] + usual[-1]) for trial in ran]
    return Tried(proposed_settings(ran), scores)


def proposed_settings(trials: Sequence[Record]) -> list[dict[str, Any]]:
    """Each one's value of all that any of them searched, short of what has no effect on it."""
    proposals = [json.loads(trial["proposal"]) for trial in trials]
    keys, found = dict.fromkeys(key for proposal in proposals for key in proposal), []
    for trial, proposal in zip(trials, proposals, strict=True):
        values, unused = flat(read_settings(trial["params"])) | proposal, settings_of(trial).unused()
        found.append({key: values[key] for key in keys if key in values and key not in unused})
    return found


def tried_boundaries(trials: Sequence[Record]) -> Tried:
    """On the features of the best trial that has kept them."""
    stored = next((trial["boundaries"] for trial, _ in ranked(trials) if trial["boundaries"]), None)
    columns = json.loads(stored or '{"ranking": []}')
    scores = columns.pop("ranking")
    return Tried([{key: values[row] for key, values in columns.items()} for row in range(len(scores))], scores)
