"""How sure a mean over seeds is. Seeds are independent evidence only where each draws its own task."""

from collections.abc import Callable, Sequence

import numpy as np

from study.reports.results import Series
from study.reports.statistics import Estimate, over_rows_and_seeds, over_seeds
from study.store.scores import RunPredictions
from trainers.features import UNKNOWN
from trainers.scores import accuracy, aupr, auroc, fpr95, macro_f1, tally

# These pick classes from a tally, whose first is the unknown one.
_ALL = slice(None)
_UNKNOWN = slice(1)
_KNOWN = slice(1, None)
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
    """Tell whether the seeds are independent as in the papers: each has other known intents, and the whole test set."""
    drawn = {frozenset(run["known_classes"]) for run in series.runs.values() if run["known_classes"]}
    return len(drawn) != 1 and not series.is_a_bots and not series.first["cross_validated"]


def estimate(series: Series, score: str, reference: Series | None = None) -> Estimate | None:
    """Estimate the series' score, or its lead over `reference` on the seeds that both have.

    Return None if no seed has the score. Search seeds are averaged within each seed, as they share its task.
    """
    sides = [(1, series)]
    if reference:
        sides.append((-1, reference))
    seeds = sorted(series.runs)
    for _, side in sides:
        seeds = [seed for seed in seeds if side.runs.get(seed, {}).get(score) is not None]
    if not seeds:
        return None
    values = [sum(sign * side.runs[seed][score] for sign, side in sides) for seed in seeds]
    if len(seeds) == 1 or all(draws_its_tasks(side) for _, side in sides):
        return over_seeds(values)
    runs = []
    for sign, side in sides:
        runs += [(sign / len(side.parts), part.predictions.get(seed)) for part in side.parts for seed in seeds]
    kept = [(weight, run) for weight, run in runs if run]
    if len(kept) < len(runs):
        return Estimate(float(np.mean(values)), len(seeds))
    return over_rows_and_seeds(values, _left_out(kept, score) / len(seeds))


def _left_out(runs: Sequence[tuple[float, RunPredictions]], score: str) -> np.ndarray:
    """Return the weighted sum of the runs' scores without each row, or each group of rows, in turn.

    A row leaves all runs at once.
    """
    rows = np.unique(np.concatenate([run.rows for _, run in runs]))
    if score in _OF_RANKS:
        groups = np.random.default_rng(0).permutation(len(rows)) % _GROUPS
        parts = (weight * _without_groups(run, _OF_RANKS[score], groups, rows) for weight, run in runs)
    else:
        parts = (weight * _without_rows(run, *_OF_TALLIES[score], rows) for weight, run in runs)
    return np.sum(list(parts), axis=0)


def _without_rows(
    run: RunPredictions, metric: Callable[..., np.ndarray], classes: slice, rows: np.ndarray
) -> np.ndarray:
    """Return the run's score without each of `rows` in turn. A row that the run lacks leaves its score as it is."""
    # Rows with the same label and answer move the score alike.
    pairs, kinds = np.unique(np.stack([run.labels, run.predicted], 1), axis=0, return_inverse=True)
    full_tally = tally(run.labels, run.predicted, run.classes)
    scores = np.full(len(rows), metric(full_tally[:, classes]))
    # Without its only row, a score is NaN.
    with np.errstate(invalid="ignore"):
        without = [metric((full_tally - tally(pair[:1], pair[1:], run.classes))[:, classes]) for pair in pairs]
    scores[rows.searchsorted(run.rows)] = np.array(without)[kinds.ravel()]
    return scores


def _without_groups(
    run: RunPredictions, metric: Callable[..., float], groups: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Return the run's ranking score without each group of rows in turn. `groups` has the group of each of `rows`."""
    group_of_row = groups[rows.searchsorted(run.rows)]
    without_group = np.full(groups.max() + 1, np.nan)
    for group in range(len(without_group)):
        kept = group_of_row != group
        labels = run.labels[kept]
        if 0 < (labels == UNKNOWN).sum() < len(labels):
            without_group[group] = metric(labels, run.scores[kept])
    return without_group
