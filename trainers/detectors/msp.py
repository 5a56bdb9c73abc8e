from pydantic import Field

from trainers.detectors import Detector, DetectorSettings, State, Verdict
from trainers.features import Features


class MSPSettings(DetectorSettings):
    threshold: float = Field(0.5, ge=0, le=1, description="The least probability that is accepted.")

    replaced_by_keep = ("threshold",)


class MSP(Detector):
    """Unknown when the top softmax probability is below the threshold (Hendrycks and Gimpel 2017)."""

    settings: MSPSettings

    def fit(self, train: Features, dev: Features) -> State:
        return {}

    def judge(self, state: State, features: Features) -> Verdict:
        from scipy.special import softmax

        probabilities = softmax(features.logits.astype(float), axis=1)
        return Verdict(1 - probabilities, self.settings.threshold - probabilities.max(1))
