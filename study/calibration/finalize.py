"""The one path from a fitted model to the one that ships, for `export`, `update` and the estimator."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from study.calibration.goal import Goal
from study.calibration.held_out import HeldOutAnswers
from study.calibration.rules import RULES
from study.model.corrections import corrections_among
from study.model.model import Model
from study.text import Remarks

if TYPE_CHECKING:
    from study.calibration.validator import Validator


def finalize(model: Model, goal: Goal, validator: Validator | None, remarks: Remarks) -> Model:
    """Fit a model's confidence, apply the threshold rules that the goal calls for, and return the model.

    `remarks` gets what the user should be told. An update has no dataset and so no validator: its confidence stays.
    """
    if validator:
        model = _with_all_rows(model, validator, remarks)
    held_out = HeldOutAnswers(model, goal, validator, remarks)
    model = replace(model, confidence=held_out.best_confidence())
    threshold_is_set = False
    for rule_class in RULES:
        rule = rule_class(goal, held_out, remarks)
        if rule.sets_threshold and threshold_is_set:
            continue
        if rule.applies(model):
            model = rule.apply(model)
            threshold_is_set |= rule.sets_threshold
    return model


def _with_all_rows(model: Model, validator: Validator, remarks: Remarks) -> Model:
    """Return the model with the rows that the study held out, if it may take them, and with its corrections."""
    if validator.takes_spare and validator.protocol.spare:
        before = model
        model = model.with_rows(validator.protocol.spare)
        if model.boundary.state is not before.boundary.state:
            added = len(model.examples.rows) - len(before.examples.rows)
            remarks.notes.append(f"The detector was also given the {added:,} rows that the study held out.")
    return replace(model, corrections=corrections_among(model.examples.rows + model.examples.marked))
