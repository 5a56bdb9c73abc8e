"""Fitting a model's confidence."""

import numpy as np
from scipy.optimize import minimize

from study.calibration.evidence import Evidence
from study.model.confidence import Confidence

# Live messages are harder than held-out ones, so unknown rows get at least this share.
_LEAST_OPEN_SHARE = 0.5


def from_held_out(evidence: Evidence, open_share: float) -> Confidence:
    """Without rows of both kinds, it is a half at the threshold, and its slope follows the scores' spread."""
    if len(evidence.score) < 2:
        return Confidence()
    spreads = (max(float(values.std()), 1e-3) for values in (evidence.score, evidence.gaps[:, 1]))
    of_score, of_gap = (2 / spread for spread in spreads)
    guess = Confidence(of_score=of_score, of_gap=of_gap)
    return refitted(guess, evidence, max(open_share, _LEAST_OPEN_SHARE)) if evidence.is_mixed else guess


def refitted(prior: Confidence, evidence: Evidence, open_share: float | None = None) -> Confidence:
    """The likeliest, with a pull toward `prior` that a few rows do not overcome. The slopes stay positive."""
    weights, rows = evidence.weights(open_share), np.arange(len(evidence.rank))

    def moved(steps: np.ndarray) -> Confidence:
        of_score, of_gap = np.array([prior.of_score, prior.of_gap]) * np.exp(steps[1:] / 2)
        return Confidence(bias=prior.bias + steps[0], of_score=of_score, of_gap=of_gap)

    def loss(steps: np.ndarray) -> float:
        # No single wrong label may outweigh all other rows.
        likelihoods = np.logaddexp(moved(steps).log_chances(evidence.score, evidence.gaps)[rows, evidence.rank], -7)
        return float(steps @ steps / 2 - weights @ likelihoods)

    return moved(minimize(loss, np.zeros(3), method="L-BFGS-B", bounds=[(-10, 10)] * 3).x)
