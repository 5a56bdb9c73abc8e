"""OpenMax (Bendale and Boult 2016), with Euclidean distances both for fitting and for scoring."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from trainers.common.memoize import memoized
from trainers.detectors import Detector, DetectorSettings, State, Verdict
from trainers.detectors.geometry import distances_between
from trainers.features import Features, rows_by_class


class OpenMaxSettings(DetectorSettings):
    threshold: float = Field(0.5, ge=0, le=1, description="The least probability that is accepted.")
    tail: int = Field(20, ge=2, description="How many of the largest distances each Weibull fit uses.")
    revised: int = Field(10, ge=1, description="How many top logits are revised.")
    centred: bool = Field(False, description="Subtract each row's mean logit from its logits first.")


class OpenMax(Detector):
    settings: OpenMaxSettings

    def fit(self, train: Features, dev: Features) -> State:
        return _fit_tails(self._levelled(train), self.settings.tail)

    def judge(self, state: State, features: Features) -> Verdict:
        features = self._levelled(features)
        known, unknown = _probabilities(features, state["means"], state["weibulls"], self.settings.revised)
        return Verdict(1 - known, np.maximum(unknown, self.settings.threshold) - known.max(1))

    def _levelled(self, features: Features) -> Features:
        return _centred(features) if self.settings.centred else features


@memoized
def _centred(features: Features) -> Features:
    """The logit of "unknown" is a sum of other logits, so their level matters, which softmax never set."""
    return replace(features, logits=features.logits - features.logits.mean(1, keepdims=True))


@memoized
def _fit_tails(train: Features, tail: int) -> State:
    means, weibulls = [], []
    for label, rows in enumerate(rows_by_class(train.labels, train.classes)):
        logits = train.logits[rows]
        correct = logits.argmax(1) == label
        logits = logits[correct] if correct.any() else logits
        means.append(logits.mean(0))
        weibulls.append(_weibull(np.sort(np.linalg.norm(logits - means[-1], axis=1))[-tail:].astype(float)))
    return {"means": np.stack(means), "weibulls": np.array(weibulls)}


def _weibull(tail: np.ndarray) -> tuple[float, float, float]:
    """Shape, location and scale. As in libMR, the authors' library, the tail is moved to start at 1."""
    from scipy.stats import weibull_min

    location = tail[0] - 1
    if tail[-1] - tail[0] < 1e-3:
        # The likelihood of equal values has no maximum.
        return 1.0, location, 1.0
    return weibull_min.fit(tail, floc=location)


@memoized
def _probabilities(
    features: Features, means: np.ndarray, weibulls: np.ndarray, revised: int
) -> tuple[np.ndarray, np.ndarray]:
    from scipy.special import softmax
    from scipy.stats import weibull_min

    logits, revised = features.logits.astype(float), min(revised, features.classes)
    ranks = np.argsort(np.argsort(-logits, axis=1), axis=1)
    with np.errstate(over="ignore"):
        outlying = weibull_min.cdf(distances_between(features.logits, means), *weibulls.T)
    taken = logits * outlying * np.maximum(revised - ranks, 0) / revised
    probabilities = softmax(np.column_stack([logits - taken, taken.sum(1)]), axis=1)
    return probabilities[:, :-1], probabilities[:, -1]
