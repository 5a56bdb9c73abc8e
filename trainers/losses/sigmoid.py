from torch import Tensor
from torch.nn import functional as F

from trainers.batches import Batch
from trainers.losses import Loss, at_anchors


class OneVersusRest(Loss):
    """DOC's loss: one sigmoid for each class, summed over the classes."""

    # A row's own class has a cosine near 1 and the others near 0, so p = ½ belongs between them.
    cosine_offset = -0.5

    def forward(self, vectors: Tensor, logits: Tensor, batch: Batch) -> Tensor:
        logits, labels = at_anchors(logits, batch)
        targets = F.one_hot(labels, logits.shape[1]).float()
        return F.binary_cross_entropy_with_logits(logits, targets, reduction="sum") / len(labels)
