"""A loss scores the dev rows, and must learn nothing from them."""

import threading
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from trainers.batches import Batch
from trainers.common.hardware import Hardware
from trainers.encoders.encoder import Encoder
from trainers.encoders.objective import LabelledStates, Objective
from trainers.encoders.states import Draws, States, one_for_each_text
from trainers.losses import Loss
from trainers.settings import Settings


class Hoarding(Loss):
    """It keeps rows in every way, whatever its mode."""

    of_class: ClassVar[list] = []

    def __init__(self, settings):
        super().__init__(settings)
        self.register_buffer("seen", torch.zeros(()))
        self.norm, self.queue, self.counts = nn.BatchNorm1d(128), [], {"rows": np.zeros(1)}
        self.push, self.lock, self.size = self.queue.append, threading.Lock(), lambda rows: len(rows)

    def forward(self, vectors, logits, batch):
        self.seen += len(vectors)
        self.counts["rows"] += self.size(vectors)
        self.last = Hoarding.latest = self.norm(vectors)
        with self.lock:
            self.push(vectors)
        Hoarding.of_class.append(vectors)
        return torch.tensor(1000.0 * self.training + sum(map(len, self.queue + self.of_class)))


def test_dev_is_scored_in_eval_mode_and_changes_nothing_that_the_loss_keeps(tiny_backbone):
    settings, labels = Settings(encoder={"trained_layers": 0, "head": "relu", "stop_on": "loss"}), np.arange(7) % 2
    states, loss = States.of([one_for_each_text(torch.ones(7, 128))]), Hoarding(settings.encoder)
    objective = Objective(
        Encoder(tiny_backbone, settings, 2, Hardware("cpu", "fp32", 1)),
        loss,
        LabelledStates(states, labels),
        Draws(states, 1),
        None,
        0,
    )
    objective(Batch.plain(np.arange(3), labels[:3]))
    assert [objective.dev_score(LabelledStates(states, labels)) for _ in range(2)] == [-2 * (3 + 7)] * 2
    kept = [*loss.queue, *Hoarding.of_class, loss.last, Hoarding.latest]
    assert list(map(len, kept)) == [3] * 4
    assert loss.seen == loss.counts["rows"][0] == 3
    assert loss.training
    assert loss.norm.num_batches_tracked == 1
