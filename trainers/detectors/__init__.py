"""The detectors. A new one subclasses `Detector`, and gets a line in `trainers.settings.methods.DETECTORS`.

Every command imports them all for their settings. So they import SciPy, scikit-learn and torch only where used.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from trainers.common.frozen import Frozen
from trainers.common.memoize import memoized
from trainers.features import UNKNOWN, Features, Point

State = dict[str, np.ndarray]


@memoized
def nearest_of(distances: np.ndarray) -> np.ndarray:
    return distances.argmin(1)


@dataclass(frozen=True)
class Verdict:
    distances: np.ndarray
    """[rows, classes]: lower is nearer, in the detector's own unit."""
    score: np.ndarray
    """[rows]: higher is more unknown, and a row above 0 is rejected."""

    @property
    def nearest(self) -> np.ndarray:
        return nearest_of(self.distances)

    @property
    def predicted(self) -> np.ndarray:
        return np.where(self.score > 0, UNKNOWN, self.nearest)


class Edit(NamedTuple):
    rows: Features
    """All of them as they are now. Their logits mean nothing."""
    origins: np.ndarray
    """[classes]: each one's index before, or UNKNOWN if it is new."""
    changed: np.ndarray
    """[classes]: whether it has gained or lost a row."""
    corrected: np.ndarray
    """[rows]: whether it was given as a correction, now or before. A detector that thins its rows keeps those."""


class DetectorSettings(Frozen):
    """The `boundary` settings that apply to every detector."""

    keep: float | None = Field(
        None, gt=0, lt=1, description="Move the threshold until it accepts this share of the dev rows."
    )
    shift: float = Field(
        0.0,
        description="Subtracted from the scores, so more accepts more texts. "
        "With `encoder.all_rows`, a search sets it by `keep`.",
    )
    open_share: float = Field(0.3, gt=0, lt=1, description="The share of unknown rows in cross-validated scores.")
    marked_weight: float = Field(
        0.0, ge=0, description="How strongly rows labelled as out of scope make it reject texts near them."
    )
    dropout: bool = Field(False, description="Fit on features drawn with dropout on, as ADB's code does.")
    options: dict[str, Any] = Field({}, description="Any values that a detector of your own reads.")

    replaced_by_keep: ClassVar[tuple[str, ...]] = ()
    """The settings that only place the threshold."""

    def unused(self) -> dict[str, str]:
        """The settings that have no effect at these values, each with the reason."""
        reason = "boundary.keep moves the threshold afterwards, unless it is null"
        return {} if self.keep is None else dict.fromkeys(self.replaced_by_keep, reason)


class Detector:
    """All that a detector learns is in its state, which is arrays alone, so that it can be exported."""

    settings: DetectorSettings
    """A subclass declares its own settings by annotating this with their class."""
    learned: Mapping[str, np.ndarray] = MappingProxyType({})
    """The parameters and buffers of the encoder's loss, by name."""

    def __init__(self, settings: DetectorSettings, seed: int = 0) -> None:
        self.settings, self.seed = settings, seed
        self.curve: list[Point] = []

    def knowing(self, learned: Mapping[str, np.ndarray]) -> Self:
        """Not in `__init__`, which a user's subclass may have written anew."""
        self.learned = learned
        return self

    @property
    def takes_tensors(self) -> bool:
        """Whether it is written with `trainers.common.arrays`, and so computes on the encoder's GPU."""
        return False

    def fit(self, train: Features, dev: Features) -> State:
        """Both hold known classes only. Every class has a row in `train`; `dev` may be empty."""
        raise NotImplementedError

    @classmethod
    def fit_all(cls, detectors: Sequence[Self], train: Features, dev: Features) -> Iterator[State]:
        """For detectors that differ in their settings, and may share work."""
        return (detector.fit(train, dev) for detector in detectors)

    def judge(self, state: State, features: Features) -> Verdict:
        raise NotImplementedError

    def outcome(self, state: State) -> list[Point]:
        """What a run logs of the state, after `curve`."""
        return []

    def add_examples(self, state: State, examples: Features) -> State:
        """The state after taking in more known rows at the same threshold, if the detector can do that."""
        return state

    def edited(self, state: State, edit: Edit) -> State | None:
        """The state for other rows and classes, at the same threshold. None if that takes a new training."""
        return None

    def add_unknowns(self, state: State, unknowns: Features) -> State:
        """The same for messages that are probably of no class. The threshold is set anew afterwards."""
        return state
