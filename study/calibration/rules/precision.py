"""`--min-precision`."""

import math
from typing import cast

import numpy as np

from study.calibration.evidence import Evidence
from study.calibration.rules.rule import ThresholdRule
from study.calibration.thresholds import Cuts, Moved
from study.model.model import Model
from trainers.errors import BadInput


class MinPrecision(ThresholdRule):
    """This rule answers as many messages as it can, while a given share of the answers is right."""

    def applies(self, model: Model) -> bool:
        return self.goal.options.min_precision is not None

    def apply(self, model: Model) -> Model:
        wanted = cast(float, self.goal.options.min_precision)
        live = self.held_out.live
        if live:
            given_share = self.goal.options.open_share
            return self.moved(model, for_precision(wanted, live.evidence, live.source, given_share, live.evidence.size))
        share = self.goal.open_share
        self.remarks.warnings.append(
            f"This assumes {share:.0%} out of scope. Live messages are harder: label some for --calibrate."
        )
        threshold = for_precision(wanted, self.held_out.folds, "the held-out folds", share, self.held_out.training_rows)
        return self.moved(model, threshold)


def for_precision(wanted: float, rows: Evidence, source: str, open_share: float | None, distinct: int) -> Moved:
    """Return the threshold that answers most at the wanted precision.

    `distinct` counts each row once, though several folds may have it.
    """
    if not rows.is_mixed:
        raise BadInput(f"--min-precision needs rows in and out of scope, and {source} lacks one kind. See --calibrate.")
    cuts = Cuts.of(rows, open_share)
    scale = distinct / rows.size
    answers = cuts.accepted * scale
    right = cuts.right * scale
    # As if the next answer were wrong, since the last threshold that passes is a lucky one.
    reached = right / (answers + 1)
    if reached.max() < wanted:
        raise BadInput(
            f"The {distinct:,} rows of {source} support a precision of {math.floor(100 * reached.max()) / 100:g} "
            f"at most, not {wanted:g}. Lower --min-precision, or label more messages for --calibrate."
        )
    best = np.flatnonzero(reached >= wanted)[-1]
    return Moved(
        float(cuts.shifts[best]),
        f"On the {distinct:,} rows of {source}, the threshold answers {_share(answers[best], distinct)} of messages, "
        f"and {_share(right[best], answers[best])} of those answers are right. The intervals are at 95%.",
    )


def _share(part: float, total: float) -> str:
    """Write a share in percent, with its Wilson interval."""
    from scipy.stats import binomtest

    low, high = binomtest(round(part), round(total)).proportion_ci(method="wilson")
    return f"{part / total:.1%} ({low:.1%} to {high:.1%})"
