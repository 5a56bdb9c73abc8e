import numpy as np
from scipy.special import expit

from trainers.detectors import Detector, State, Verdict
from trainers.features import Features


class DOC(Detector):
    """Unknown when every class's sigmoid is below that class's threshold (Shu, Xu and Liu 2017)."""

    def fit(self, train: Features, dev: Features) -> State:
        misses = 1 - expit(train.logits[np.arange(len(train)), train.labels].astype(float))
        sigmas = np.sqrt(np.bincount(train.labels, misses**2) / np.bincount(train.labels))
        return {"thresholds": np.maximum(self.settings.threshold, 1 - self.settings.sigmas * sigmas)}

    def judge(self, state: State, features: Features) -> Verdict:
        probabilities = expit(features.logits.astype(float))
        return Verdict(1 - probabilities, (state["thresholds"] - probabilities).min(1))
