"""How sure a mean over seeds is. Seeds are independent evidence only where each draws its own task."""

from collections.abc import Callable, Sequence

import numpy as np

from study.reports.results import Series
from study.reports.statistics import Estimate, over_rows_and_seeds, over_seeds
from study.store.scores import RunPredictions
from trainers.features import UNKNOWN
from trainers.scores import accuracy, aupr, auroc, fpr95, macro_f1, tally

_ALL, _UNKNOWN, _KNOWN = slice(None), slice(1), slice(1, None)
_OF_TALLIES = {
    "accuracy": (accuracy, _ALL),
    "in_scope_accuracy": (accuracy, _KNOWN),
    "oos_recall": (accuracy, _UNKNOWN),
    "f1_all": (macro_f1, _ALL),
    "f1_known": (macro_f1, _KNOWN),
    "f1_unknown": (macro_f1, _UNKNOWN),
}
_OF_RANKS = {"auroc": auroc, "aupr": aupr, "fpr95": fpr95}
# These scores leave rows out by groups: it is quicker, and no single row shows how a quantile varies.
_GROUPS = 100


def draws_its_tasks(series: Series) -> bool:
    """As in the papers: each seed is scored on the whole test set, and has other known intents."""
    drawn = {frozenset(run["known_classes"]) for run in series.runs.values() if run["known_classes"]}
    return len(drawn) != 1 and not series.is_a_bots and not series.first["cross_validated"]


def estimate(series: Series, score: str, reference: Series | None = None) -> Estimate | None:
    """Of the score, or of its lead over `reference` on the seeds that both have. None if no seed has it."""
    sides = [(1, series), *([(-1, reference)] if reference else [])]
    seeds = [seed for seed in sorted(series.runs) if all(s.runs.get(seed, {}).get(score) is not None for _, s in sides)]
    if not seeds:
        return None
    values = [sum(sign * side.runs[seed][score] for sign, side in sides) for seed in seeds]
    if len(seeds) == 1 or all(draws_its_tasks(side) for _, side in sides):
        return over_seeds(values)
    runs = [(sign, side.predictions.get(seed)) for sign, side in sides for seed in seeds]
    if len(kept := [(sign, run) for sign, run in runs if run]) < len(runs):
        return Estimate(float(np.mean(values)), len(seeds))
    return over_rows_and_seeds(values, _left_out(kept, score) / len(seeds))


def _left_out(runs: Sequence[tuple[int, RunPredictions]], score: str) -> np.ndarray:
    """[rows or groups]: the signed sum of the runs' scores without each. A row leaves all runs at once."""
    rows = np.unique(np.concatenate([run.rows for _, run in runs]))
    if score in _OF_RANKS:
        groups = np.random.default_rng(0).permutation(len(rows)) % _GROUPS
        parts = (sign * _without_groups(run, _OF_RANKS[score], groups, rows) for sign, run in runs)
    else:
        parts = (sign * _without_rows(run, *_OF_TALLIES[score], rows) for sign, run in runs)
    return np.sum(list(parts), axis=0)


def _without_rows(
    run: RunPredictions, metric: Callable[..., np.ndarray], classes: slice, rows: np.ndarray
) -> np.ndarray:
    # Rows with the same label and answer move the score alike.
    pairs, kinds = np.unique(np.stack([run.labels, run.predicted], 1), axis=0, return_inverse=True)
    whole = tally(run.labels, run.predicted, run.classes)
    found = np.full(len(rows), metric(whole[:, classes]))
    # Without its only row, a score is NaN.
    with np.errstate(invalid="ignore"):
        without = [metric((whole - tally(pair[:1], pair[1:], run.classes))[:, classes]) for pair in pairs]
    found[rows.searchsorted(run.rows)] = np.array(without)[kinds.ravel()]
    return found


def _without_groups(
    run: RunPredictions, metric: Callable[..., float], groups: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    own, found = groups[rows.searchsorted(run.rows)], np.full(groups.max() + 1, np.nan)
    for group in range(len(found)):
        labels, scores = run.labels[own != group], run.scores[own != group]
        if 0 < (labels == UNKNOWN).sum() < len(labels):
            found[group] = metric(labels, scores)
    return found
