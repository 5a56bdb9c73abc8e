"""KCL and KCCL, each mixed with cross-entropy as in CLAB's equation 6."""

import torch
from torch import Tensor
from torch.nn import functional as F

from trainers.batches import Batch
from trainers.common.hardware import send
from trainers.losses.cross_entropy import CrossEntropy
from trainers.settings.losses import GroupSettings

# Finite, so that a group with no negatives has a loss of 0 and a gradient of 0, not NaN.
_NEVER = -1e9


class _Contrastive(CrossEntropy):
    settings: GroupSettings

    def forward(self, vectors: Tensor, logits: Tensor, batch: Batch) -> Tensor:
        if self.settings.count_partners:
            classification = F.cross_entropy(logits, send(batch.labels, logits.device))
        else:
            classification = super().forward(vectors, logits, batch)
        if not len(batch.groups):
            return classification
        unit = F.normalize(vectors)
        members = unit[send(batch.groups, unit.device)]
        positive = members @ members.mT / self.settings.temperature
        to_all = members @ unit.T / self.settings.temperature
        negative = to_all.where(send(batch.negatives, unit.device)[:, None], _NEVER).logsumexp(2)
        against, size = self.against(negative), batch.groups.shape[1]
        if self.settings.all_pairs:
            against = torch.logaddexp(against, _other_pairs(positive))
        # −log(e^p / (e^p + e^n)) = softplus(n − p), for each ordered pair (m, n) of a group.
        pairs = F.softplus(against - positive)
        pairs = (pairs * (1 - torch.eye(size, device=unit.device))).sum(2) / (size - 1)
        weight = self.settings.contrastive_weight
        return weight * self.counted(pairs, batch).mean() + (1 - weight) * classification

    def against(self, negative: Tensor) -> Tensor:
        """The log of a pair's negative terms, from each member's: [groups, m] to [groups, m, n]."""
        raise NotImplementedError

    def counted(self, by_member: Tensor, batch: Batch) -> Tensor:
        return by_member


def _other_pairs(positive: Tensor) -> Tensor:
    """For each (m, n), the log of the terms of all ordered pairs of its group but (m, n) and (n, m)."""
    same = torch.eye(positive.shape[1], dtype=torch.bool, device=positive.device)
    itself = same[:, None, :, None] & same[None, :, None, :]
    left_out = itself | itself.mT | same
    return positive[:, None, None].where(~left_out, _NEVER).logsumexp((3, 4))


class KCCL(_Contrastive):
    """CLAB's equation 4: every pair in a group, against the negatives of both its rows."""

    def against(self, negative: Tensor) -> Tensor:
        return torch.logaddexp(negative[:, :, None], negative[:, None, :])


class KCL(_Contrastive):
    """Only the pairs (anchor, positive), against the anchor's negatives."""

    def against(self, negative: Tensor) -> Tensor:
        return negative[:, :, None]

    def counted(self, by_member: Tensor, batch: Batch) -> Tensor:
        every_row_is_an_anchor = len(batch.anchors) == len(batch.rows)
        return by_member if every_row_is_an_anchor else by_member[:, 0]
