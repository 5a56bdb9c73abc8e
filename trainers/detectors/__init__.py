"""Stage 2's detectors. A new one subclasses `Detector`, and gets a line in `trainers.methods.DETECTORS`."""

from dataclasses import dataclass

import numpy as np

from trainers.features import UNKNOWN, Features, Point
from trainers.settings import BoundarySettings

State = dict[str, np.ndarray]


@dataclass(frozen=True)
class Verdict:
    distances: np.ndarray
    """[rows, classes]: lower is nearer, in the detector's own unit."""
    score: np.ndarray
    """[rows]: higher is more unknown, and a row above 0 is rejected."""

    @property
    def nearest(self) -> np.ndarray:
        return self.distances.argmin(1)

    @property
    def predicted(self) -> np.ndarray:
        return np.where(self.score > 0, UNKNOWN, self.nearest)


class Detector:
    """All that a detector learns is in its state, which is arrays alone, so that it can be exported."""

    def __init__(self, settings: BoundarySettings, seed: int = 0) -> None:
        self.settings, self.seed = settings, seed
        self.curve: list[Point] = []

    def fit(self, train: Features, dev: Features) -> State:
        """Both hold known classes only. Every class has a row in `train`; `dev` may be empty."""
        raise NotImplementedError

    def judge(self, state: State, features: Features) -> Verdict:
        raise NotImplementedError

    def add_examples(self, state: State, examples: Features) -> State:
        """The state after taking in more known rows at the same threshold, if the detector can do that."""
        return state
