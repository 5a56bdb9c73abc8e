import numpy as np
from pydantic import Field

from trainers.detectors import Detector, DetectorSettings, State, Verdict
from trainers.features import Features


class DOCSettings(DetectorSettings):
    threshold: float = Field(0.5, ge=0, le=1, description="The least probability that is accepted.")
    sigmas: float = Field(3.0, ge=0, description="A class's threshold lies this many standard deviations below 1.")


class DOC(Detector):
    """Unknown when every class's sigmoid is below that class's threshold (Shu, Xu and Liu 2017)."""

    settings: DOCSettings

    def fit(self, train: Features, dev: Features) -> State:
        from scipy.special import expit

        misses = 1 - expit(train.logits[np.arange(len(train)), train.labels].astype(float))
        sigmas = np.sqrt(np.bincount(train.labels, misses**2) / np.bincount(train.labels))
        return {"thresholds": np.maximum(self.settings.threshold, 1 - self.settings.sigmas * sigmas)}

    def judge(self, state: State, features: Features) -> Verdict:
        from scipy.special import expit

        probabilities = expit(features.logits.astype(float))
        return Verdict(1 - probabilities, (state["thresholds"] - probabilities).min(1))
