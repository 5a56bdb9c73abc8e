"""ADB and ADBES: a ball around each class's centre. The score is distance / radius − 1."""

import numpy as np

from trainers.detectors import Detector, State, Verdict
from trainers.detectors.geometry import class_centres, distances_between
from trainers.detectors.radii_exact import exact_radii
from trainers.features import Features, Point
from trainers.scores import score

_SMALLEST_RADIUS = 1e-3


class ADB(Detector):
    @property
    def eta(self) -> float:
        return 0.0

    def fit(self, train: Features, dev: Features) -> State:
        settings = self.settings
        centres = class_centres(train, settings.unit_centres)
        if settings.solver == "exact":
            radii = exact_radii(train, centres, self.eta, settings.expand, settings.shrink)
        else:
            radii = self._descend(train, dev, centres)
        if settings.prior_rows:
            radii = _pulled_to_pooled(radii, train, centres, settings.prior_rows)
        radii = np.maximum(radii * settings.scale, _SMALLEST_RADIUS).astype(np.float32)
        self.curve += [Point(index, "final_radius", radius) for index, radius in enumerate(radii.tolist())]
        return {"centres": centres, "radii": radii}

    def judge(self, state: State, features: Features) -> Verdict:
        distances, radii = distances_between(features.vectors, state["centres"]), state["radii"]
        if self.settings.rule == "any":
            return Verdict(distances, (distances / radii).min(1) - 1)
        return Verdict(distances, distances.min(1) / radii[distances.argmin(1)] - 1)

    def _descend(self, train: Features, dev: Features, centres: np.ndarray) -> np.ndarray:
        from trainers.detectors.radii_descent import descend_radii

        def dev_f1(radii: np.ndarray) -> float:
            verdict = self.judge({"centres": centres, "radii": radii}, dev)
            return score(dev.labels, verdict.predicted, dev.classes).f1_all or 0.0

        radii, self.curve = descend_radii(
            train, centres, self.eta, self.settings, self.seed, dev_f1 if len(dev) else None
        )
        return radii


class ADBES(ADB):
    @property
    def eta(self) -> float:
        return self.settings.eta


def _pulled_to_pooled(radii: np.ndarray, train: Features, centres: np.ndarray, prior_rows: float) -> np.ndarray:
    """A class's first row says nothing of its spread, as it lies on the centre. So n rows weigh n − 1."""
    evidence = np.bincount(train.labels, minlength=train.classes) - 1
    if evidence.any():
        pooled = np.average(radii, weights=evidence)
    else:
        # Every class has one row, so go half-way to the next one.
        pooled = np.median(np.sort(distances_between(centres, centres))[:, :2].max(1)) / 2
    return (evidence * radii + prior_rows * pooled) / (evidence + prior_rows)
