"""What a loss is."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from trainers.batches import Batch
from trainers.common.hardware import send
from trainers.settings.encoder import CommonEncoderSettings


class Loss(nn.Module):
    cosine_offset = 0.0
    """Added to the classifier's cosines, for a loss to which the logits' level matters."""
    dropout_views = 1
    """So many times in a row, a batch has all its rows, each time with other dropout."""
    follower_momentum: float | None = None
    """If set, the views after the first come without gradients, from a copy of the encoder that follows it."""

    def __init__(self, settings: CommonEncoderSettings) -> None:
        super().__init__()
        self.settings = settings

    def make_parameters(self, width: int, classes: int) -> None:
        """Called once, before training. Its parameters and buffers reach the detector as `learned`."""

    def extra_rows(self, texts: list[str], labels: np.ndarray, random: np.random.Generator) -> list[tuple[str, int]]:
        """Texts made from a batch's, each with any label. They are encoded after its rows, at `batch.extra`."""
        return []

    def start_epoch(self, encode: Callable[[], tuple[Tensor, Tensor]]) -> None:
        """`encode()` gives all training rows' vectors as they are now, without dropout or gradients, and labels."""

    def forward(self, vectors: Tensor, logits: Tensor, batch: Batch) -> Tensor:
        """A scalar, from [n, width] vectors that are not of unit length and [n, classes] logits.

        The batch has no groups when it is shuffled, and when it is the dev set. Only a copy in eval mode sees that.
        """
        raise NotImplementedError


@torch.no_grad()
def follow(follower: nn.Module, leader: nn.Module, momentum: float) -> None:
    """One step of a moving average of the trained weights."""
    for own, led in zip(follower.parameters(), leader.parameters(), strict=True):
        if led.requires_grad:
            own.lerp_(led, 1 - momentum)


def at_anchors(logits: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """The anchors' logits and labels."""
    return logits[send(batch.anchors, logits.device)], send(batch.labels[batch.anchors], logits.device)
