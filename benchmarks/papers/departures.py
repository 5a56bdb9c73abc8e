"""What the departures from the papers do to ADB's or CLAB's test F1. It diagnoses, and chooses nothing.

    python -m benchmarks.papers.departures STUDY RUN_ID...

The run's own encoder comes from the cache, or is trained again. Two more are trained.
"""

import sys
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.papers.repeating import again, chosen_runs, title
from study.data.dataset import texts_of
from study.execute.pipeline import TrainedEncoder, TrainingSpec
from study.store.reader import Record
from trainers.batches import Batches
from trainers.boundary import fit_boundary
from trainers.encoders.encoder_training import LabelledStates, Objective, train_encoder
from trainers.encoders.layer import dropout
from trainers.encoders.states import States
from trainers.encoders.trunk import Trunk
from trainers.features import Features
from trainers.scores import score
from trainers.training.loop import Schedule, fit

# A new draw at each step would cost five times as much.
DRAWS = 8


@dataclass(frozen=True)
class Redrawn(States):
    """`DRAWS` draws of the same rows, one after another. Selecting a row takes any of its draws."""

    def select(self, rows: np.ndarray) -> States:
        return super().select(rows + len(self) // DRAWS * torch.randint(DRAWS, rows.shape).numpy())


class EmbeddingDropout(nn.Dropout):
    def forward(self, states: Tensor, *_: Any) -> Tensor:
        return dropout(states, self.p)


def with_dropout_in_the_trunk(trained: TrainedEncoder) -> Redrawn:
    """The training rows' states."""
    pipeline, training, settings = trained.pipeline, trained.training, trained.training.settings.encoder
    backbone = pipeline.backbone(training.settings.model)
    trunk: Any = Trunk(backbone, settings.trained_layers, settings.max_length, pipeline.hardware)
    for layer in trunk._network.layers:
        layer.train().dropout_rate = settings.dropout
    trunk._network.layers.insert(0, EmbeddingDropout(settings.dropout))
    rows = pipeline.inputs.datasets[training.dataset].train
    texts = texts_of([rows[row] for row in training.open_set.train])
    torch.manual_seed(training.seed)
    return Redrawn(**vars(States.of([trunk.encode(texts) for _ in range(DRAWS)])))


def trained_on(trained: TrainedEncoder, states: States) -> TrainedEncoder:
    pipeline, training = trained.pipeline, trained.training
    train, dev = LabelledStates(states, trained.train.labels), pipeline.labelled(training, "dev")
    backbone = pipeline.backbone(training.settings.model)
    encoder, curve = train_encoder(backbone, training.settings, train, dev, training.seed, pipeline.hardware)
    return replace(trained, featurizer=replace(trained.featurizer, encoder=encoder), curve=curve)


def trained_longer(trained: TrainedEncoder) -> TrainedEncoder:
    """By the recipe's most epochs, at its constant rate."""
    training, encoder, settings = (
        trained.training,
        deepcopy(trained.featurizer.encoder),
        trained.training.settings.encoder,
    )
    train = trained.pipeline.labelled(training, "train")
    objective = Objective(encoder, training.settings.parts.loss_class()(settings), train.states)
    batches = Batches(train.labels, settings, np.random.default_rng([training.seed, 1]))
    curve = fit(objective, lambda: batches, Schedule(settings.epochs, len(batches), settings.learning_rate))
    return replace(trained, featurizer=replace(trained.featurizer, encoder=encoder), curve=curve)


class F1s(NamedTuple):
    as_fitted: float
    in_hindsight: float
    best_scale: float
    """Of the radii."""


def f1s(training: TrainingSpec, train: Features, dev: Features, test: Features, **changes: Any) -> F1s:
    """With radii fitted to `train`."""
    settings = training.settings
    boundary = fit_boundary(settings.parts, settings.boundary.model_copy(update=changes), train, dev, training.seed)
    shifts = (0, *np.linspace(-0.5, 0.5, 101))
    shifted = (replace(boundary, shift=shift) for shift in shifts)
    found = [score(test.labels, one.judge(test).predicted, test.classes).f1_all or 0.0 for one in shifted]
    return F1s(found[0], max(found), 1 + shifts[np.argmax(found)])


def f1s_of(trained: TrainedEncoder, train: Features, **changes: Any) -> F1s:
    return f1s(trained.training, train, trained.dev, trained.test, **changes)


def variations(stored: Record) -> Iterator[tuple[str, F1s]]:
    run, pipeline = again(stored)
    usual = pipeline.trained(TrainingSpec.of(run, pipeline.inputs))
    yield "as it is", f1s_of(usual, usual.train_with_dropout)
    yield "the nearest ball only", f1s_of(usual, usual.train_with_dropout, rule="nearest")
    yield "the exact solver", f1s_of(usual, usual.train_with_dropout, solver="exact")
    yield "no dropout for the radii", f1s_of(usual, usual.train)

    noisy, labels = with_dropout_in_the_trunk(usual), usual.train.labels
    one_draw = noisy.select(np.arange(len(labels)))
    yield (
        "dropout in all layers, for the radii",
        f1s_of(usual, usual.featurizer.encoder.features(one_draw, labels, True)),
    )
    other = trained_on(usual, noisy)
    yield (
        "dropout in all layers, for both stages",
        f1s_of(other, other.featurizer.encoder.features(one_draw, labels, True)),
    )

    longer = trained_longer(usual)
    yield f"{run.settings.encoder.epochs} more epochs", f1s_of(longer, longer.train_with_dropout)


if __name__ == "__main__":
    for stored in chosen_runs(*sys.argv[1:]):
        print(title(stored))
        for name, (value, best, scale) in variations(stored):
            print(f"  {name}: {value:.2f}, or in hindsight {best:.2f} at {scale:.2f} times the radii", flush=True)
