"""`--least-confidence`."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from study.calibration.rules.rule import ThresholdRule
from study.model.model import Model
from trainers.errors import unknown_name


class LeastConfidence(ThresholdRule):
    """This rule names a risky intent only above a given confidence. An updated model keeps those that it had."""

    sets_threshold = False

    def applies(self, model: Model) -> bool:
        return bool(self.goal.options.least_confidence or model.least_confidence)

    def apply(self, model: Model) -> Model:
        least_confidence = {**model.least_confidence, **self.goal.options.least_confidence}
        listed = ", ".join(f"{intent} above {least}" for intent, least in least_confidence.items())
        self.remarks.notes.append(
            f"It names these intents only above a least confidence, and otherwise says unknown: {listed}. "
            "Any rate given for the threshold does not count those rejections."
        )
        return replace(model, least_confidence=least_confidence)


def refuse_unknown_intents(named: Iterable[str], intents: Collection[str]) -> None:
    """Refuse a least confidence for an intent that the model will not have."""
    for name in named:
        if name not in intents:
            raise unknown_name("--least-confidence intent", name[:60], intents)
