"""`--calibrate` and `--open-share`."""

import numpy as np

from study.calibration.evidence import Evidence
from study.calibration.rules.rule import ThresholdRule
from study.calibration.thresholds import Cuts, Moved
from study.model.model import Model
from trainers.errors import BadInput

_FEWEST_OF_EACH_KIND = 3


class MostAccurate(ThresholdRule):
    """This rule takes the most accurate threshold on `--calibrate`'s messages, or else on the folds."""

    def applies(self, model: Model) -> bool:
        live = self.held_out.live
        return live.is_given if live else self.goal.options.open_share is not None

    def apply(self, model: Model) -> Model:
        share = self.goal.options.open_share
        live = self.held_out.live
        if live:
            return self.moved(model, for_accuracy(live.evidence, live.source, share))
        return self.moved(model, for_accuracy(self.held_out.folds, "the held-out folds", share))


def for_accuracy(rows: Evidence, source: str, open_share: float | None = None) -> Moved:
    """Return the threshold that is most accurate on these rows. Of equals, it takes the middle one."""
    unknown = rows.is_unknown
    if min(unknown.sum(), (~unknown).sum()) < _FEWEST_OF_EACH_KIND:
        raise BadInput(
            f"{source} has {(~unknown).sum()} in-scope and {unknown.sum()} out-of-scope rows, and "
            f"{_FEWEST_OF_EACH_KIND} of each are needed. Add some, or, with in-scope rows alone, "
            "add --max-false-reject."
        )
    cuts = Cuts.of(rows, open_share)
    best = np.flatnonzero(cuts.accuracy == cuts.accuracy.max())
    weighted = f", with {open_share:.0%} out of scope" if open_share else ""
    return Moved(
        float(cuts.shifts[best[len(best) // 2]]),
        f"The threshold is the most accurate on the {rows.size:,} rows of {source}{weighted}: "
        f"{cuts.accuracy.max():.1%} there, which flatters it, as it was chosen on them.",
    )
