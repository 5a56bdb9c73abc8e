"""EliDecide's loss: the supervised contrastive loss of Khosla et al. 2020, over two dropout views of each row."""

import torch
from torch import Tensor
from torch.nn import functional as F

from trainers.batches import Batch
from trainers.common.hardware import send
from trainers.losses.cross_entropy import CrossEntropy
from trainers.settings.losses import ContrastiveSettings


class SupCon(CrossEntropy):
    settings: ContrastiveSettings
    dropout_views = 2

    def forward(self, vectors: Tensor, logits: Tensor, batch: Batch) -> Tensor:
        classification = super().forward(vectors, logits, batch)
        if not self.training:
            return classification
        unit, labels = F.normalize(vectors), send(batch.labels, vectors.device)
        itself = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
        similarities = unit @ unit.T / self.settings.temperature
        log_chances = similarities - similarities.masked_fill(itself, -torch.inf).logsumexp(1, keepdim=True)
        positives = (labels[:, None] == labels) & ~itself
        contrastive = -((log_chances * positives).sum(1) / positives.sum(1)).mean()
        weight = self.settings.contrastive_weight
        return weight * contrastive + (1 - weight) * classification
