"""The threshold rules. A new one is a file here with a subclass of `ThresholdRule`, and a line in `RULES`.

They import SciPy only when they apply, as `update` comes through here, and a light install lacks it.
"""

from study.calibration.rules.accuracy import MostAccurate
from study.calibration.rules.even_odds import EvenOdds
from study.calibration.rules.false_rejects import MaxFalseReject
from study.calibration.rules.first_threshold import FirstThreshold
from study.calibration.rules.least_confidence import LeastConfidence
from study.calibration.rules.precision import MinPrecision
from study.calibration.rules.rule import ThresholdRule
from study.calibration.rules.traffic import Traffic

# Of the rules that set the model's threshold, only the first that applies is used.
RULES: tuple[type[ThresholdRule], ...] = (
    MaxFalseReject,
    MinPrecision,
    Traffic,
    EvenOdds,
    MostAccurate,
    FirstThreshold,
    LeastConfidence,
)
