"""What one step of an encoder's training computes: from a batch's rows to the loss."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.batches import Batch
from trainers.common.hardware import send
from trainers.encoders.encoder import Encoder
from trainers.encoders.states import Draws, FrozenStage, States
from trainers.encoders.token_layouts import PaddedBlock, padded_places
from trainers.features import rows_by_class
from trainers.losses.base import Loss, follow
from trainers.losses.scratch_copy import scratch_copy
from trainers.training import ranks


@dataclass(frozen=True)
class LabelledStates:
    states: States
    labels: np.ndarray
    """[rows]: class indices from 0."""
    texts: Sequence[str] = ()
    """For a loss that makes rows from them."""
    draws: Sequence[States] = ()
    """The steps train on these: the same rows as noisy copies, or with dropout in the frozen layers."""

    def first_of_each_class(self, rows: int, classes: int) -> "LabelledStates":
        chosen = np.concatenate([own[:rows] for own in rows_by_class(self.labels, classes)[:classes]])
        return LabelledStates(self.states.select(chosen), self.labels[chosen])


class Objective(nn.Module):
    def __init__(
        self, encoder: Encoder, loss: Loss, rows: LabelledStates, draws: Draws, trunk: FrozenStage, seed: int
    ) -> None:
        super().__init__()
        self.encoder, self.loss, self.rows, self.trunk = encoder, loss, rows, trunk
        self.follower = None if loss.follower_momentum is None else copy.deepcopy(encoder).requires_grad_(False)
        self.draws = draws
        # All ranks must make the same extra rows.
        self.random = np.random.default_rng([seed, 1])

    def forward(self, batch: Batch) -> Tensor:
        loss, texts = self.loss, [self.rows.texts[row] for row in batch.rows] if self.rows.texts else []
        if self.follower:
            follow(self.follower, self.encoder, loss.follower_momentum or 0.0)
        encoders = [self.encoder] + [self.follower or self.encoder] * (loss.dropout_views - 1)
        parts = [_encoded(encoder, self.draws.select(batch.rows, self.random)) for encoder in encoders]
        extra, batch = loss.extra_rows(texts, batch.labels, self.random), batch.repeated(loss.dropout_views)
        if extra:
            parts.append(_encoded(self.encoder, States.of([self.trunk.encode([text for text, _ in extra])])))
            batch = batch.with_extra([label for _, label in extra])
        vectors = torch.cat(parts)
        return loss(vectors, self.encoder.logits(vectors), batch)

    @property
    def unchanging(self) -> set[str]:
        """The names of what no step changes. A loss may move even its frozen parameters."""
        named = self.named_parameters(remove_duplicate=False)
        return {name for name, parameter in named if not parameter.requires_grad and not name.startswith("loss.")}

    @torch.no_grad()
    def dev_score(self, dev: LabelledStates) -> float:
        vectors, stop_on = self.encoder.vectors(dev.states), self.encoder.settings.stop_on
        if stop_on != "loss":
            scores = self.encoder.logits(vectors) if stop_on == "accuracy" else self._nearness_to_centres(vectors)
            return float((scores.argmax(1).cpu().numpy() == dev.labels).mean())
        batch = Batch.plain(np.arange(len(dev.labels)), dev.labels).repeated(self.loss.dropout_views)
        vectors = vectors.repeat(self.loss.dropout_views, 1)
        with scratch_copy(self.loss) as loss:
            return -loss(vectors, self.encoder.logits(vectors), batch).item()

    def _nearness_to_centres(self, vectors: Tensor) -> Tensor:
        own = self.encoder.vectors(self.rows.states)
        if self.encoder.unit_length:
            own, vectors = F.normalize(own), F.normalize(vectors)
        members = F.one_hot(send(self.rows.labels, own.device)).float()
        return -torch.cdist(vectors, members.T @ own / members.sum(0)[:, None])


def _encoded(encoder: Encoder, states: States) -> Tensor:
    return ranks.encode_together(lambda rows: encoder(states.select(rows)), np.arange(len(states)))


class FixedShapeObjective(Objective):
    """The same on batches that are filled up to a few shapes, so that a CUDA graph can replay its steps."""

    capacity = 0

    def arrays(self, batch: Batch) -> list[np.ndarray]:
        states = self.draws.select(batch.rows, self.random)
        tokens = states.token_indices()
        if len(tokens) > self.capacity:
            # With room to spare, as each new capacity needs a new graph.
            self.capacity = 64 * math.ceil(1.1 * len(tokens) / 64)
        filler = self.capacity - len(tokens)
        longest = min(64 * math.ceil(states.lengths.max() / 64), self.draws.states.lengths.max())
        real, places = padded_places(states.lengths, longest, filler)
        of_batch = batch.rows, batch.labels, batch.anchors, batch.groups, batch.negatives
        return [np.pad(tokens, (0, filler)), real, places, *of_batch]

    def forward(self, arrays: Any) -> Tensor:
        tokens, real, places, rows, labels, anchors, groups, negatives = arrays
        states, top = self.draws.states.shards[0].index_select(0, tokens), self.encoder.top
        vectors = self.encoder.projected(top(states, PaddedBlock(real, places)) if top else states[: len(rows)])
        return self.loss(vectors, self.encoder.logits(vectors), Batch(rows, labels, anchors, groups, negatives.bool()))
