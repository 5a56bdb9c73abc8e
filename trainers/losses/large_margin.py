from torch import Tensor
from torch.nn import functional as F

from trainers.batches import Batch
from trainers.losses import Loss, at_anchors
from trainers.settings.losses import LargeMarginSettings


class LargeMarginCosine(Loss):
    """DeepUnk's loss: cross-entropy after a margin is taken off the true class's cosine."""

    settings: LargeMarginSettings

    def forward(self, vectors: Tensor, logits: Tensor, batch: Batch) -> Tensor:
        cosines, labels = at_anchors(logits / self.settings.logit_scale, batch)
        margins = self.settings.margin * F.one_hot(labels, cosines.shape[1])
        return F.cross_entropy(self.settings.margin_scale * (cosines - margins), labels)
