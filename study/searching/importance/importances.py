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
    """This holds settings that were varied together, and the ranking score of each combination."""

    values: list[dict[str, Any]]
    scores: list[float]


def importances(trials: Sequence[Record]) -> list[Effect]:
    """Measure the effect of each setting that a search's trials varied. Those that are shown to matter come first."""
    values, scores = _tried_in_trials(trials)
    log_keys = log_scaled(trials)
    # Other views of an encoder share its luck, so they are no further evidence on how it was trained.
    rows = _first_row_of_each_training(values)
    first_values = [values[row] for row in rows]
    first_scores = [scores[row] for row in rows]
    measured = effects(first_values, first_scores, log_keys, is_wanted=lambda key: not is_view(key))
    measured += effects(values, scores, log_keys, is_wanted=is_view)
    measured += effects(*tried_boundaries(trials), log_keys)
    return sorted(measured, key=lambda effect: (not effect.shown, -effect.low, -(effect.points or 0)))


def _first_row_of_each_training(tried: Sequence[dict[str, Any]]) -> list[int]:
    """List the indices of the trials that differ from all earlier ones in more than their views."""
    first_rows: dict[str, int] = {}
    for row, values in enumerate(tried):
        training = {key: value for key, value in values.items() if not is_view(key)}
        first_rows.setdefault(json.dumps(training, sort_keys=True), row)
    return list(first_rows.values())


def log_scaled(trials: Sequence[Record]) -> list[str]:
    """List the settings that the search's space, in its latest form, has on a logarithmic scale."""
    if not trials:
        return []
    return trials[-1].get("log_scaled") or []


def _tried_in_trials(trials: Sequence[Record]) -> Tried:
    """Return the proposed settings of each trial that has a score, and its score as if it had run all folds.

    A pruned trial is placed by how far it trailed the mean on its folds, which is steadier than any one trial.
    """
    with_scores = scored(trials)
    if not with_scores:
        return Tried([], [])
    most_folds = max(len(trial["rankings"]) for trial in with_scores)
    longest_rankings = [trial["rankings"] for trial in with_scores if len(trial["rankings"]) == most_folds]
    mean_rankings = np.mean(longest_rankings, axis=0)
    scores = []
    for trial in with_scores:
        lead = trial["rankings"][-1] - mean_rankings[len(trial["rankings"]) - 1]
        scores.append(float(lead + mean_rankings[-1]))
    return Tried(proposed_settings(with_scores), scores)


def proposed_settings(trials: Sequence[Record]) -> list[dict[str, Any]]:
    """Return each trial's values of the settings that were searched, without those that had no effect on it.

    Where only another revision of the space searched a setting, the trial has its fixed value.
    """
    proposals = [json.loads(trial["proposal"]) for trial in trials]
    searched_by_revision: dict[str | None, set[str]] = defaultdict(set)
    for trial, proposal in zip(trials, proposals, strict=True):
        searched_by_revision[trial["revision"]].update(proposal)
    # The method and the model come first.
    keys = sorted(set().union(*searched_by_revision.values()), key=lambda key: ("." in key, key))
    proposed = []
    for trial, proposal in zip(trials, proposals, strict=True):
        searched = searched_by_revision[trial["revision"]]
        stored = flat(read_settings(trial["params"]))
        values = {key: value for key, value in stored.items() if key not in searched} | proposal
        unused = settings_of(trial).unused()
        proposed.append({key: values[key] for key in keys if key in values and key not in unused})
    return proposed


def tried_boundaries(trials: Sequence[Record]) -> Tried:
    """Return the boundaries that one trial tried, and their scores. It is the best trial that has stored them."""
    stored = next((trial["boundaries"] for trial, _ in ranked(trials) if trial["boundaries"]), None)
    if stored is None:
        return Tried([], [])
    columns = json.loads(stored)
    scores = columns.pop("ranking")
    boundaries = []
    for row in range(len(scores)):
        boundaries.append({key: column[row] for key, column in columns.items()})
    return Tried(boundaries, scores)
