"""DeepUnk's detector (Lin and Xu 2019): the local outlier factor rejects, and the classifier names."""

from typing import Any

import numpy as np
from pydantic import Field

from trainers.common.memoize import memoized
from trainers.detectors import Detector, DetectorSettings, State, Verdict
from trainers.features import Features


class LOFSettings(DetectorSettings):
    lof_neighbours: int = Field(20, ge=1, description="How many neighbours the local outlier factor uses.")
    contamination: float = Field(0.05, gt=0, le=0.5, description="The share of training rows that count as outliers.")

    replaced_by_keep = ("contamination",)


class LOF(Detector):
    settings: LOFSettings

    # scikit-learn's model cannot be stored as arrays, so a loaded detector fits it again, once.
    _model: tuple[np.ndarray, Any] | None = None

    def fit(self, train: Features, dev: Features) -> State:
        return {"rows": train.vectors}

    def judge(self, state: State, features: Features) -> Verdict:
        from scipy.special import softmax

        if self._model is None or self._model[0] is not state["rows"]:
            self._model = state["rows"], _fitted(state["rows"], self.settings.lof_neighbours)
        model = self._model[1]
        # scikit-learn's own threshold, taken here so that a search over it refits nothing.
        limit = np.quantile(-model.negative_outlier_factor_, 1 - self.settings.contamination)
        return Verdict(1 - softmax(features.logits.astype(float), axis=1), _factors(model, features) - limit)


@memoized
def _fitted(rows: np.ndarray, neighbours: int) -> Any:
    from sklearn.neighbors import LocalOutlierFactor

    return LocalOutlierFactor(n_neighbors=min(neighbours, len(rows) - 1), novelty=True).fit(rows)


@memoized
def _factors(model: Any, features: Features) -> np.ndarray:
    # scikit-learn refuses an empty array.
    return -model.score_samples(features.vectors) if len(features) else np.empty(0)
