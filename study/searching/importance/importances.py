"""What a search's trials show of each setting."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from study.searching.importance.effects import Effect, effects
from study.searching.standings import ranked, scored, settings_of
from study.store.reader import Record
from study.store.settings import flat, read_settings
from trainers.settings.encoder import is_view


class Tried(NamedTuple):
    """Settings that were varied together, and the ranking score of each combination."""

    values: list[dict[str, Any]]
    scores: list[float]


def importances(trials: Sequence[Record]) -> list[Effect]:
    """Those that are shown to matter come first."""
    values, scores = _tried_in_trials(trials)
    # Other views of an encoder share its luck, so they are no further evidence on how it was trained.
    trainings = [json.dumps({k: v for k, v in each.items() if not is_view(k)}, sort_keys=True) for each in values]
    firsts = sorted(np.unique(trainings, return_index=True)[1])
    on_logs = log_scaled(trials)
    first_values, first_scores = [values[row] for row in firsts], [scores[row] for row in firsts]
    found = effects(first_values, first_scores, on_logs, is_wanted=lambda key: not is_view(key))
    found += effects(values, scores, on_logs, is_wanted=is_view)
    found += effects(*tried_boundaries(trials), on_logs)
    return sorted(found, key=lambda effect: (not effect.shown, -effect.low, -(effect.points or 0)))


def log_scaled(trials: Sequence[Record]) -> list[str]:
    """List the settings that the search's space, in its latest form, has on a logarithmic scale."""
    return trials[-1].get("log_scaled") or [] if trials else []


def _tried_in_trials(trials: Sequence[Record]) -> Tried:
    """One that dropped out counts with how far it trailed the mean on its folds, which is steadier than a trial."""
    if not (ran := scored(trials)):
        return Tried([], [])
    most = max(len(trial["rankings"]) for trial in ran)
    usual = np.mean([trial["rankings"] for trial in ran if len(trial["rankings"]) == most], axis=0)
    scores = [float(trial["rankings"][-1] - usual[len(trial["rankings"]) - 1] + usual[-1]) for trial in ran]
    return Tried(proposed_settings(ran), scores)


def proposed_settings(trials: Sequence[Record]) -> list[dict[str, Any]]:
    """Without what has no effect on a trial, and with what only another form of its space has searched."""
    proposals, searched = [json.loads(trial["proposal"]) for trial in trials], defaultdict[Any, set[str]](set)
    for trial, proposal in zip(trials, proposals, strict=True):
        searched[trial["revision"]] |= proposal.keys()
    keys, found = sorted(set().union(*searched.values()), key=lambda key: ("." in key, key)), []
    for trial, proposal in zip(trials, proposals, strict=True):
        fixed = {k: v for k, v in flat(read_settings(trial["params"])).items() if k not in searched[trial["revision"]]}
        values, unused = fixed | proposal, settings_of(trial).unused()
        found.append({key: values[key] for key in keys if key in values and key not in unused})
    return found


def tried_boundaries(trials: Sequence[Record]) -> Tried:
    """On the features of the best trial that has kept them."""
    stored = next((trial["boundaries"] for trial, _ in ranked(trials) if trial["boundaries"]), None)
    columns = json.loads(stored or '{"ranking": []}')
    scores = columns.pop("ranking")
    return Tried([{key: values[row] for key, values in columns.items()} for row in range(len(scores))], scores)
