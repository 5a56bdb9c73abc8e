"""Counting what each possible threshold would answer. Several rules choose among these."""

from typing import NamedTuple

import numpy as np

from study.calibration.evidence import Evidence


class Moved(NamedTuple):
    """This is a new threshold."""

    shift: float
    """This is to be taken off the scores."""
    note: str
    """This tells the user and the card how the threshold was set."""


class Cuts(NamedTuple):
    """These are the thresholds that give different answers, from the one that accepts nothing.

    For each, the other fields count the rows that it accepts: all of them, the right ones, and the out-of-scope ones.
    """

    shifts: np.ndarray
    accepted: np.ndarray
    right: np.ndarray
    unknown: np.ndarray

    @staticmethod
    def of(rows: Evidence, open_share: float | None = None) -> "Cuts":
        """Count the rows at each threshold, weighted so that `open_share` of them are out of scope."""
        scores, places = np.unique(rows.score.astype(float), return_inverse=True)
        shifts = np.concatenate([[scores[0] - 1e-6], (scores[:-1] + scores[1:]) / 2, [scores[-1] + 1e-6]])

        def running_sum(values: np.ndarray) -> np.ndarray:
            return np.append(0, np.bincount(places, values).cumsum())

        weights = rows.weights(open_share)
        return Cuts(
            shifts,
            accepted=running_sum(weights),
            right=running_sum(weights * (rows.rank == 0)),
            unknown=running_sum(weights * rows.is_unknown),
        )

    @property
    def accuracy(self) -> np.ndarray:
        """Return the accuracy at each threshold, with right rejections counted."""
        return (self.right + self.unknown[-1] - self.unknown) / self.accepted[-1]
