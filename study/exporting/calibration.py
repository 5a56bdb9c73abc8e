"""Setting an exported model's threshold from labelled rows that it did not train on."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import beta

from trainers.detectors.boundary import Boundary
from trainers.errors import BadInput
from trainers.features import UNKNOWN, Features

_FEWEST_OF_EACH_KIND = 3


@dataclass(frozen=True)
class Calibrated:
    boundary: Boundary
    account: str
    """How the threshold was set, for the user and the card."""


def for_false_rejects(boundary: Boundary, rate: float, known: np.ndarray, source: str) -> Calibrated:
    """`known` has the scores of in-scope rows."""
    if len(known) < (needed := math.ceil(1 / rate - 1 - 1e-9)):
        raise BadInput(
            f"A false-reject rate of {rate:g} needs {needed} in-scope rows that the model didn't train on, and "
            f"there are {len(known)} in {source}. Raise --max-false-reject, or give more rows with --calibrate."
        )
    # The share of new rows above the k-th largest of n scores follows Beta(k, n + 1 − k).
    above = rate * (len(known) + 1)
    low, high = beta.interval(0.95, above, len(known) + 1 - above)
    return Calibrated(
        boundary.keeping(1 - rate, known),
        f"The threshold turns away {rate:.1%} of in-scope messages on average, if they are like the "
        f"{len(known):,} in {source}. With so many rows, the 95% interval is {low:.1%} to {high:.1%}.",
    )


def for_accuracy(boundary: Boundary, rows: Features, source: str) -> Calibrated:
    unknown = rows.labels == UNKNOWN
    if min(unknown.sum(), (~unknown).sum()) < _FEWEST_OF_EACH_KIND:
        raise BadInput(
            f"{source} has {(~unknown).sum()} in-scope and {unknown.sum()} out-of-scope rows, and "
            f"{_FEWEST_OF_EACH_KIND} of each are needed. Add some, or, with in-scope rows alone, "
            "add --max-false-reject."
        )
    verdict = boundary.judge(rows)
    scores, places = np.unique(verdict.score, return_inverse=True)
    # What accepting the rows with each score gains over rejecting them.
    gains = np.bincount(places, (verdict.nearest == rows.labels).astype(float) - unknown)
    right = unknown.sum() + np.concatenate([[0], np.cumsum(gains)])
    cuts = np.concatenate([[scores[0] - 1e-6], (scores[:-1] + scores[1:]) / 2, [scores[-1] + 1e-6]])
    best = np.flatnonzero(right == right.max())
    return Calibrated(
        boundary.shifted(float(cuts[best[len(best) // 2]])),
        f"The threshold is the most accurate on the {len(rows):,} rows of {source}: "
        f"{right.max() / len(rows):.1%} there, which flatters it, as it was chosen on them.",
    )
