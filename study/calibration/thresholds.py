"""Ways to move an exported model's threshold."""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import beta, binomtest

from study.calibration.evidence import Evidence
from study.model.confidence import Confidence
from trainers.errors import BadInput

_FEWEST_OF_EACH_KIND = 3
_FEWEST_MESSAGES = 50


class Moved(NamedTuple):
    shift: float
    """To take off the scores."""
    account: str
    """How the threshold was set, for the user and the card."""


def for_false_rejects(rate: float, known: np.ndarray, source: str) -> Moved:
    """`known` has the scores of in-scope rows."""
    if len(known) < (needed := math.ceil(1 / rate - 1 - 1e-9)):
        raise BadInput(
            f"A false-reject rate of {rate:g} needs {needed} in-scope rows that the model didn't train on, and "
            f"there are {len(known)} in {source}. Raise --max-false-reject, or give more rows with --calibrate."
        )
    # The share of new rows above the k-th largest of n scores follows Beta(k, n + 1 − k).
    above = rate * (len(known) + 1)
    low, high = beta.interval(0.95, above, len(known) + 1 - above)
    return Moved(
        float(np.quantile(known, 1 - rate, method="weibull")),
        f"The threshold turns away {rate:.1%} of in-scope messages on average, if they are like the "
        f"{len(known):,} in {source}. With so many rows, the 95% interval is {low:.1%} to {high:.1%}.",
    )


class _Cuts(NamedTuple):
    """Each threshold that gives other answers, from the one that accepts nothing, and the rows that it accepts."""

    shifts: np.ndarray
    accepted: np.ndarray
    right: np.ndarray
    unknown: np.ndarray

    @staticmethod
    def of(rows: Evidence, open_share: float | None = None) -> "_Cuts":
        (scores, places), weights = np.unique(rows.score.astype(float), return_inverse=True), rows.weights(open_share)
        shifts = np.concatenate([[scores[0] - 1e-6], (scores[:-1] + scores[1:]) / 2, [scores[-1] + 1e-6]])
        counted = (weights, weights * (rows.rank == 0), weights * rows.is_unknown)
        return _Cuts(shifts, *(np.append(0, np.bincount(places, each).cumsum()) for each in counted))

    @property
    def accuracy(self) -> np.ndarray:
        return (self.right + self.unknown[-1] - self.unknown) / self.accepted[-1]


def for_accuracy(rows: Evidence, source: str, open_share: float | None = None) -> Moved:
    unknown = rows.is_unknown
    if min(unknown.sum(), (~unknown).sum()) < _FEWEST_OF_EACH_KIND:
        raise BadInput(
            f"{source} has {(~unknown).sum()} in-scope and {unknown.sum()} out-of-scope rows, and "
            f"{_FEWEST_OF_EACH_KIND} of each are needed. Add some, or, with in-scope rows alone, "
            "add --max-false-reject."
        )
    cuts = _Cuts.of(rows, open_share)
    best = np.flatnonzero(cuts.accuracy == cuts.accuracy.max())
    weighted = f", with {open_share:.0%} out of scope" if open_share else ""
    return Moved(
        float(cuts.shifts[best[len(best) // 2]]),
        f"The threshold is the most accurate on the {len(unknown):,} rows of {source}{weighted}: "
        f"{cuts.accuracy.max():.1%} there, which flatters it, as it was chosen on them.",
    )


def for_live_rows(rows: Evidence, fitted: Confidence, open_share: float | None) -> Moved:
    """Where the nearest intent is as likely as out of scope. The best cut among a hundred rows is mostly noise."""
    share = open_share or rows.is_unknown.mean()
    shift, weights = fitted.bias / fitted.of_score, rows.weights(open_share)
    right = np.where(rows.score > shift, rows.is_unknown, rows.rank == 0)
    return Moved(
        shift,
        f"The threshold is set from the {len(right):,} live messages, at {share:.0%} "
        f"out of scope. Models that had not learnt them got {np.average(right, weights=weights):.1%} right.",
    )


def for_precision(wanted: float, rows: Evidence, source: str, open_share: float | None, distinct: int) -> Moved:
    """The one that answers most. `distinct` counts a row once, though several folds may have it."""
    if not rows.is_mixed:
        raise BadInput(f"--min-precision needs rows in and out of scope, and {source} lacks one kind. See --calibrate.")
    cuts, share = _Cuts.of(rows, open_share), distinct / len(rows.rank)
    answers, right = cuts.accepted * share, cuts.right * share
    # As if the next answer were wrong, since the last threshold that passes is a lucky one.
    reached = right / (answers + 1)
    if reached.max() < wanted:
        raise BadInput(
            f"The {distinct:,} rows of {source} support a precision of {math.floor(100 * reached.max()) / 100:g} "
            f"at most, not {wanted:g}. Lower --min-precision, or label more messages for --calibrate."
        )
    best = np.flatnonzero(reached >= wanted)[-1]
    return Moved(
        float(cuts.shifts[best]),
        f"On the {distinct:,} rows of {source}, the threshold answers {_share(answers[best], distinct)} of messages, "
        f"and {_share(right[best], answers[best])} of those answers are right. The intervals are at 95%.",
    )


def _share(part: float, whole: float) -> str:
    low, high = binomtest(round(part), round(whole)).proportion_ci(method="wilson")
    return f"{part / whole:.1%} ({low:.1%} to {high:.1%})"


def share_to_answer(messages: int, held_out: Evidence, open_share: float, source: str) -> float:
    """Of unlabelled messages: as many as the best threshold answers of held-out rows at this share."""
    if messages < _FEWEST_MESSAGES:
        raise BadInput(f"{source} has {messages} messages, and --traffic needs {_FEWEST_MESSAGES}. Collect more.")
    if not held_out.is_mixed:
        raise BadInput("--traffic needs four intents, some with several sentences. Label messages for --calibrate.")
    cuts = _Cuts.of(held_out, open_share)
    # The middle of those that are nearly the best, as the very best is mostly noise.
    return float(cuts.accepted[cuts.accuracy > cuts.accuracy.max() - 0.01].mean() / cuts.accepted[-1])
