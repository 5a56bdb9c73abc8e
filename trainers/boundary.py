"""Fitting any detector, and moving its threshold."""

from dataclasses import dataclass, field, replace

import numpy as np

from trainers.detectors import Detector, State, Verdict
from trainers.detectors.marked_rows import fit_marked, marked_vote
from trainers.errors import WorkFailed
from trainers.features import Features
from trainers.settings import BoundarySettings
from trainers.settings.methods import Method


@dataclass(frozen=True)
class Boundary:
    detector: Detector
    state: State
    shift: float = 0.0
    """Taken off the detector's scores."""
    marked: State = field(default_factory=dict)
    """What it has learnt from rows that are marked as out of scope."""

    def judge(self, features: Features) -> Verdict:
        # A detector must not see the answers.
        verdict = self.detector.judge(self.state, features.unlabelled)
        if np.isnan(verdict.score).any():
            raise WorkFailed("The detector's scores are NaN. Lower the learning rate, or check the detector.")
        score = verdict.score - self.shift
        if self.marked:
            score = score + self.detector.settings.marked_weight * marked_vote(self.marked, features)
        return Verdict(verdict.distances, score)

    def with_marked(self, train: Features, marked: Features | None) -> "Boundary":
        if marked is None or not len(marked) or not self.detector.settings.marked_weight:
            return self
        return replace(self, marked=fit_marked(train, marked))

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
) -> Boundary:
    detector: Detector = method.detector_class()(settings, seed)
    boundary = Boundary(detector, detector.fit(train, dev), settings.shift).with_marked(train, marked)
    if settings.keep is None or not len(dev):
        return boundary
    # The k-th smallest of n scores is above a new one k times in n + 1: Weibull's quantile.
    return boundary.shifted(float(np.quantile(boundary.judge(dev).score, settings.keep, method="weibull")))
