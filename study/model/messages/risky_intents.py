"""Holding back the intents that a model names only above a least confidence."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from study.model.confidence import Confidence
from study.model.messages.reading import JudgedPart, Reading, free_parts
from trainers.detectors import Verdict

# This keeps a logit finite, and a held-back score above 0.
_TINY = 1e-9


@dataclass(frozen=True)
class RiskyIntents:
    """This applies the least confidences to the readings of one batch of messages."""

    least_confidence: Mapping[int, float]
    """This maps an intent's place to the confidence that it must exceed."""
    confidence: Confidence
    verdict: Verdict
    """This is the verdict on every message and part of the batch."""

    def held_back_score(self, reading: Reading) -> float:
        """Return a positive score if an accepted answer is too unsure to be given, and otherwise 0.

        The score says how far the confidence falls short, on the scale of the detector's scores.
        """
        answer = reading.answer
        if reading.score > 0 or self._is_sure_enough(answer, reading.score):
            return 0.0
        shortfall = _logit(self.least_confidence[answer.nearest]) - _logit(self._chance(answer, reading.score))
        return max(shortfall / self.confidence.of_score, _TINY)

    def sure_requests(self, reading: Reading, message: JudgedPart) -> list[int]:
        """Return the requests that may be named. A risky one beside the answer needs a part that is sure of it."""
        if self.held_back_score(reading):
            return []
        sure = {reading.answer.nearest}
        for part in (message, *free_parts(message)):
            if part.score <= 0 and self._is_sure_enough(part, part.score):
                sure.add(part.nearest)
        return [intent for intent in reading.requests if intent in sure or intent not in self.least_confidence]

    def _is_sure_enough(self, part: JudgedPart, score: float) -> bool:
        """Say whether a part's nearest intent may be named at this score."""
        least = self.least_confidence.get(part.nearest)
        return least is None or self._chance(part, score) > least

    def _chance(self, part: JudgedPart, score: float) -> float:
        """Return the confidence in a part's nearest intent at this score."""
        return float(self.confidence.chances(np.array([score]), self.verdict.distances[[part.row]])[0, 0])


def _logit(chance: float) -> float:
    return math.log(max(chance, _TINY) / max(1 - chance, _TINY))
