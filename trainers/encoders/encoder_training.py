"""Training an encoder on stored trunk states."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.batches import Batch, Batches
from trainers.common.hardware import Hardware, send
from trainers.encoders.encoder import Encoder
from trainers.encoders.states import States
from trainers.encoders.token_layouts import PaddedBlock, padded_places
from trainers.features import Point, rows_by_class
from trainers.losses import Loss
from trainers.losses.scratch_copy import scratch_copy
from trainers.pretrained.backbone import Backbone
from trainers.settings import Settings
from trainers.settings.methods import LOSSES
from trainers.training import ranks
from trainers.training.cuda_graphs import graphs_wanted
from trainers.training.loop import Schedule, fit

STAGE_VERSION = 5


@dataclass(frozen=True)
class LabelledStates:
    states: States
    labels: np.ndarray
    """[rows]: class indices from 0."""

    def first_of_each_class(self, rows: int, classes: int) -> "LabelledStates":
        chosen = np.concatenate([own[:rows] for own in rows_by_class(self.labels, classes)[:classes]])
        return LabelledStates(self.states.select(chosen), self.labels[chosen])


class Objective(nn.Module):
    def __init__(self, encoder: Encoder, loss: Loss, states: States) -> None:
        super().__init__()
        self.encoder, self.loss, self.states = encoder, loss, states

    def forward(self, batch: Batch) -> Tensor:
        vectors = ranks.encode_together(lambda rows: self.encoder(self.states.select(rows)), batch.rows)
        return self.loss(vectors, self.encoder.logits(vectors), batch)

    @torch.no_grad()
    def dev_score(self, dev: LabelledStates) -> float:
        vectors = self.encoder.vectors(dev.states)
        logits = self.encoder.logits(vectors)
        if self.encoder.settings.stop_on == "accuracy":
            return float((logits.argmax(1).cpu().numpy() == dev.labels).mean())
        with scratch_copy(self.loss) as loss:
            return -loss(vectors, logits, Batch.plain(np.arange(len(dev.labels)), dev.labels)).item()


class FixedShapeObjective(Objective):
    """The same on batches that are filled up to a few shapes, so that a CUDA graph can replay its steps."""

    capacity = 0

    def arrays(self, batch: Batch) -> list[np.ndarray]:
        states = self.states.select(batch.rows)
        tokens = states.token_indices()
        if len(tokens) > self.capacity:
            # With room to spare, as each new capacity needs a new graph.
            self.capacity = 64 * math.ceil(1.1 * len(tokens) / 64)
        filler = self.capacity - len(tokens)
        longest = min(64 * math.ceil(states.lengths.max() / 64), self.states.lengths.max())
        real, places = padded_places(states.lengths, longest, filler)
        of_batch = batch.rows, batch.labels, batch.anchors, batch.groups, batch.negatives
        return [np.pad(tokens, (0, filler)), real, places, *of_batch]

    def forward(self, arrays: Any) -> Tensor:
        tokens, real, places, rows, labels, anchors, groups, negatives = arrays
        states, top = self.states.shards[0].index_select(0, tokens), self.encoder.top
        vectors = self.encoder.projected(top(states, PaddedBlock(real, places)) if top else states[: len(rows)])
        return self.loss(vectors, self.encoder.logits(vectors), Batch(rows, labels, anchors, groups, negatives.bool()))


def train_encoder(
    backbone: Backbone,
    settings: Settings,
    train: LabelledStates,
    dev: LabelledStates,
    seed: int,
    hardware: Hardware,
    share: float = 1.0,
) -> tuple[Encoder, list[Point]]:
    """Every class must have a row in `train`. `dev` may be empty, and then all epochs are run."""
    classes, chosen = int(train.labels.max()) + 1, settings.encoder
    torch.manual_seed(seed)
    encoder = Encoder(backbone, settings, classes, hardware)
    if encoder.top and settings.trained_layers == "all":
        encoder.top.network.train_words(train.states.packed().cpu().unique())
    loss = settings.parts.loss_class()(chosen).to(hardware.device)
    if chosen.classifier == "cosine":
        encoder.get_buffer("logit_offset").fill_(loss.cosine_offset)
        if chosen.start_from_means:
            _start_from_means(encoder, train.first_of_each_class(16, classes))
    if ranks.rank():
        # All ranks start from the same weights, but must not draw the same dropout masks.
        torch.manual_seed(seed + 1_000_003 * ranks.rank())
    # A user's loss and transformers' models may read a batch's values. Ranks and DeepSpeed's options read gradients.
    ours = settings.parts.loss in LOSSES and backbone.architecture.network == "packed"
    recordable = train.states.on_gpu and ours and ranks.rank_count() == 1 and not chosen.deepspeed
    objective = (FixedShapeObjective if recordable and graphs_wanted() else Objective)(encoder, loss, train.states)
    batches = Batches(train.labels, chosen, np.random.default_rng(seed))
    shared = {f.name: getattr(chosen, f.name) for f in fields(Schedule) if f.name != "steps_per_epoch"}
    steps = chosen.steps_of(len(batches), share)
    shared |= {"steps": steps, "epochs": math.ceil(steps / len(batches))}
    probe = dev.first_of_each_class(4, min(classes, 16))

    def epoch() -> Iterable[Batch]:
        loss.start_epoch(lambda: (encoder.vectors(train.states), send(train.labels, hardware.device)))
        objective.train()
        return batches if settings.parts.reads_partners else map(Batch.without_partners, batches)

    curve = fit(
        objective,
        epoch,
        Schedule(steps_per_epoch=len(batches), **shared),
        dev_score=(lambda: objective.dev_score(dev)) if len(dev.labels) else None,
        watch=lambda: _similarities(encoder, probe),
        as_arrays=objective.arrays if isinstance(objective, FixedShapeObjective) else None,
    )
    return encoder, curve


@torch.no_grad()
def _start_from_means(encoder: Encoder, sample: LabelledStates) -> None:
    vectors = F.normalize(encoder.vectors(sample.states))
    members = F.one_hot(send(sample.labels, vectors.device)).float()
    encoder.classifier.weight.copy_(F.normalize(members.T @ vectors))


def _similarities(encoder: Encoder, probe: LabelledStates) -> dict[str, float]:
    """The mean cosine within and between classes, for CLAB's Figure 2."""
    vectors = F.normalize(encoder.vectors(probe.states)).cpu().numpy()
    same = probe.labels[:, None] == probe.labels
    pairs = {"similarity_within": same & ~np.eye(len(same), dtype=bool), "similarity_between": ~same}
    cosines = vectors @ vectors.T
    return {name: float(cosines[chosen].mean()) for name, chosen in pairs.items() if chosen.any()}
