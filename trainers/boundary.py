"""Fitting any detector, and moving its threshold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from trainers.common.arrays import Array, on_host
from trainers.common.memoize import memoized
from trainers.detectors import Detector, State, Verdict
from trainers.detectors.marked_rows import fit_marked, marked_vote
from trainers.errors import WorkFailed
from trainers.features import Features, Point
from trainers.settings import BoundarySettings
from trainers.settings.methods import DETECTORS, Method

_LIKE_MARKED = 0.5


@dataclass(frozen=True)
class Boundary:
    detector: Detector
    state: State
    shift: float = 0.0
    """Taken off the detector's scores."""
    marked: State = field(default_factory=dict)
    """What it has learnt from rows that are marked as out of scope."""
    device: str = "cpu"
    """Where its states are. On "cpu" they are NumPy's arrays."""

    def judge(self, features: Features) -> Verdict:
        verdict = self.judge_on_device(features)
        return Verdict(on_host(verdict.distances), checked(verdict.score))

    def judge_on_device(self, features: Features) -> Verdict:
        # A detector must not see the answers.
        verdict = self.detector.judge(self.state, features := _sent(features.unlabelled, self.device))
        score = verdict.score - self.shift
        if self.marked:
            score = score + self.detector.settings.marked_weight * marked_vote(self.marked, features)
        return Verdict(verdict.distances, score)

    def are_like_marked(self, features: Features, score: np.ndarray) -> np.ndarray:
        """Whether each row is rejected, and more like the marked rows than not."""
        found = np.zeros(len(features), bool)
        if self.marked and (among := score > 0).any():
            found[among] = marked_vote(self.marked, features.select(among)) > _LIKE_MARKED
        return found

    def on_host(self) -> "Boundary":
        """As it must be to take in more rows, and to be saved."""
        if self.device == "cpu":
            return self
        state, marked = ({name: on_host(array) for name, array in each.items()} for each in (self.state, self.marked))
        return replace(self, state=state, marked=marked, device="cpu")

    @property
    def curve(self) -> list[Point]:
        shift = [Point(0, "shift", self.shift)] * bool(self.shift)
        return self.detector.curve + self.detector.outcome(self.state) + shift

    def with_marked(self, train: Features, marked: Features | None) -> "Boundary":
        if marked is None or not len(marked) or not self.detector.settings.marked_weight:
            return self
        return replace(self, marked=fit_marked(_sent(train, self.device), _sent(marked, self.device)))

    def shifted(self, by: float) -> "Boundary":
        return replace(self, shift=self.shift + by)

    def with_unknowns(self, unknowns: Features) -> "Boundary":
        return replace(self, state=self.detector.add_unknowns(self.state, unknowns))

    def with_examples(self, known: Features) -> "Boundary":
        return replace(self, state=self.detector.add_examples(self.state, known))


def fit_boundary(
    method: Method,
    settings: BoundarySettings,
    train: Features,
    dev: Features,
    seed: int,
    marked: Features | None = None,
    learned: Mapping[str, np.ndarray] = Detector.learned,
) -> Boundary:
    return next(fit_boundaries(method, [settings], train, dev, seed, marked, learned=learned))


def fit_boundaries(
    method: Method,
    candidates: Sequence[BoundarySettings],
    train: Features,
    dev: Features,
    seed: int,
    marked: Features | None = None,
    device: str = "cpu",
    learned: Mapping[str, np.ndarray] = Detector.learned,
) -> Iterator[Boundary]:
    """On this device, if the detector can compute there."""
    kind: type[Detector] = method.detector_class()
    detectors = [kind(settings, seed).knowing(learned) for settings in candidates]
    # A user's own detector gets NumPy, and has its `fit` called, even if it is a subclass of ours.
    is_ours = method.detector in DETECTORS
    device = device if is_ours and all(detector.takes_tensors for detector in detectors) else "cpu"
    states = (kind if is_ours else Detector).fit_all(detectors, _sent(train, device), dev)
    for detector, state in zip(detectors, states, strict=True):
        settings = detector.settings
        boundary = Boundary(detector, state, settings.shift, device=device).with_marked(train, marked)
        if settings.keep is not None and len(dev):
            # The k-th smallest of n scores is above a new one k times in n + 1: Weibull's quantile.
            boundary = boundary.shifted(float(np.quantile(boundary.judge(dev).score, settings.keep, method="weibull")))
        yield boundary


def checked(scores: Array) -> np.ndarray:
    if np.isnan(scores := on_host(scores)).any():
        raise WorkFailed("The detector's scores are NaN. Lower the learning rate, or check the detector.")
    return scores


def _sent(features: Features, device: str) -> Features:
    return features if device == "cpu" else _on_gpu(features)


@memoized
def _on_gpu(features: Features) -> Features:
    from trainers.common.hardware import send

    return replace(features, vectors=cast(Array, send(features.vectors, "cuda")))
