"""The threshold from the live messages that a model has learnt."""

from typing import cast

import numpy as np

from study.calibration.confidence_fitting import refitted
from study.calibration.held_out import LiveSample
from study.calibration.rules.rule import ThresholdRule
from study.calibration.thresholds import Moved
from study.model.model import Model


class EvenOdds(ThresholdRule):
    """This rule puts the threshold where, on live messages, the nearest intent is as likely as out of scope.

    It goes by the fitted confidence, as the best cut among a hundred rows is mostly noise.
    """

    def applies(self, model: Model) -> bool:
        live = self.held_out.live
        if not live or live.is_given:
            return False
        return self.goal.options.open_share is not None or not self.goal.threshold_is_given

    def apply(self, model: Model) -> Model:
        rows = cast(LiveSample, self.held_out.live).evidence
        given_share = self.goal.open_share if self.goal.share_is_given else None
        shift = refitted(self.held_out.confidence_from_folds, rows, given_share).even_odds_score
        is_right = np.where(rows.score > shift, rows.is_unknown, rows.rank == 0)
        accuracy = np.average(is_right, weights=rows.weights(given_share))
        share = given_share or rows.is_unknown.mean()
        note = (
            f"The threshold is set from the {rows.size:,} live messages, at {share:.0%} "
            f"out of scope. Models that had not learnt them got {accuracy:.1%} right."
        )
        return self.moved(model, Moved(shift, note))
