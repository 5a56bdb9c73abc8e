"""KNNCL's loss (Zhou et al. 2022): a row nears only its k nearest keys of its own class, and leaves all others' keys.

Keys are earlier rows as a slowly following encoder saw them. So a class may keep any shape, and need not become a ball.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.batches import Batch
from trainers.common.hardware import send
from trainers.features import UNKNOWN
from trainers.losses.base import Loss, follow
from trainers.settings.losses import NearestKeysSettings

_NEVER = -1e9


class NearestKeys(Loss):
    settings: NearestKeysSettings
    dropout_views = 2
    keys: Tensor
    key_labels: Tensor

    def make_parameters(self, width: int, classes: int) -> None:
        self.follower_momentum, rate = self.settings.momentum, self.settings.dropout
        layers = nn.Dropout(rate), nn.Linear(width, width), nn.Tanh(), nn.Dropout(rate), nn.Linear(width, width)
        self.head = nn.Sequential(*layers)
        self.key_head = copy.deepcopy(self.head).requires_grad_(False)
        self.register_buffer("keys", torch.zeros(self.settings.queue, width), persistent=False)
        self.register_buffer("key_labels", torch.full((self.settings.queue,), UNKNOWN), persistent=False)

    def forward(self, vectors: Tensor, logits: Tensor, batch: Batch) -> Tensor:
        (own, following), labels = vectors.chunk(2), send(batch.labels, vectors.device).chunk(2)[0]
        classification = F.cross_entropy(logits[: len(own)], labels)
        if not self.training:
            return classification
        self._enqueue(following, labels)
        similarities = F.normalize(self.head(own)) @ self.keys.T / self.settings.temperature
        same = labels[:, None] == self.key_labels
        negative = similarities.where(~same & (self.key_labels != UNKNOWN), _NEVER).logsumexp(1, keepdim=True)
        nearest, places = similarities.where(same, _NEVER).topk(min(self.settings.nearest_keys, len(self.keys)))
        # A class may have fewer keys than are asked for.
        real = same.gather(1, places)
        contrastive = ((F.softplus(negative - nearest) * real).sum(1) / real.sum(1).clamp(min=1)).mean()
        weight = self.settings.contrastive_weight
        return weight * contrastive + (1 - weight) * classification

    @torch.no_grad()
    def _enqueue(self, vectors: Tensor, labels: Tensor) -> None:
        follow(self.key_head, self.head, self.settings.momentum)
        self.keys = torch.cat([F.normalize(self.key_head(vectors)), self.keys])[: len(self.keys)]
        self.key_labels = torch.cat([labels, self.key_labels])[: len(self.keys)]
