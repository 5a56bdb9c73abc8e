"""Ways to find the shift that will do best on new rows. The highest point of a noisy curve is mostly noise."""

from collections.abc import Sequence

import numpy as np

from study.searching.scoring.scorer import FoldAnswers, MeanScorer, joined
from trainers.features import UNKNOWN

_SHIFTS_TRIED = 80
# Times the rule of thumb for a kernel's width.
_BLUR = 0.7


def blur_of(known_scores: np.ndarray) -> float:
    """Return by how much a final model's scores may differ from these scores of folds."""
    return float(_BLUR * known_scores.std() / len(known_scores) ** 0.2)


def best_shift(scorer: MeanScorer, folds: Sequence[FoldAnswers], low: float, high: float, blur: float) -> float:
    """Return the shift between `low` and `high` that scores best if all scores move by about `blur`."""
    tried = np.linspace(low - 3 * blur, high + 3 * blur, _SHIFTS_TRIED)
    scores = scorer.by_shift(folds, tried)
    shifts = np.linspace(low, high, 2 * _SHIFTS_TRIED)
    width = max(blur, tried[1] - tried[0], 1e-9)
    weights = np.exp(-0.5 * ((shifts[:, None] - tried) / width) ** 2)
    smoothed = weights @ scores / weights.sum(1)
    return float(shifts[smoothed.argmax()])


def best_keep(scorer: MeanScorer, shares: Sequence[FoldAnswers], low: float, high: float) -> float:
    """Return the best share of known rows to accept, between `low` and `high`.

    In `shares`, each row's score is the share of known rows that score below it.
    """
    known_rows = int((joined(shares).labels != UNKNOWN).sum())
    # This is the largest standard error that a share of so many rows has.
    blur = 0.5 / known_rows**0.5
    return best_shift(scorer, shares, low, high, blur)


def normal_shift(folds: Sequence[FoldAnswers], open_share: float, low: float, high: float) -> float:
    """Return the most accurate shift if the scores of rightly named rows, and those of unknown ones, are normal.

    Four moments vary less from one small file to the next than the rows near the threshold do.
    """
    rows = joined(folds)
    right = rows.scores[rows.labels == rows.nearest]
    unknown = rows.scores[rows.labels == UNKNOWN]
    share_right = (1 - open_share) * len(right) / (len(rows.scores) - len(unknown))
    shifts = np.linspace(low, high, 2 * _SHIFTS_TRIED)
    gained = share_right * _share_below(shifts, right) - open_share * _share_below(shifts, unknown)
    return float(shifts[gained.argmax()])


def _share_below(shifts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the share of a normal distribution, fitted to these scores, that lies below each shift."""
    from scipy.special import ndtr

    if not len(scores):
        return np.zeros_like(shifts)
    return ndtr((shifts - scores.mean()) / max(scores.std(), 1e-9))
