from scipy.special import softmax

from trainers.detectors import Detector, State, Verdict
from trainers.features import Features


class MSP(Detector):
    """Unknown when the top softmax probability is below the threshold (Hendrycks and Gimpel 2017)."""

    def fit(self, train: Features, dev: Features) -> State:
        return {}

    def judge(self, state: State, features: Features) -> Verdict:
        probabilities = softmax(features.logits.astype(float), axis=1)
        return Verdict(1 - probabilities, self.settings.threshold - probabilities.max(1))
