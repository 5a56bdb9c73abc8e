"""Fitting a model's confidence."""

import numpy as np

from study.calibration.evidence import Evidence
from study.model.confidence import Confidence

# Live messages are harder than held-out ones, so unknown rows get at least this share.
_LEAST_OPEN_SHARE = 0.5


def from_held_out(evidence: Evidence, open_share: float) -> Confidence:
    """Fit a confidence to held-out rows.

    Without rows both in and out of scope, it is a half at the threshold, and its slopes follow the rows' spread.
    """
    if evidence.size < 2:
        return Confidence()
    guess = Confidence(of_score=_slope_for(evidence.score), of_gap=_slope_for(evidence.gaps[:, 1]))
    if not evidence.is_mixed:
        return guess
    return refitted(guess, evidence, max(open_share, _LEAST_OPEN_SHARE))


def _slope_for(values: np.ndarray) -> float:
    """Return the slope at which one standard deviation of the values is two logits."""
    return 2 / max(float(values.std()), 1e-3)


def refitted(prior: Confidence, evidence: Evidence, open_share: float | None = None) -> Confidence:
    """Return the likeliest confidence for these rows, with a pull toward `prior` that a few rows do not overcome."""
    # `update` imports this file, and a light install has no SciPy.
    from scipy.optimize import minimize

    weights = evidence.weights(open_share)
    rows = np.arange(evidence.size)

    def moved(steps: np.ndarray) -> Confidence:
        """Return the prior after a step in each of its three numbers. The slopes stay positive."""
        of_score, of_gap = np.array([prior.of_score, prior.of_gap]) * np.exp(steps[1:] / 2)
        return Confidence(bias=prior.bias + steps[0], of_score=of_score, of_gap=of_gap)

    def loss(steps: np.ndarray) -> float:
        """Return the negative log posterior of these steps."""
        # No single wrong label may outweigh all other rows.
        likelihoods = np.logaddexp(moved(steps).log_chances(evidence.score, evidence.gaps)[rows, evidence.rank], -7)
        return float(steps @ steps / 2 - weights @ likelihoods)

    return moved(minimize(loss, np.zeros(3), method="L-BFGS-B", bounds=[(-10, 10)] * 3).x)
