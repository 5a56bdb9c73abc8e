"""From settings and rows to a `Model`. Folds, runs, `export` and `check --labels` all come here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, cast

import numpy as np
import torch

from study.data.dataset import Row, texts_of
from study.data.intent_names import NAME_MARK, name_rows
from study.data.split import Fold, Split, labels_of
from study.fitting.workbench import Workbench
from study.model.model import Examples, Model
from study.model.row_features import stored_row_features
from trainers.boundary import fit_boundaries
from trainers.common.arrays import Array, stacked
from trainers.common.memoize import memoizing
from trainers.detectors import Verdict
from trainers.features import DrawnFeatures, Features, Point
from trainers.settings import Settings
from trainers.views.featurizer import Featurizer


def fit(settings: Settings, split: Split, seed: int, workbench: Workbench) -> Model:
    """Train an encoder on the split, or take it from the cache. Fit a detector on it, and return the model."""
    model = next(_fit_each([settings], split, seed, workbench))
    return replace(model, boundary=model.boundary.on_host())


def refit(model: Model, featurizer: Featurizer, split: Split, seed: int) -> Model:
    """Fit the model's detector again on another featurizer's output, such as ONNX's. Return the new model."""
    split = _with_names(split, model.settings)
    encoded = _EncodedSplit(split, seed, featurizer, model.curve, model.boundary.detector.learned, model.featurizer)
    return next(encoded.models([model.settings], "cpu"))


def judge_each(candidates: Iterable[Settings], fold: Fold, workbench: Workbench) -> Iterator[tuple[Model, Verdict]]:
    """Fit a model for each candidate, and yield it with its verdict on the fold's held-out rows."""
    for model, held_out in _with_held_out(candidates, fold, workbench):
        yield model, model.boundary.judge(held_out)


def judge_together(candidates: Sequence[Settings], fold: Fold, workbench: Workbench) -> tuple[Model, Array, Array]:
    """Fit a model for each candidate, and judge the fold's held-out rows with it.

    Return the first model, and the nearest intents and the scores of all, each as [candidates, held-out rows].
    They stay on a GPU if all detectors have computed there, so that the host need not wait for each.
    """
    first_model = None
    nearest = []
    scores = []
    with memoizing():
        for model, held_out in _with_held_out(candidates, fold, workbench):
            first_model = first_model or model
            verdict = model.boundary.judge_on_device(held_out)
            nearest.append(verdict.nearest)
            scores.append(verdict.score)
    return cast(Model, first_model), stacked(nearest), stacked(scores)


def _with_held_out(
    candidates: Iterable[Settings], fold: Fold, workbench: Workbench
) -> Iterator[tuple[Model, Features]]:
    """Fit a model for each candidate, and yield it with its features of the fold's held-out rows."""
    featurizer = None
    for model in _fit_each(candidates, fold.split, fold.seed, workbench):
        if model.featurizer is not featurizer:
            featurizer = model.featurizer
            held_out = featurizer.stored_features(texts_of(fold.held_out))
        yield model, held_out


def _fit_each(candidates: Iterable[Settings], split: Split, seed: int, workbench: Workbench) -> Iterator[Model]:
    """Yield a fitted model for each candidate.

    Candidates in a row that differ only in their detector share their features, as hundreds do in a trial.
    """
    for _, alike in groupby(candidates, _feature_settings):
        sharing = list(alike)
        named = _with_names(split, sharing[0])
        featurizer, curve = workbench.featurizer(sharing[0], named, seed)
        learned = {name: tensor.numpy() for name, tensor in featurizer.encoder.of_loss.items()}
        encoded = _EncodedSplit(named, seed, featurizer, curve, learned)
        yield from encoded.models(sharing, workbench.hardware.device)


def _with_names(split: Split, settings: Settings) -> Split:
    """Return the split with a row for each intent's name, if the settings ask for those."""
    return replace(split, names=name_rows(split.intents, split.train)) if settings.encoder.names else split


def _feature_settings(settings: Settings) -> tuple[Any, ...]:
    """Return those of the settings that decide a text's features."""
    return settings.model, settings.parts.loss, settings.trained_layers, settings.unit_length, settings.encoder


@dataclass
class _EncodedSplit:
    """This computes a split's features once, when they are first needed, for all detectors that are fitted on it."""

    split: Split
    seed: int
    featurizer: Featurizer
    curve: list[Point]
    learned: Mapping[str, np.ndarray]
    """The loss has learnt these arrays."""
    with_dropout: Featurizer | None = None
    """This stands in where `featurizer` has no dropout, as an ONNX graph has none."""

    def models(self, candidates: Sequence[Settings], device: str) -> Iterator[Model]:
        """Fit each candidate's detector on these features, and yield its model."""
        split = self.split
        rows = split.train + [Row("", name.label, fingerprint=NAME_MARK) for name in split.names]
        for (_, dropout), group in groupby(candidates, lambda settings: (settings.method, settings.boundary.dropout)):
            alike = list(group)
            boundary_settings = [settings.boundary for settings in alike]
            train = self._train_with_dropout if dropout else self._train
            marked = self._marked if any(settings.boundary.marked_weight for settings in alike) else None
            boundaries = fit_boundaries(
                alike[0].parts, boundary_settings, train, self._dev, self.seed, marked, device, self.learned
            )
            for settings, boundary in zip(alike, boundaries, strict=True):
                examples = Examples(rows, self._train, split.marked if boundary.marked else [])
                yield Model(settings, split.intents, self.featurizer, boundary, examples, curve=self.curve)

    def _features(self, rows: list[Row], with_dropout: bool = False) -> Features:
        """Return the features of these rows, with their labels."""
        featurizer = self.featurizer
        if with_dropout and self.with_dropout:
            featurizer = self.with_dropout
        features = stored_row_features(featurizer, rows, with_dropout)
        return replace(features, labels=labels_of(rows, self.split.intents))

    @cached_property
    def _train(self) -> Features:
        return self._features(self.split.train + self.split.names)

    @cached_property
    def _train_with_dropout(self) -> Features:
        torch.manual_seed(self.seed)
        drawn = self._features(self.split.train + self.split.names, with_dropout=True)
        return DrawnFeatures(drawn.vectors, drawn.logits, drawn.labels, self._train)

    @cached_property
    def _dev(self) -> Features:
        return self._features(self.split.dev)

    @cached_property
    def _marked(self) -> Features:
        return self._features(self.split.marked)
