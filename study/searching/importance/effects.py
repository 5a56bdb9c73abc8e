"""How far one setting moves a score, by a regression that holds the other settings still.

A sampler tries good values together, so a setting with no effect goes along with those that have one. The regression
therefore includes each other setting that predicts the score or this setting (Belloni, Chernozhukov and Hansen 2014).
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

CONFIDENCE = 0.98
# The p below which another setting is held still, and below which the setting's own line bends.
_LEVEL, _LEVEL_TO_BEND = 0.05, 0.005
_MOST_DEGREES = 4
_POINTS_COMPARED = 9
# In points. Rounding alone gives less.
_LEAST_EFFECT = 0.005


class Effect(NamedTuple):
    """The points between a setting's best and its worst value, among those tried, with their interval."""

    setting: str
    points: float | None = None
    low: float = 0.0
    high: float = 100.0
    best: Any = None

    @property
    def shown(self) -> bool:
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
    found = []
    for key in filter(is_wanted, dict.fromkeys(key for values in tried for key in values)):
        rows = [row for row, values in enumerate(tried) if key in values]
        if len({json.dumps(tried[row][key]) for row in rows}) > 1:
            found.append(_effect(key, [tried[row] for row in rows], np.array(scores)[rows], log_scaled))
    return found


def is_numeric(values: Sequence[Any]) -> bool:
    """With enough values for a curve."""
    return all(type(value) in (int, float) for value in values) and len(set(values)) > 3


def is_logarithmic(key: str, values: Sequence[float], log_scaled: Collection[str]) -> bool:
    """Say whether the space has this setting on a logarithmic scale. Another branch of it may have held a 0."""
    return key in log_scaled and min(values) > 0


def _terms(key: str, values: Sequence[Any], log_scaled: Collection[str]) -> list[np.ndarray]:
    """Blocks of columns, each of use only after those before it: a line and higher powers, or all levels."""
    if not is_numeric(values):
        levels = np.unique(list(map(json.dumps, values)), return_inverse=True)[1]
        return [np.eye(levels.max() + 1)[levels, 1:]]
    scaled = np.log(values) if is_logarithmic(key, values, log_scaled) else np.array(values, float)
    powers = ((scaled - scaled.mean()) / scaled.std())[:, None] ** np.arange(1, _MOST_DEGREES + 1)
    return list(powers[:, : len(set(values)) - 1].T[:, :, None])


def _terms_where_present(key: str, tried: Sequence[Mapping[str, Any]], log_scaled: Collection[str]) -> list[np.ndarray]:
    """Centred, and 0 elsewhere: whether a trial has the setting at all is another setting's doing."""
    rows, blocks = [row for row, values in enumerate(tried) if key in values], []
    first, *higher = _terms(key, [tried[row][key] for row in rows], log_scaled)
    # With its square, or a peak in the middle of the range would go unseen.
    for block in (np.hstack([first, *higher[:1]]), *higher[1:]):
        blocks.append(np.zeros((len(tried), block.shape[1])))
        blocks[-1][rows] = block - block.mean(0)
    return [block for block in blocks if block.size]


def _effect(key: str, tried: Sequence[Mapping[str, Any]], scores: np.ndarray, log_scaled: Collection[str]) -> Effect:
    values, keys = [each[key] for each in tried], dict.fromkeys(other for each in tried for other in each)
    (own, *bends), others = _terms(key, values, log_scaled), np.ones((len(tried), 1))
    unused = [terms for other in keys if other != key and (terms := _terms_where_present(other, tried, log_scaled))]
    is_rival = [min(_chance(column, others, terms[0]) for column in own.T) < _LEVEL / own.shape[1] for terms in unused]
    others = np.hstack([others, *(terms.pop(0) for terms in compress(unused, is_rival))])
    while True:
        design = np.hstack([own, others])
        # Each term is chosen for its fit, so many would make the noise look small.
        offers = [t for t in (bends, *unused) if t and design.shape[1] + t[0].shape[1] <= 2 * len(tried) / 3]
        chances = [_chance(scores, design, t[0]) / (_LEVEL_TO_BEND if t is bends else _LEVEL) for t in offers]
        if min(chances, default=1) >= 1:
            break
        if (best := offers[int(np.argmin(chances))]) is bends:
            own = np.hstack([own, bends.pop(0)])
        else:
            others = np.hstack([others, best.pop(0)])
    rows = np.unique(list(map(json.dumps, values)), return_index=True)[1]
    if is_numeric(values):
        rows = np.array(sorted(rows, key=values.__getitem__))[
            np.linspace(0, len(rows) - 1, _POINTS_COMPARED, dtype=int)
        ]
    return _widest_difference(key, design, scores, own[rows], [values[row] for row in rows])


def _chance(target: np.ndarray, design: np.ndarray, more: np.ndarray) -> float:
    """That more columns would fit so much better by luck: the F test."""
    from scipy.special import fdtrc

    (before, rank_before), (after, rank) = (_misfit(target, each) for each in (design, np.hstack([design, more])))
    if rank == rank_before or rank == len(target) or before < 1e-12:
        return 1.0
    gain, free = max(before - after, 0) / (rank - rank_before), len(target) - rank
    return float(fdtrc(rank - rank_before, free, gain * free / max(after, 1e-300)))


def _misfit(target: np.ndarray, design: np.ndarray) -> tuple[float, int]:
    weights, _, rank, _ = np.linalg.lstsq(design, target, rcond=1e-9)
    return float(np.sum((target - design @ weights) ** 2)), int(rank)


def _widest_difference(key: str, design: np.ndarray, scores: np.ndarray, at: np.ndarray, values: list[Any]) -> Effect:
    """`at` has the design's first columns for each of these values. Scheffé's interval holds for all pairs at once."""
    from scipy.special import fdtri

    inverse = np.linalg.pinv(design, 1e-9)
    leverage, misses = np.einsum("ij,ji->i", design, inverse), scores - design @ inverse @ scores
    better, worse = np.nonzero(~np.eye(len(at), dtype=bool))
    pairs = np.pad(at[better] - at[worse], ((0, 0), (0, design.shape[1] - at.shape[1])))
    shares, is_alone = pairs @ inverse, leverage > 0.999
    # A pair is left out if the trials can't tell it from other settings, or if one trial alone would decide it.
    is_usable = np.isclose(shares @ design, pairs, atol=1e-6).all(1) & np.isclose(shares[:, is_alone], 0).all(1)
    if (free := round(len(scores) - leverage.sum())) < 2 or not (is_usable := is_usable & pairs.any(1)).any():
        return Effect(key)
    shares, kinds = shares[is_usable], np.linalg.matrix_rank(pairs[is_usable])
    # A bad value may make scores scatter far more than a good one. The second variance (HC3) allows for that.
    usual, own = misses @ misses / free, (misses / (1 - leverage).clip(1e-3)) ** 2
    errors = np.sqrt(np.maximum((shares**2).sum(1) * usual, shares**2 @ own))
    differences, margins = shares @ scores, errors * np.sqrt(kinds * fdtri(kinds, free, CONFIDENCE))
    low, high = max((differences - margins).max(), 0), min((differences + margins).max(), 100)
    return Effect(
        key, float(differences.max()), float(low), float(high), values[better[is_usable][differences.argmax()]]
    )
