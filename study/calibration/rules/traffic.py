"""`--traffic`."""

from typing import cast

from study.calibration.goal import GivenMessages
from study.calibration.rules.rule import ThresholdRule
from study.calibration.traffic import with_traffic
from study.model.model import Model


class Traffic(ThresholdRule):
    """This rule rejects the share of unlabelled live messages that the best threshold rejects of held-out rows."""

    def applies(self, model: Model) -> bool:
        return self.goal.options.traffic is not None

    def apply(self, model: Model) -> Model:
        messages = cast(GivenMessages, self.goal.messages)
        model, note = with_traffic(
            model, messages.unlabelled, messages.redactor, self.held_out.folds, self.goal.open_share, messages.file_name
        )
        self.remarks.notes.append(note)
        return model
