from torch import Tensor
from torch.nn import functional as F

from trainers.batches import Batch
from trainers.losses import Loss, at_anchors


class CrossEntropy(Loss):
    """CLAB's equation 5."""

    def forward(self, vectors: Tensor, logits: Tensor, batch: Batch) -> Tensor:
        return F.cross_entropy(*at_anchors(logits, batch))
