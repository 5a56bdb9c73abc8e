"""The evidence that a threshold rule may ask for. Each kind is computed when it is first asked for, and only once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

from study.calibration.confidence_fitting import from_held_out, refitted
from study.calibration.evidence import Evidence, JudgedRows
from study.calibration.fair_sample import are_doubtful
from study.calibration.goal import GivenMessages, Goal
from study.calibration.live_evidence import LiveEvidence, live_evidence, live_rows
from study.data.dataset import Row, texts_of
from study.model.confidence import Confidence
from study.model.model import Model
from study.text import Remarks, first_few

if TYPE_CHECKING:
    from study.calibration.validator import Validator

# A smaller file may lack sure messages by chance.
_FEWEST_TO_DOUBT = 30


class LiveSample(NamedTuple):
    """This is a fair sample of labelled live messages, judged by models that had not learnt them."""

    evidence: Evidence
    source: str
    """This names the messages for the user."""
    is_given: bool
    """If true, they are those of `--calibrate`. Otherwise they are in the dataset."""


@dataclass
class HeldOutAnswers:
    """These are the answers to rows that were not learnt. Without a validator, as in an update, there are none."""

    model: Model
    goal: Goal
    validator: Validator | None
    remarks: Remarks
    """This gets a warning for each file that can't be used as the user may expect."""

    @cached_property
    def live(self) -> LiveSample | None:
        """Return the best sample of live messages: `--calibrate`'s, or else those that the model has learnt."""
        if self._given is not None:
            return self._given
        learnt = self._learnt.evidence
        return LiveSample(learnt, "the live messages that it has learnt", is_given=False) if learnt.size else None

    @cached_property
    def folds(self) -> Evidence:
        """Return the answers of folds in which intents are hidden, to stand for unknown ones."""
        return self._all_folds.without(self._unfair_rows).evidence

    @cached_property
    def in_scope(self) -> Evidence:
        """Return the answers to held-out in-scope rows, by models that know all intents."""
        if not self.validator:
            return Evidence.joined([])
        return self.validator.in_scope_rows(self.model).without(self._unfair_rows).evidence

    @property
    def training_rows(self) -> int:
        """Count the rows that the folds were dealt from."""
        return len(self.validator.protocol.split.train) if self.validator else 0

    @cached_property
    def confidence_from_folds(self) -> Confidence:
        """Return the confidence that fits the folds alone."""
        return from_held_out(self.folds, self.goal.open_share)

    def best_confidence(self) -> Confidence:
        """Return the confidence that fits the folds and then the live messages, or the model's if there are none."""
        if not self.validator:
            return self.model.confidence
        # In-scope rows alone would teach it that no message is out of scope.
        if self.live and self.live.evidence.is_mixed:
            return refitted(self.confidence_from_folds, self.live.evidence)
        return self.confidence_from_folds

    @cached_property
    def _all_folds(self) -> JudgedRows:
        """Judge the folds, with any live messages that are in them."""
        if not self.validator:
            return JudgedRows([], Evidence.joined([]))
        return self.validator.with_intents_hidden(self.goal.repeats)

    @cached_property
    def _live_rows(self) -> set[Row]:
        """Return the dataset's rows that are live messages."""
        return live_rows(self.validator) if self.validator else set()

    @property
    def _unfair_rows(self) -> set[Row]:
        """Return the dataset's rows that may have been picked for being hard, and so must not count."""
        # Telling the fair ones apart costs a training, and beside a given sample they are not needed.
        return self._live_rows if self._given else set(self._learnt.picked)

    @cached_property
    def _learnt(self) -> LiveEvidence:
        """Judge the live messages in the dataset. That costs up to five fits."""
        if not self.validator:
            return LiveEvidence(Evidence.joined([]), frozenset(), [])
        learnt = live_evidence(self.validator, self._all_folds)
        self.remarks.warnings += learnt.warnings
        return learnt

    @cached_property
    def _given(self) -> LiveSample | None:
        """Judge the messages of `--calibrate`. Return None if there are none that may set a threshold."""
        messages = self.goal.messages
        if not messages or not messages.labelled:
            return None
        rows = self._not_learnt(messages)
        if not rows:
            return None
        is_mostly_learnt = 2 * len(rows) < len(messages.labelled)
        if is_mostly_learnt and self._learnt.evidence.size:
            return None
        judged = JudgedRows.of(rows, self.model.verdict(texts_of(rows)), self.model.intents)
        can_be_tested = len(rows) >= _FEWEST_TO_DOUBT and judged.evidence.is_mixed
        if can_be_tested and are_doubtful(judged, self._all_folds.without(self._live_rows).evidence):
            self.remarks.warnings.append(
                f"{messages.file_name} has only doubtful messages, so it sets no threshold. Label a random sample."
            )
            return None
        return LiveSample(judged.evidence, messages.file_name, is_given=True)

    def _not_learnt(self, messages: GivenMessages) -> list[Row]:
        """Return the rows that are new to the model, as the scores of the others say nothing of new messages."""
        given = messages.labelled
        rows = list(compress(given, ~self.model.has_learnt(texts_of(given))))
        if len(rows) < len(given):
            self.remarks.warnings.append(
                f"The model has learnt from {len(given) - len(rows):,} of the {len(given):,} rows of "
                f"{messages.file_name}: left out."
            )
        other_labels = sorted({row.label for row in rows if row.label} - set(self.model.intents))
        if other_labels:
            self.remarks.warnings.append(
                f"In {messages.file_name}, these labels count as out of scope: {first_few(other_labels)}."
            )
        return rows
