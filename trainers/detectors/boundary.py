"""Fitting any detector, and moving its threshold."""

from dataclasses import dataclass, replace

import numpy as np

from trainers.detectors import Detector, State, Verdict
from trainers.errors import WorkFailed
from trainers.features import Features
from trainers.methods import Method
from trainers.settings import BoundarySettings


@dataclass(frozen=True)
class Boundary:
    detector: Detector
    state: State
    shift: float = 0.0
    """Taken off the detector's scores."""

    def judge(self, features: Features) -> Verdict:
        verdict = self.detector.judge(self.state, features)
        if np.isnan(verdict.score).any():
            raise WorkFailed("The detector's scores are NaN. Lower the learning rate, or check the detector.")
        return Verdict(verdict.distances, verdict.score - self.shift)

    def shifted(self, by: float) -> "Boundary":
        return replace(self, shift=self.shift + by)

    def with_examples(self, known: Features) -> "Boundary":
        return replace(self, state=self.detector.add_examples(self.state, known))

    def keeping(self, share: float, scores: np.ndarray) -> "Boundary":
        """With the threshold at which new rows like those with these scores are accepted at this rate, on average."""
        # The k-th smallest of n scores is above a new one k times in n + 1: Weibull's quantile.
        return self.shifted(float(np.quantile(scores, share, method="weibull")))


def fit_boundary(method: Method, settings: BoundarySettings, train: Features, dev: Features, seed: int) -> Boundary:
    detector: Detector = method.detector_class()(settings, seed)
    boundary = Boundary(detector, detector.fit(train, dev), settings.shift)
    if settings.keep is None or not len(dev):
        return boundary
    return boundary.keeping(settings.keep, boundary.judge(dev).score)
