"""Labelled rows that a model did not learn from, as its threshold and its confidence need them."""

from collections.abc import Callable, Set
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from study.calibration.stored_answers import StoredAnswers
from study.data.dataset import Row
from study.data.folds import FEWEST_INTENTS
from study.data.protocols import RUN_PARTS, Protocol
from study.data.split import Fold, Split, labels_of
from study.fitting.fit import fit
from study.fitting.workbench import Workbench
from study.model.confidence import RANKS, gaps_of
from study.model.model import Model
from trainers.detectors import Verdict
from trainers.features import UNKNOWN
from trainers.settings import Settings

# Three numbers are fitted to the folds, so a large file needs only one of them.
_ENOUGH_ROWS, _ENOUGH_INTENTS = 4000, 6


class Evidence(NamedTuple):
    score: np.ndarray
    gaps: np.ndarray
    rank: np.ndarray
    """Of the right intent among the nearest, from 0. RANKS stands for out of scope."""

    @staticmethod
    def of(verdict: Verdict, labels: np.ndarray) -> "Evidence":
        order = verdict.distances.argsort(axis=1, kind="stable")
        rank = np.minimum((order == labels[:, None]).argmax(1), RANKS - 1)
        # In single precision, a fit's small steps would change nothing.
        score, gaps = verdict.score.astype(float), gaps_of(verdict.distances.astype(float))
        return Evidence(score, gaps, np.where(labels == UNKNOWN, RANKS, rank))

    @staticmethod
    def joined(parts: list["Evidence"]) -> "Evidence":
        none = Evidence(np.empty(0), np.empty((0, RANKS)), np.empty(0, int))
        return Evidence(*map(np.concatenate, zip(none, *parts, strict=True)))

    @property
    def is_unknown(self) -> np.ndarray:
        return self.rank == RANKS

    @property
    def is_mixed(self) -> bool:
        return bool(self.is_unknown.any() and not self.is_unknown.all())

    def weights(self, open_share: float | None) -> np.ndarray:
        """With a mean of 1, and this share on the unknown rows."""
        if open_share is None or not self.is_mixed:
            return np.ones(len(self.rank))
        share = self.is_unknown.mean()
        return np.where(self.is_unknown, open_share / share, (1 - open_share) / (1 - share))


class JudgedRows(NamedTuple):
    """Rows, and the evidence of each. A row that several folds have held out is there several times."""

    rows: list[Row]
    evidence: Evidence

    @staticmethod
    def of(rows: list[Row], verdict: Verdict, intents: list[str]) -> "JudgedRows":
        return JudgedRows(rows, Evidence.of(verdict, labels_of(rows, intents)))

    def without(self, gone: Set[Row]) -> "JudgedRows":
        stays = np.array([row not in gone for row in self.rows], bool)
        return JudgedRows(list(compress(self.rows, stays)), Evidence(*(column[stays] for column in self.evidence)))


@dataclass(frozen=True)
class Validator:
    """Gets evidence for a model, from others with its settings that each lack some of its rows.

    All of it comes from the code behind `predict`, so a rate that is promised on it holds for the model's answers.
    """

    settings: Settings
    protocol: Protocol
    workbench: Workbench
    takes_spare: bool = False
    """Whether the model was given the protocol's spare rows."""
    tell: Callable[[str], object] = len
    _answers: StoredAnswers = field(default_factory=StoredAnswers, init=False)

    def with_intents_hidden(self, repeats: int) -> JudgedRows:
        """Judge the folds of a search's confirmation, whose encoders may be in the cache. Too few intents hide none."""
        if len(intents := self.protocol.split.intents) < FEWEST_INTENTS:
            return self.with_rows_held()
        folds, rows, hidden = [], 0, set[str]()
        for fold in self.protocol.folds(RUN_PARTS, repeats, "confirmation"):
            if rows < _ENOUGH_ROWS or len(hidden) < min(len(intents), _ENOUGH_INTENTS):
                folds.append(fold)
                rows, hidden = rows + len(fold.held_out), hidden | ({*intents} - {*fold.split.intents})
        return self._on(folds, "with intents hidden")

    def with_rows_held(self) -> JudgedRows:
        """Judge each in-scope row by a model that did not learn from it."""
        return self._on(self.protocol.folds_of_rows(), "with rows held out")

    def judged_by(self, model: Model, rows: list[Row]) -> JudgedRows:
        """Judge some of the dataset's rows by this model."""
        return JudgedRows.of(rows, self._answers.verdict(model, rows), model.intents)

    def judged_without(self, gone: set[Row], asked: list[list[Row]], stage: str) -> list[JudgedRows]:
        """Judge each list of rows by the model as it would be without some rows."""
        self.tell(f"Fitting a model {stage}")
        whole = self.protocol.split
        train, dev, marked, spare = (
            [row for row in rows if row not in gone]
            for rows in (whole.train, whole.dev, whole.marked, self.protocol.spare)
        )
        left = {row.label for row in train} | {None}
        dev, spare = ([row for row in rows if row.label in left] for rows in (dev, spare))
        split = Split(whole.dataset, [name for name in whole.intents if name in left], train, dev, marked)
        model = fit(self.settings, split, self.protocol.seed, self.workbench)
        model = model.with_rows(spare) if spare and self.takes_spare else model
        return [self.judged_by(model, rows) for rows in asked]

    def _on(self, folds: list[Fold], stage: str) -> JudgedRows:
        folds = [fold for fold in folds if fold.held_out]
        found = []
        for number, fold in enumerate(folds, 1):
            self.tell(f"Fitting a model {stage}: fold {number} of {len(folds)}")
            model = fit(self.settings, fold.split, fold.seed, self.workbench)
            found.append(self.judged_by(model, fold.held_out).evidence)
        return JudgedRows([row for fold in folds for row in fold.held_out], Evidence.joined(found))
