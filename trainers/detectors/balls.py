"""ADB and ADBES: a ball around each class's centre. The score is distance / radius − 1."""

from typing import Literal

import numpy as np
from pydantic import Field

from trainers.detectors import Detector, DetectorSettings, State, Verdict
from trainers.detectors.geometry import class_centres, distances_between
from trainers.detectors.radii_exact import Adjustment, exact_radii
from trainers.features import Features, Point
from trainers.scores import score

_SMALLEST_RADIUS = 1e-3


class ADBSettings(DetectorSettings):
    scale: float = Field(1.0, gt=0, description="Multiplies the radii.")
    rule: Literal["any", "nearest"] = Field("any", description="Which balls may accept a text.")
    unit_centres: bool = Field(False, description="Scale the centres to unit length.")
    prior_rows: float = Field(0.0, ge=0, description="The pooled radius's weight, in rows.")
    solver: Literal["exact", "gradient"] = Field("exact", description="How radii are found.")
    learning_rate: float = Field(0.05, gt=0, description="Gradient solver: Adam's rate.")
    batch_size: int = Field(128, ge=1, description="Gradient solver: rows in a step.")
    epochs: int = Field(100, ge=1, description="Gradient solver: the most epochs.")
    patience: int = Field(10, ge=0, description="Gradient solver: epochs with no gain in dev F1. 0 is off.")

    replaced_by_keep = ("scale",)

    def unused(self) -> dict[str, str]:
        of_descent = ("learning_rate", "batch_size", "epochs", "patience") if self.solver == "exact" else ()
        return super().unused() | dict.fromkeys(of_descent, "boundary.solver is exact")


class ADB(Detector):
    settings: ADBSettings

    @property
    def adjustment(self) -> Adjustment:
        return Adjustment()

    def fit(self, train: Features, dev: Features) -> State:
        settings = self.settings
        centres = class_centres(train, settings.unit_centres)
        if settings.solver == "exact":
            radii = exact_radii(train, centres, *self.adjustment)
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
        from trainers.detectors.radii_descent import Descent, descend_radii

        def dev_f1(radii: np.ndarray) -> float:
            verdict = self.judge({"centres": centres, "radii": radii}, dev)
            return score(dev.labels, verdict.predicted, dev.classes).f1_all or 0.0

        descent = Descent(*(getattr(self.settings, name) for name in Descent._fields))
        radii, self.curve = descend_radii(
            train, centres, self.adjustment, descent, self.seed, dev_f1 if len(dev) else None
        )
        return radii


class ADBESSettings(ADBSettings):
    eta: float = Field(0.1, ge=0, description="η, the weight of other classes' rows.")
    expand: float = Field(0.5, ge=0, description="e. Rows further out than this widen the ball.")
    shrink: float = Field(0.1, ge=0, description="s. Rows nearer than this narrow the ball.")


class ADBES(ADB):
    settings: ADBESSettings

    @property
    def adjustment(self) -> Adjustment:
        return Adjustment(self.settings.eta, self.settings.expand, self.settings.shrink)


def _pulled_to_pooled(radii: np.ndarray, train: Features, centres: np.ndarray, prior_rows: float) -> np.ndarray:
    """A class's first row says nothing of its spread, as it lies on the centre. So n rows weigh n − 1."""
    evidence = np.bincount(train.labels, minlength=train.classes) - 1
    if evidence.any():
        pooled = np.average(radii, weights=evidence)
    else:
        # Every class has one row, so go half-way to the next one.
        pooled = np.median(np.sort(distances_between(centres, centres))[:, :2].max(1)) / 2
    return (evidence * radii + prior_rows * pooled) / (evidence + prior_rows)
