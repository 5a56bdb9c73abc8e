"""ADB and ADBES: a ball around each class's centre. The score is distance / radius − 1."""

from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field

from trainers.common.arrays import Array, beside, in_singles, library_of, smallest
from trainers.common.memoize import memoized
from trainers.detectors import Detector, DetectorSettings, Edit, State, Verdict, nearest_of
from trainers.detectors.geometry import class_centres, distances_between
from trainers.detectors.radii_exact import Adjustment, exact_radii
from trainers.features import UNKNOWN, DrawnFeatures, Features, Point
from trainers.scores import score

_SMALLEST_RADIUS = 1e-3
_OF_DESCENT = ("learning_rate", "batch_size", "epochs", "patience", "ties_gain", "keeps_last", "start_spread")


class ADBSettings(DetectorSettings):
    scale: float = Field(1.0, gt=0, description="A factor for the radius.")
    rule: Literal["any", "nearest"] = Field(
        "any", description="Whether any class's ball may accept a text, or only the nearest one."
    )
    unit_centres: bool = Field(False, description="Scale the centres to unit length.")
    plain_centres: bool = Field(False, description="With `dropout`, compute the centres without it.")
    prior_rows: float = Field(
        0.0, ge=0, description="Pull each radius toward the mean radius, which weighs as this many rows."
    )
    solver: Literal["exact", "gradient"] = Field(
        "exact", description="Whether the radii are solved exactly, or by gradient descent."
    )
    learning_rate: float = Field(0.05, gt=0, description="The gradient solver's learning rate.")
    batch_size: int = Field(128, ge=1, description="The rows in a step of the gradient solver.")
    epochs: int = Field(100, ge=1, description="The most epochs of the gradient solver.")
    patience: int = Field(
        10, ge=0, description="The gradient solver stops after this many epochs with no gain in dev F1. 0 is off."
    )
    ties_gain: bool = Field(False, description="The gradient solver counts an equal dev F1 as a gain.")
    keeps_last: bool = Field(False, description="The gradient solver keeps its last radii, and not the best on dev.")
    start_spread: float = Field(1.0, ge=0, description="The gradient solver starts radii at softplus(this × N(0, 1)).")

    replaced_by_keep = ("scale",)

    def unused(self) -> dict[str, str]:
        unused = dict.fromkeys(_OF_DESCENT if self.solver == "exact" else (), "boundary.solver is exact")
        return super().unused() | unused | ({} if self.dropout else {"plain_centres": "boundary.dropout is false"})


class ADB(Detector):
    settings: ADBSettings

    @property
    def takes_tensors(self) -> bool:
        """The descent's steps are too small for a GPU."""
        return self.settings.solver == "exact"

    @property
    def adjustment(self) -> Adjustment:
        return Adjustment()

    @property
    def _kind_of_centres(self) -> tuple[bool, bool]:
        return self.settings.unit_centres, self.settings.plain_centres

    def fit(self, train: Features, dev: Features) -> State:
        centres = _centres(train, *self._kind_of_centres)
        if self.settings.solver == "exact":
            return self._state(train, centres, exact_radii(train, centres, [self.adjustment])[0])
        return self._state(train, centres, self._descend(train, dev, centres))

    @classmethod
    def fit_all(cls, detectors: Sequence[Self], train: Features, dev: Features) -> Iterator[State]:
        """One bisection finds the radii of all."""
        if any(each.settings.solver != "exact" for each in detectors):
            yield from super().fit_all(detectors, train, dev)
            return
        adjustments = {each: place for place, each in enumerate(dict.fromkeys(one.adjustment for one in detectors))}
        centres = {kind: _centres(train, *kind) for kind in {each._kind_of_centres for each in detectors}}
        radii = {kind: exact_radii(train, own, list(adjustments)) for kind, own in centres.items()}
        for each in detectors:
            kind = each._kind_of_centres
            yield each._state(train, centres[kind], radii[kind][adjustments[each.adjustment]])

    def _state(self, train: Features, centres: Array, radii: Array) -> State:
        if self.settings.prior_rows:
            radii = _pulled_to_pooled(radii, train, centres, self.settings.prior_rows)
        return {"centres": centres, "radii": in_singles((radii * self.settings.scale).clip(_SMALLEST_RADIUS))}

    def judge(self, state: State, features: Features) -> Verdict:
        distances, radii = distances_between(features.vectors, state["centres"]), state["radii"]
        if self.settings.rule == "any":
            return Verdict(distances, library_of(radii).amin(distances / radii, 1) - 1)
        return Verdict(distances, _least(distances) / radii[nearest_of(distances)] - 1)

    def edited(self, state: State, edit: Edit) -> State:
        """A new class is as wide as its rows ask for, and at least as the typical one, which was trained tighter."""
        centres = class_centres(edit.rows, self.settings.unit_centres)
        fitted = exact_radii(edit.rows, centres, [self.adjustment])[0].clip(np.median(state["radii"]))
        return {
            "centres": np.where(edit.changed[:, None], centres, state["centres"][edit.origins]),
            "radii": in_singles(np.where(edit.origins == UNKNOWN, fitted, state["radii"][edit.origins])),
        }

    def outcome(self, state: State) -> list[Point]:
        return [Point(index, "final_radius", radius) for index, radius in enumerate(state["radii"].tolist())]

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
    eta: float = Field(0.1, ge=0, description="η, how much other classes' rows count in fitting a radius.")
    expand: float = Field(
        0.5, ge=0, description="e: other classes' rows that lie further than this outside a ball widen it."
    )
    shrink: float = Field(
        0.1, ge=0, description="s: other classes' rows that lie inside a ball or within this of it narrow it."
    )


class ADBES(ADB):
    settings: ADBESSettings

    @property
    def adjustment(self) -> Adjustment:
        return Adjustment(self.settings.eta, self.settings.expand, self.settings.shrink)


@memoized
def _centres(train: Features, of_unit_length: bool, plain: bool) -> Array:
    if plain and isinstance(train, DrawnFeatures):
        return beside(train.vectors, class_centres(train.plain, of_unit_length))
    return class_centres(train, of_unit_length)


@memoized
def _least(distances: Array) -> Array:
    return library_of(distances).amin(distances, 1)


def _pulled_to_pooled(radii: Array, train: Features, centres: Array, prior_rows: float) -> Array:
    """A class's first row says nothing of its spread, as it lies on the centre. So n rows weigh n − 1."""
    evidence = _evidence(train)
    if len(train) > train.classes:
        pooled = (radii * evidence).sum() / (len(train) - train.classes)
    else:
        # Every class has one row, so go half-way to the next one.
        pooled = library_of(radii).quantile(smallest(distances_between(centres, centres), 2)[:, -1], 0.5) / 2
    return (evidence * radii + prior_rows * pooled) / (evidence + prior_rows)


@memoized
def _evidence(train: Features) -> Array:
    return beside(train.vectors, np.bincount(train.labels) - 1.0)
