"""What every threshold rule is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from study.calibration.goal import Goal
from study.calibration.held_out import HeldOutAnswers
from study.calibration.thresholds import Moved
from study.model.model import Model
from study.text import Remarks


@dataclass(frozen=True)
class ThresholdRule(ABC):
    """A rule decides when a model says "unknown". It takes the evidence that it needs from `held_out`."""

    goal: Goal
    held_out: HeldOutAnswers
    remarks: Remarks
    sets_threshold: ClassVar[bool] = True
    """A rule that leaves the model's one threshold alone may apply beside any other."""

    @abstractmethod
    def applies(self, model: Model) -> bool:
        """Say whether this rule is called for."""

    @abstractmethod
    def apply(self, model: Model) -> Model:
        """Return the model under this rule, and add a note that says what was done."""

    def moved(self, model: Model, threshold: Moved) -> Model:
        """Return the model with a new threshold, and add the threshold's note."""
        self.remarks.notes.append(threshold.note)
        return model.shifted(threshold.shift)
