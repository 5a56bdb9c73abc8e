"""From settings and rows to a `Model`. Folds, runs, `export` and `check --labels` all come here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import torch

from study.data.dataset import Row, texts_of
from study.data.split import Fold, Split, labels_of
from study.model.model import Examples, Model
from study.model.workbench import Workbench
from trainers.boundary import fit_boundary
from trainers.detectors import Verdict
from trainers.features import Features, Point
from trainers.settings import Settings
from trainers.views.featurizer import Featurizer


def fit(settings: Settings, split: Split, seed: int, workbench: Workbench) -> Model:
    return next(fit_each([settings], split, seed, workbench))


def fit_each(candidates: Iterable[Settings], split: Split, seed: int, workbench: Workbench) -> Iterator[Model]:
    """Those in a row that differ only in their detector share their features, as hundreds do in a trial."""
    made_with = None
    for settings in candidates:
        making = settings.model, settings.parts.loss, settings.trained_layers, settings.unit_length, settings.encoder
        if making != made_with:
            made_with, encoded = making, _EncodedSplit(split, seed, *workbench.featurizer(settings, split, seed))
        yield encoded.model(settings)


def refit(model: Model, featurizer: Featurizer, split: Split, seed: int) -> Model:
    """Its detector anew, on the features of the same encoders in another form."""
    return _EncodedSplit(split, seed, featurizer, model.curve, model.featurizer).model(model.settings)


def judge_each(candidates: Iterable[Settings], fold: Fold, workbench: Workbench) -> Iterator[tuple[Model, Verdict]]:
    """Each one's model, and what that says of the held-out rows."""
    featurizer = None
    for model in fit_each(candidates, fold.split, fold.seed, workbench):
        if model.featurizer is not featurizer:
            featurizer, held_out = model.featurizer, model.featurizer.stored_features(texts_of(fold.held_out))
        yield model, model.boundary.judge(held_out)


@dataclass
class _EncodedSplit:
    split: Split
    seed: int
    featurizer: Featurizer
    curve: list[Point]
    with_dropout: Featurizer | None = None
    """Stands in where `featurizer` has no dropout, as a graph has none."""

    def model(self, settings: Settings) -> Model:
        chosen, split = settings.boundary, self.split
        train = self._train_with_dropout if chosen.dropout else self._train
        marked = self._marked if chosen.marked_weight else None
        boundary = fit_boundary(settings.parts, chosen, train, self._dev, self.seed, marked)
        examples = Examples(split.train, self._train, split.marked if boundary.marked else [])
        return Model(settings, split.intents, self.featurizer, boundary, examples, curve=self.curve)

    def _features(self, rows: list[Row], with_dropout: bool = False) -> Features:
        featurizer = (with_dropout and self.with_dropout) or self.featurizer
        features = featurizer.stored_features(texts_of(rows), with_dropout)
        return replace(features, labels=labels_of(rows, self.split.intents))

    @cached_property
    def _train(self) -> Features:
        return self._features(self.split.train)

    @cached_property
    def _train_with_dropout(self) -> Features:
        torch.manual_seed(self.seed)
        return self._features(self.split.train, with_dropout=True)

    @cached_property
    def _dev(self) -> Features:
        return self._features(self.split.dev)

    @cached_property
    def _marked(self) -> Features:
        return self._features(self.split.marked)
