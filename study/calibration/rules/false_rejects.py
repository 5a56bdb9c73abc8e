"""`--max-false-reject`."""

import math
from typing import cast

import numpy as np

from study.calibration.rules.rule import ThresholdRule
from study.calibration.thresholds import Moved
from study.model.model import Model
from trainers.errors import BadInput


class MaxFalseReject(ThresholdRule):
    """This rule turns away a given share of in-scope messages."""

    def applies(self, model: Model) -> bool:
        return self.goal.options.max_false_reject is not None

    def apply(self, model: Model) -> Model:
        rate = cast(float, self.goal.options.max_false_reject)
        live = self.held_out.live
        if live:
            in_scope_scores = live.evidence.score[~live.evidence.is_unknown]
            return self.moved(model, for_false_rejects(rate, in_scope_scores, live.source))
        return self.moved(model, for_false_rejects(rate, self.held_out.in_scope.score, "the held-out rows"))


def for_false_rejects(rate: float, scores: np.ndarray, source: str) -> Moved:
    """Return the threshold that turns away this share of rows, if they are like the in-scope ones with these scores."""
    from scipy.stats import beta

    needed = math.ceil(1 / rate - 1 - 1e-9)
    if len(scores) < needed:
        raise BadInput(
            f"A false-reject rate of {rate:g} needs {needed} in-scope rows that the model didn't train on, and "
            f"there are {len(scores)} in {source}. Raise --max-false-reject, or give more rows with --calibrate."
        )
    # The share of new rows above the k-th largest of n scores follows Beta(k, n + 1 − k).
    above = rate * (len(scores) + 1)
    low, high = beta.interval(0.95, above, len(scores) + 1 - above)
    return Moved(
        float(np.quantile(scores, 1 - rate, method="weibull")),
        f"The threshold turns away {rate:.1%} of in-scope messages on average, if they are like the "
        f"{len(scores):,} in {source}. With so many rows, the 95% interval is {low:.1%} to {high:.1%}.",
    )
