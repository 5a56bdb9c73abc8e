"""How far one setting moves a score, by a regression that holds the other settings still.

A sampler tries good values together, so a setting with no effect goes along with those that have one. The regression
therefore includes each other setting that predicts the score or this setting (Belloni, Chernozhukov and Hansen 2014).
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

CONFIDENCE = 0.98
# Below this p-value, another setting is held still.
_LEVEL = 0.05
# Below this one, the setting's own curve gets a higher power.
_LEVEL_TO_BEND = 0.005
_MOST_DEGREES = 4
_POINTS_COMPARED = 9
# In points. Rounding alone gives less.
_LEAST_EFFECT = 0.005


class Effect(NamedTuple):
    """An effect is the points between a setting's best and worst value among those tried, with their interval."""

    setting: str
    points: float | None = None
    low: float = 0.0
    high: float = 100.0
    best: Any = None

    @property
    def shown(self) -> bool:
        """Say whether the trials show that the setting matters, as its whole interval lies above 0."""
        return self.low > _LEAST_EFFECT


def effects(
    tried: Sequence[Mapping[str, Any]],
    scores: Sequence[float],
    log_scaled: Collection[str] = (),
    is_wanted: Callable[[str], bool] = bool,
) -> list[Effect]:
    """Measure each wanted setting that has several values. A trial that lacks a setting says nothing of it.

    The curves of the settings in `log_scaled` are fitted to the logarithms of their values.
    """
    measured = []
    for key in filter(is_wanted, _keys_in(tried)):
        rows = [row for row, values in enumerate(tried) if key in values]
        if len({json.dumps(tried[row][key]) for row in rows}) > 1:
            measured.append(_effect_of(key, [tried[row] for row in rows], np.array(scores)[rows], log_scaled))
    return measured


def _keys_in(tried: Sequence[Mapping[str, Any]]) -> list[str]:
    """List the settings that any of these trials has, in the order in which they first occur."""
    return list(dict.fromkeys(chain.from_iterable(tried)))


def is_numeric(values: Sequence[Any]) -> bool:
    """Say whether these values are all numbers, and enough distinct ones to fit a curve to."""
    return all(type(value) in (int, float) for value in values) and len(set(values)) > 3


def is_logarithmic(key: str, values: Sequence[float], log_scaled: Collection[str]) -> bool:
    """Say whether the space has this setting on a logarithmic scale. Another branch of it may have held a 0."""
    return key in log_scaled and min(values) > 0


def _terms(key: str, values: Sequence[Any], log_scaled: Collection[str]) -> list[np.ndarray]:
    """Return the regression's terms for one setting, as blocks of columns. Each is of use only after those before it.

    A number has a block for its line and one for each higher power. Any other setting has one block for all levels.
    """
    if not is_numeric(values):
        _, levels = np.unique(list(map(json.dumps, values)), return_inverse=True)
        one_hot = np.eye(levels.max() + 1)
        return [one_hot[levels, 1:]]
    scaled = np.log(values) if is_logarithmic(key, values, log_scaled) else np.array(values, float)
    standardized = (scaled - scaled.mean()) / scaled.std()
    powers = standardized[:, None] ** np.arange(1, _MOST_DEGREES + 1)
    degrees = min(len(set(values)) - 1, _MOST_DEGREES)
    return [powers[:, degree : degree + 1] for degree in range(degrees)]


def _terms_where_present(key: str, tried: Sequence[Mapping[str, Any]], log_scaled: Collection[str]) -> list[np.ndarray]:
    """Return a setting's terms for all trials: centred in those that have the setting, and 0 in the others.

    Whether a trial has the setting at all is another setting's doing.
    """
    rows = [row for row, values in enumerate(tried) if key in values]
    first, *higher = _terms(key, [tried[row][key] for row in rows], log_scaled)
    blocks = []
    # The line goes with its square, or a peak in the middle of the range would go unseen.
    for block in (np.hstack([first, *higher[:1]]), *higher[1:]):
        padded = np.zeros((len(tried), block.shape[1]))
        padded[rows] = block - block.mean(0)
        if padded.size:
            blocks.append(padded)
    return blocks


def _effect_of(key: str, tried: Sequence[Mapping[str, Any]], scores: np.ndarray, log_scaled: Collection[str]) -> Effect:
    """Measure one setting's effect on the scores of these trials, which all have the setting."""
    values = [trial[key] for trial in tried]
    terms_of_others = []
    for other in _keys_in(tried):
        if other != key and (terms := _terms_where_present(other, tried, log_scaled)):
            terms_of_others.append(terms)
    setting_columns, control_columns = _select_columns(_terms(key, values, log_scaled), terms_of_others, scores)
    design = np.hstack([setting_columns, control_columns])
    rows = _rows_to_compare(values)
    return _widest_difference(key, design, scores, setting_columns[rows], [values[row] for row in rows])


def _select_columns(
    terms_of_setting: list[np.ndarray], terms_of_others: list[list[np.ndarray]], scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Choose the regression's columns. Return those of the setting itself, and those of the settings held still.

    The blocks that it takes are removed from the lists in `terms_of_others`.
    """
    setting_columns, *higher_powers = terms_of_setting
    intercept = np.ones((len(scores), 1))
    control_columns = intercept

    # First it takes each other setting that predicts this one.
    for terms in terms_of_others:
        p_value = min(_p_value_of_adding(column, intercept, terms[0]) for column in setting_columns.T)
        if p_value < _LEVEL / setting_columns.shape[1]:
            control_columns = np.hstack([control_columns, terms.pop(0)])

    # Then it takes the term that predicts the scores best, for as long as one does so beyond chance.
    while True:
        design = np.hstack([setting_columns, control_columns])
        offers = []
        p_over_level = []
        for terms in (higher_powers, *terms_of_others):
            # Each term is chosen for its fit, so many would make the noise look small.
            if terms and design.shape[1] + terms[0].shape[1] <= 2 * len(scores) / 3:
                level = _LEVEL_TO_BEND if terms is higher_powers else _LEVEL
                offers.append(terms)
                p_over_level.append(_p_value_of_adding(scores, design, terms[0]) / level)
        if min(p_over_level, default=1) >= 1:
            return setting_columns, control_columns
        best = offers[int(np.argmin(p_over_level))]
        if best is higher_powers:
            setting_columns = np.hstack([setting_columns, best.pop(0)])
        else:
            control_columns = np.hstack([control_columns, best.pop(0)])


def _rows_to_compare(values: list[Any]) -> np.ndarray:
    """Return one row for each distinct value, or for a few evenly spread ones if the values are numbers."""
    _, rows = np.unique(list(map(json.dumps, values)), return_index=True)
    if not is_numeric(values):
        return rows
    ascending = np.array(sorted(rows, key=lambda row: values[row]))
    return ascending[np.linspace(0, len(rows) - 1, _POINTS_COMPARED, dtype=int)]


def _p_value_of_adding(target: np.ndarray, design: np.ndarray, more: np.ndarray) -> float:
    """Return the chance that adding `more` columns would improve the fit this much by luck, by the F test."""
    from scipy.special import fdtrc

    residual_before, rank_before = _residual_and_rank(target, design)
    residual, rank = _residual_and_rank(target, np.hstack([design, more]))
    if rank == rank_before or rank == len(target) or residual_before < 1e-12:
        return 1.0
    gain = max(residual_before - residual, 0) / (rank - rank_before)
    freedom = len(target) - rank
    return float(fdtrc(rank - rank_before, freedom, gain * freedom / max(residual, 1e-300)))


def _residual_and_rank(target: np.ndarray, design: np.ndarray) -> tuple[float, int]:
    """Fit the target by least squares. Return the sum of the squared residuals, and the design's rank."""
    weights, _, rank, _ = np.linalg.lstsq(design, target, rcond=1e-9)
    return float(np.sum((target - design @ weights) ** 2)), int(rank)


def _widest_difference(key: str, design: np.ndarray, scores: np.ndarray, at: np.ndarray, values: list[Any]) -> Effect:
    """Return the largest fitted difference in score between two of these values, with its interval.

    `at` has the design's first columns for each of the values. Scheffé's interval holds for all pairs at once.
    """
    from scipy.special import fdtri

    inverse = np.linalg.pinv(design, 1e-9)
    leverage = np.einsum("ij,ji->i", design, inverse)
    residuals = scores - design @ inverse @ scores
    freedom = round(len(scores) - leverage.sum())

    # Each ordered pair of values has a contrast, and a weight for each trial's score in its difference.
    better, worse = np.nonzero(~np.eye(len(at), dtype=bool))
    contrasts = np.pad(at[better] - at[worse], ((0, 0), (0, design.shape[1] - at.shape[1])))
    weights = contrasts @ inverse
    # A pair is left out if the trials can't tell it from other settings, or if one trial alone would decide it.
    is_estimable = np.isclose(weights @ design, contrasts, atol=1e-6).all(1)
    needs_no_lone_trial = np.isclose(weights[:, leverage > 0.999], 0).all(1)
    is_usable = is_estimable & needs_no_lone_trial & contrasts.any(1)
    if freedom < 2 or not is_usable.any():
        return Effect(key)
    weights = weights[is_usable]
    rank = np.linalg.matrix_rank(contrasts[is_usable])

    # A bad value may make scores scatter far more than a good one. The variance of each trial (HC3) allows for that.
    pooled_variance = residuals @ residuals / freedom
    trial_variances = (residuals / (1 - leverage).clip(1e-3)) ** 2
    errors = np.sqrt(np.maximum((weights**2).sum(1) * pooled_variance, weights**2 @ trial_variances))
    margins = errors * np.sqrt(rank * fdtri(rank, freedom, CONFIDENCE))
    differences = weights @ scores
    low = max((differences - margins).max(), 0)
    high = min((differences + margins).max(), 100)
    best_value = values[better[is_usable][differences.argmax()]]
    return Effect(key, float(differences.max()), float(low), float(high), best_value)
