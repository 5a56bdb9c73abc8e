"""What a caller asks of a prediction beside its texts, and how that narrows a detector's verdict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from study.model.confidence import Confidence
from trainers.detectors import Verdict
from trainers.errors import BadInput, unknown_name
from trainers.features import UNKNOWN

SHOWN = 3
# In logits of the confidence: how far inside or outside a corrected text lies.
_SURE = 3.0


@dataclass(frozen=True)
class Question:
    """This is what a caller asks beside the texts. Allowed intents are given by their places."""

    explain: bool = False
    allowed: tuple[int, ...] | None = None
    top: int = SHOWN

    @staticmethod
    def of(intents: Sequence[str], explain: bool, allowed: Iterable[str] | None, top: int) -> "Question":
        """Check the options of `predict`, and return them as a question."""
        if isinstance(top, bool) or not isinstance(top, Integral) or top < 1:
            raise BadInput(f"top is {top!r}. Give a whole number from 1.")
        if allowed is None:
            return Question(explain, None, top)
        names = list(allowed) if isinstance(allowed, Iterable) and not isinstance(allowed, str) else [allowed]
        if not names:
            raise BadInput("No intent is allowed, so every text would be unknown. Name some, or leave the list out.")
        places = {name: place for place, name in enumerate(intents)}
        for name in names:
            if not isinstance(name, str) or name not in places:
                raise unknown_name("allowed intent", str(name)[:60], intents)
        chosen = tuple(sorted({places[name] for name in names}))
        return Question(explain, chosen if len(chosen) < len(intents) else None, min(top, len(chosen)))

    def narrowed(self, verdict: Verdict, corrected: Mapping[int, int], confidence: Confidence) -> Verdict:
        """Return the verdict with the labels of the corrected rows, and with only the allowed intents.

        An allowed intent is accepted if it is as likely, against "unknown", as the nearest one at the threshold.
        """
        if self.allowed is None and not corrected:
            return verdict
        distances, score = verdict.distances.astype(float), verdict.score.astype(float)
        for row, label in corrected.items():
            score[row] = _SURE / confidence.of_score * (1 if label == UNKNOWN else -1)
            if label != UNKNOWN:
                distances[row, label] = distances[row].min() - _SURE / confidence.of_gap
        if self.allowed is not None:
            least = distances.min(1)
            distances[:, np.setdiff1d(np.arange(distances.shape[1]), self.allowed)] = np.inf
            score += confidence.of_gap / confidence.of_score * (distances.min(1) - least)
        return Verdict(distances, score)
