"""From settings and rows to a `Model`. Folds, runs, `export` and `check --labels` all come here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, cast

import numpy as np
import torch

from study.data.dataset import Row, texts_of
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
    model = next(_fit_each([settings], split, seed, workbench))
    return replace(model, boundary=model.boundary.on_host())


def refit(model: Model, featurizer: Featurizer, split: Split, seed: int) -> Model:
    """Its detector anew, on the features of the same encoders in another form."""
    encoded = _EncodedSplit(split, seed, featurizer, model.curve, model.boundary.detector.learned, model.featurizer)
    return next(encoded.models([model.settings], "cpu"))


def judge_each(candidates: Iterable[Settings], fold: Fold, workbench: Workbench) -> Iterator[tuple[Model, Verdict]]:
    """Each one's model, and what that says of the held-out rows."""
    return ((model, model.boundary.judge(held_out)) for model, held_out in _with_held_out(candidates, fold, workbench))


def judge_together(candidates: Sequence[Settings], fold: Fold, workbench: Workbench) -> tuple[Model, Array, Array]:
    """The first one's model, and the nearest intents and the scores of all: [candidates, held-out rows].

    They stay on a GPU if all detectors have computed there, so that the host need not wait for each.
    """
    first, nearest, scores = None, [], []
    with memoizing():
        for model, held_out in _with_held_out(candidates, fold, workbench):
            first, verdict = first or model, model.boundary.judge_on_device(held_out)
            nearest.append(verdict.nearest)
            scores.append(verdict.score)
    return cast(Model, first), stacked(nearest), stacked(scores)


def _with_held_out(
    candidates: Iterable[Settings], fold: Fold, workbench: Workbench
) -> Iterator[tuple[Model, Features]]:
    featurizer = None
    for model in _fit_each(candidates, fold.split, fold.seed, workbench):
        if model.featurizer is not featurizer:
            featurizer, held_out = model.featurizer, model.featurizer.stored_features(texts_of(fold.held_out))
        yield model, held_out


def _fit_each(candidates: Iterable[Settings], split: Split, seed: int, workbench: Workbench) -> Iterator[Model]:
    """Those in a row that differ only in their detector share their features, as hundreds do in a trial."""
    for _, alike in groupby(candidates, _making_of_features):
        sharing = list(alike)
        featurizer, curve = workbench.featurizer(sharing[0], split, seed)
        learned = {name: tensor.numpy() for name, tensor in featurizer.encoder.of_loss.items()}
        encoded = _EncodedSplit(split, seed, featurizer, curve, learned)
        yield from encoded.models(sharing, workbench.hardware.device)


def _making_of_features(settings: Settings) -> tuple[Any, ...]:
    return settings.model, settings.parts.loss, settings.trained_layers, settings.unit_length, settings.encoder


@dataclass
class _EncodedSplit:
    split: Split
    seed: int
    featurizer: Featurizer
    curve: list[Point]
    learned: Mapping[str, np.ndarray]
    """By the loss."""
    with_dropout: Featurizer | None = None
    """Stands in where `featurizer` has no dropout, as a graph has none."""

    def models(self, candidates: Sequence[Settings], device: str) -> Iterator[Model]:
        split = self.split
        for (_, dropout), group in groupby(candidates, lambda each: (each.method, each.boundary.dropout)):
            alike = list(group)
            chosen, train = [each.boundary for each in alike], self._train_with_dropout if dropout else self._train
            marked = self._marked if any(each.marked_weight for each in chosen) else None
            boundaries = fit_boundaries(
                alike[0].parts, chosen, train, self._dev, self.seed, marked, device, self.learned
            )
            for settings, boundary in zip(alike, boundaries, strict=True):
                examples = Examples(split.train, self._train, split.marked if boundary.marked else [])
                yield Model(settings, split.intents, self.featurizer, boundary, examples, curve=self.curve)

    def _features(self, rows: list[Row], with_dropout: bool = False) -> Features:
        featurizer = (with_dropout and self.with_dropout) or self.featurizer
        features = stored_row_features(featurizer, rows, with_dropout)
        return replace(features, labels=labels_of(rows, self.split.intents))

    @cached_property
    def _train(self) -> Features:
        return self._features(self.split.train)

    @cached_property
    def _train_with_dropout(self) -> Features:
        torch.manual_seed(self.seed)
        drawn = self._features(self.split.train, with_dropout=True)
        return DrawnFeatures(drawn.vectors, drawn.logits, drawn.labels, self._train)

    @cached_property
    def _dev(self) -> Features:
        return self._features(self.split.dev)

    @cached_property
    def _marked(self) -> Features:
        return self._features(self.split.marked)
