"""Training an encoder on stored trunk states."""

import math
from collections.abc import Iterable
from dataclasses import fields

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from trainers.batches import Batch, Batches
from trainers.common.hardware import Hardware, send
from trainers.encoders.encoder import Encoder
from trainers.encoders.objective import FixedShapeObjective, LabelledStates, Objective
from trainers.encoders.states import Draws
from trainers.encoders.trunk import Trunk
from trainers.features import Point
from trainers.pretrained.backbone import Backbone
from trainers.settings import Settings
from trainers.settings.methods import LOSSES
from trainers.training import ranks
from trainers.training.cuda_graphs import graphs_wanted
from trainers.training.loop import Schedule, fit

STAGE_VERSION = 6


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
    loss = settings.parts.loss_class()(chosen)
    loss.make_parameters(backbone.vector_width, classes)
    loss.to(hardware.device)
    if chosen.classifier == "cosine":
        encoder.get_buffer("logit_offset").fill_(loss.cosine_offset)
        if chosen.start_from_means:
            _start_from_means(encoder, train.first_of_each_class(16, classes))
        elif chosen.uniform_start:
            torch.nn.init.uniform_(encoder.classifier.weight)
    if ranks.rank():
        # All ranks start from the same weights, but must not draw the same dropout masks.
        torch.manual_seed(seed + 1_000_003 * ranks.rank())
    # A user's loss and transformers' models may read a batch's values. Ranks and DeepSpeed's options read gradients.
    ours = settings.parts.loss in LOSSES and loss.dropout_views == 1 and backbone.architecture.network == "packed"
    draws = Draws.of(train.draws or [train.states], hardware.device)
    recordable = draws.states.on_gpu and ours and ranks.rank_count() == 1 and not chosen.deepspeed
    kind = FixedShapeObjective if recordable and graphs_wanted() else Objective
    objective = kind(
        encoder, loss, train, draws, Trunk(backbone, settings.trained_layers, chosen.max_length, hardware), seed
    )
    batches = Batches(train.labels, chosen, np.random.default_rng(seed))
    shared = {f.name: getattr(chosen, f.name) for f in fields(Schedule) if f.name in type(chosen).model_fields}
    steps = chosen.steps_of(len(batches), share)
    shared |= {"steps": steps, "epochs": math.ceil(steps / len(batches))}
    probe = dev.first_of_each_class(4, min(classes, 16))
    # No figure shows a fold's similarities, and they would take a tenth of a short training.
    is_fold = share != 1

    def epoch() -> Iterable[Batch]:
        loss.start_epoch(lambda: (encoder.vectors(train.states), send(train.labels, hardware.device)))
        objective.train()
        return batches if settings.parts.reads_partners else map(Batch.without_partners, batches)

    curve = fit(
        objective,
        epoch,
        Schedule(steps_per_epoch=len(batches), **shared),
        dev_score=(lambda: objective.dev_score(dev)) if len(dev.labels) else None,
        unchanging=objective.unchanging,
        watch=dict if is_fold else lambda: _similarities(encoder, probe),
        as_arrays=objective.arrays if isinstance(objective, FixedShapeObjective) else None,
    )
    learned = {name: t for name, t in loss.state_dict().items() if isinstance(t, Tensor)}
    # NumPy has no bf16.
    encoder.of_loss = {name: t.float() if t.dtype == torch.bfloat16 else t for name, t in learned.items()}
    return encoder, curve


@torch.no_grad()
def _start_from_means(encoder: Encoder, sample: LabelledStates) -> None:
    vectors = F.normalize(encoder.vectors(sample.states))
    members = F.one_hot(send(sample.labels, vectors.device)).float()
    directions = F.normalize(members.T @ vectors)
    if encoder.settings.centred_means:
        # After a ReLU all classes point almost the same way, and their logits would start almost equal.
        directions = F.normalize(directions - directions.mean(0))
    encoder.classifier.weight.copy_(directions)


def _similarities(encoder: Encoder, probe: LabelledStates) -> dict[str, float]:
    """The mean cosine within and between classes, for CLAB's Figure 2."""
    vectors = F.normalize(encoder.vectors(probe.states)).cpu().numpy()
    same = probe.labels[:, None] == probe.labels
    pairs = {"similarity_within": same & ~np.eye(len(same), dtype=bool), "similarity_between": ~same}
    cosines = vectors @ vectors.T
    return {name: float(cosines[chosen].mean()) for name, chosen in pairs.items() if chosen.any()}
