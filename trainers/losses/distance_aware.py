"""DA-ADB's loss (Zhang et al. 2023): rows that lie between two classes get flat logits, and so go on learning."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from trainers.batches import Batch
from trainers.common.hardware import send
from trainers.losses import Loss, at_anchors
from trainers.settings.losses import DistanceAwareSettings


class DistanceAware(Loss):
    """Cross-entropy of α · m / (1 + m) · cosine, where m = ‖z‖ · exp(second nearest centre's distance − nearest's)."""

    settings: DistanceAwareSettings
    centres = torch.empty(0)

    def start_epoch(self, encode: Callable[[], tuple[Tensor, Tensor]]) -> None:
        vectors, labels = encode()
        members = F.one_hot(labels).float()
        centres = members.T @ vectors / members.sum(0)[:, None]
        # In place, as a CUDA graph goes on reading the first tensor.
        self.centres = self.centres.copy_(centres) if len(self.centres) else centres

    def forward(self, vectors: Tensor, logits: Tensor, batch: Batch) -> Tensor:
        cosines, labels = at_anchors(logits / self.settings.logit_scale, batch)
        anchors = vectors[send(batch.anchors, vectors.device)]
        two = (anchors[:, None] - self.centres).norm(dim=2).topk(min(2, logits.shape[1]), largest=False).values
        # m / (1 + m) is the sigmoid of log m, which cannot overflow.
        squashed = torch.sigmoid(two[:, -1] - two[:, 0] + anchors.norm(dim=1).clamp(min=1e-12).log())
        return F.cross_entropy(self.settings.distance_scale * squashed[:, None] * cosines, labels)
