"""The best score that a search reaches with a budget. These functions go from numbers to numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np


@dataclass(frozen=True)
class Progress:
    """This has a search's best score and its cost after each number of trials, from 1 on."""

    best: np.ndarray
    """It is NaN until a trial is complete."""
    cost: np.ndarray

    def cut(self, trials: int) -> "Progress":
        """Return the progress of the first so many trials."""
        return Progress(self.best[:trials], self.cost[:trials])

    def best_within(self, cost: float) -> float:
        """Return the best score of the trials that this cost pays for, or NaN if it pays for none."""
        paid = int(np.searchsorted(self.cost, cost, side="right"))
        return float(self.best[paid - 1]) if paid else np.nan


def expected_maximum(scores: Sequence[float], draws: int) -> float:
    """Return the mean of the highest score over all ways to choose so many of these scores.

    For independent scores, this estimates the best of so many new ones without bias.
    """
    ways = comb(len(scores), draws)
    # A score is the highest in each choice whose other members are all among those below it.
    return sum(score * (comb(below, draws - 1) / ways) for below, score in enumerate(sorted(scores)))


def in_any_order(start: float | None, scores: Sequence[float], costs: Sequence[float]) -> Progress:
    """Return the expected progress of a first trial that is given, followed by independent draws in any order.

    `start` is the first trial's score, or None if it has none. `scores` are the draws', and `costs` all trials'.
    A draw that failed has the score NaN, and counts as the lowest.
    """
    lowest = float(np.nanmin([*scores, np.nan if start is None else start]))
    floor = lowest if start is None else start
    raised = np.fmax(scores, floor).tolist()
    best = [np.nan if start is None else start]
    best += [expected_maximum(raised, draws) for draws in range(1, len(scores) + 1)]
    return Progress(np.array(best), costs[0] + np.arange(len(costs)) * np.mean(costs[1:]))


def as_it_went(scores: Sequence[float], costs: Sequence[float]) -> Progress:
    """Return the progress of trials in their own order. One that can't be the best has the score NaN."""
    return Progress(np.fmax.accumulate(scores), np.cumsum(costs))
