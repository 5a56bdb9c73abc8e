"""The threshold of a model that no study has tuned, as the estimator's is."""

from study.calibration.confidence_fitting import refitted
from study.calibration.rules.false_rejects import for_false_rejects
from study.calibration.rules.rule import ThresholdRule
from study.calibration.thresholds import Moved
from study.model.model import Model

_FALSE_REJECTS = 0.1


class FirstThreshold(ThresholdRule):
    """This rule puts the threshold where, on the folds, the nearest intent is as likely as out of scope."""

    def applies(self, model: Model) -> bool:
        return self.goal.lacks_threshold

    def apply(self, model: Model) -> Model:
        folds = self.held_out.folds
        share = self.goal.open_share
        if folds.is_mixed:
            shift = refitted(self.held_out.confidence_from_folds, folds, share).even_odds_score
            note = f"The threshold is set from the held-out folds, at {share:.0%} out of scope."
            return self.moved(model, Moved(shift, note))
        # With under four intents, none can be hidden to stand for unknown texts.
        if folds.size >= 1 / _FALSE_REJECTS:
            return self.moved(model, for_false_rejects(_FALSE_REJECTS, folds.score, "the held-out rows"))
        return model
