"""What a loss is."""

from collections.abc import Callable

from torch import Tensor, nn

from trainers.batches import Batch
from trainers.common.hardware import send
from trainers.settings.encoder import CommonEncoderSettings


class Loss(nn.Module):
    cosine_offset = 0.0
    """Added to the classifier's cosines, for a loss to which the logits' level matters."""

    def __init__(self, settings: CommonEncoderSettings) -> None:
        super().__init__()
        self.settings = settings

    def start_epoch(self, encode: Callable[[], tuple[Tensor, Tensor]]) -> None:
        """`encode()` gives all training rows' vectors as they are now, without dropout or gradients, and labels."""

    def forward(self, vectors: Tensor, logits: Tensor, batch: Batch) -> Tensor:
        """A scalar, from [n, width] vectors that are not of unit length and [n, classes] logits.

        The batch has no groups when it is shuffled, and when it is the dev set. Only a copy in eval mode sees that.
        """
        raise NotImplementedError


def at_anchors(logits: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """The anchors' logits and labels."""
    return logits[send(batch.anchors, logits.device)], send(batch.labels[batch.anchors], logits.device)
