"""Fitting models that each lack some rows, to judge those rows."""

from collections.abc import Callable
from dataclasses import dataclass, field

from study.calibration.evidence import Evidence, JudgedRows
from study.calibration.stored_answers import StoredAnswers
from study.data.dataset import Row
from study.data.folds import FEWEST_INTENTS
from study.data.protocols import RUN_PARTS, Protocol
from study.data.split import Fold, Split
from study.fitting.fit import fit
from study.fitting.workbench import Workbench
from study.model.model import Model
from study.text import say
from trainers.settings import Settings

# Three numbers are fitted to the folds, so a large file needs only one of them.
_ENOUGH_ROWS = 4000
_ENOUGH_INTENTS = 6


@dataclass(frozen=True)
class Validator:
    """This gets evidence for a model, from others with its settings that each lack some of its rows.

    All of it comes from the code behind `predict`, so a rate that is promised on it holds for the model's answers.
    """

    settings: Settings
    protocol: Protocol
    workbench: Workbench
    takes_spare: bool = False
    """If true, the model is given the protocol's spare rows, which the study held out."""
    tell: Callable[[str], object] = say
    """This is called with a line before each fit."""
    _answers: StoredAnswers = field(default_factory=StoredAnswers, init=False)

    def with_intents_hidden(self, repeats: int) -> JudgedRows:
        """Judge the folds of a search's confirmation, whose encoders may be in the cache. Too few intents hide none."""
        intents = set(self.protocol.split.intents)
        if len(intents) < FEWEST_INTENTS:
            return self.with_rows_held()
        folds = []
        rows = 0
        hidden: set[str] = set()
        for fold in self.protocol.folds(RUN_PARTS, repeats, "confirmation"):
            if rows < _ENOUGH_ROWS or len(hidden) < min(len(intents), _ENOUGH_INTENTS):
                folds.append(fold)
                rows += len(fold.held_out)
                hidden |= intents - set(fold.split.intents)
        return self._judged_in(folds, "with intents hidden")

    def with_rows_held(self) -> JudgedRows:
        """Judge each in-scope row by a model that did not learn from it."""
        return self._judged_in(self.protocol.folds_of_rows(), "with rows held out")

    def in_scope_rows(self, model: Model) -> JudgedRows:
        """Judge the in-scope rows that this model lacks. If it has all, they take turns out of it."""
        protocol = self.protocol
        if not protocol.keeps_dev or self.takes_spare:
            return self.with_rows_held()
        rows = [row for row in dict.fromkeys(protocol.split.dev + protocol.spare) if row.label]
        return self.judged_by(model, rows)

    def judged_by(self, model: Model, rows: list[Row]) -> JudgedRows:
        """Judge some of the dataset's rows by this model."""
        return JudgedRows.of(rows, self._answers.verdict(model, rows), model.intents)

    def judged_without(self, left_out: set[Row], asked: list[list[Row]], stage: str) -> list[JudgedRows]:
        """Judge each list of rows by the model as it would be without some rows."""
        self.tell(f"Fitting a model {stage}")
        full = self.protocol.split
        train = [row for row in full.train if row not in left_out]
        labels = {row.label for row in train} | {None}
        intents = [name for name in full.intents if name in labels]
        dev = [row for row in full.dev if row not in left_out and row.label in labels]
        marked = [row for row in full.marked if row not in left_out]
        spare = [row for row in self.protocol.spare if row not in left_out and row.label in labels]
        model = fit(self.settings, Split(full.dataset, intents, train, dev, marked), self.protocol.seed, self.workbench)
        if spare and self.takes_spare:
            model = model.with_rows(spare)
        return [self.judged_by(model, rows) for rows in asked]

    def _judged_in(self, folds: list[Fold], stage: str) -> JudgedRows:
        """Fit a model for each fold, and judge the fold's held-out rows by it."""
        folds = [fold for fold in folds if fold.held_out]
        rows, parts = [], []
        for number, fold in enumerate(folds, 1):
            self.tell(f"Fitting a model {stage}: fold {number} of {len(folds)}")
            model = fit(self.settings, fold.split, fold.seed, self.workbench)
            rows += fold.held_out
            parts.append(self.judged_by(model, fold.held_out).evidence)
        return JudgedRows(rows, Evidence.joined(parts))
