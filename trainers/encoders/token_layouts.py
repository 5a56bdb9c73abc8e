"""A batch as one [tokens, width] matrix, so that no linear layer ever computes on padding.

Only attention and pooling need to know where sentences end. A layout does those two.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import groupby
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from trainers.common.hardware import send


class Layout(Protocol):
    def attend(self, qkv: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
        """[tokens, 3, heads, head width] to [tokens, width]. `bias` is [heads, positions, positions]."""

    def mean(self, states: Tensor) -> Tensor:
        """[tokens, width] to [sentences, width]."""

    def blocks(self, states: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """The sentences in turn as [sentences, places, width], each block with its sentences' lengths in a column."""

    def positions(self) -> Tensor:
        """[tokens]: each one's place in its sentence."""


class EqualLengthBlocks:
    """Neighbouring sentences of equal length attend as one block: no padding or mask. For CPUs."""

    def __init__(self, lengths: np.ndarray) -> None:
        self.lengths = lengths
        self.shapes = [(len(list(equal)), length) for length, equal in groupby(lengths.tolist())]

    def _blocks(self, packed: Tensor) -> Iterator[Tensor]:
        parts = packed.split([count * length for count, length in self.shapes])
        return (part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=True))

    def attend(self, qkv: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
        # In bf16, each block's shape would get kernels of its own, which take longer to make than to shape.
        with torch.autocast("cpu", enabled=False):
            return torch.cat([_attend(block, bias, None, dropout) for block in self._blocks(qkv.float())])

    def mean(self, states: Tensor) -> Tensor:
        return torch.cat([block.mean(1) for block in self._blocks(states)])

    def blocks(self, states: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        return ((block, torch.full((len(block), 1), block.shape[1])) for block in self._blocks(states))

    def positions(self) -> Tensor:
        return torch.from_numpy(np.concatenate([np.arange(length) for length in self.lengths]))


class PaddedBlock:
    """All sentences attend as one padded block: few kernel launches. For GPUs."""

    def __init__(self, real: Tensor, places: Tensor) -> None:
        """Tensors of what `padded_places` gives."""
        self.real, self.slots, self.places = real, real.numel(), places
        self.mask = real.float().log()[:, None, None, :]
        self.lengths = real.sum(1, keepdim=True)

    def pad(self, packed: Tensor) -> Tensor:
        block = packed.new_zeros(self.slots + 1, *packed.shape[1:]).index_copy_(0, self.places, packed)
        return block[: self.slots].unflatten(0, self.real.shape)

    def attend(self, qkv: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
        with without_cudnn():
            mixed = _attend(self.pad(qkv), bias, self.mask, dropout)
        return mixed.index_select(0, self.places % self.slots)

    def mean(self, states: Tensor) -> Tensor:
        return self.pad(states).sum(1) / self.lengths

    def blocks(self, states: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        yield self.pad(states), self.lengths

    def positions(self) -> Tensor:
        return self.places % self.real.shape[1]


class OneSentence:
    """Of any length, with nothing that a traced graph would fix. For ONNX."""

    def __init__(self, tokens: Tensor) -> None:
        self.places, self.real = torch.arange(tokens.shape[0]), torch.ones_like(tokens, dtype=torch.bool)[None]

    def pad(self, packed: Tensor) -> Tensor:
        return packed[None]

    def attend(self, qkv: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
        query, key, value = qkv.permute(1, 2, 0, 3)
        scores = query @ key.transpose(1, 2) * query.shape[2] ** -0.5
        if bias is not None:
            scores = scores + bias.index_select(1, self.places).index_select(2, self.places)
        return (scores.softmax(2) @ value).transpose(0, 1).flatten(1)

    def mean(self, states: Tensor) -> Tensor:
        return states.mean(0, keepdim=True)

    def blocks(self, states: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        yield states[None], self.real.sum(1, keepdim=True)

    def positions(self) -> Tensor:
        return self.places


def padded_places(lengths: np.ndarray, longest: int, filler: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """[sentences, longest], true at real tokens, and each packed token's place in that block.

    `filler` more tokens all go to one place beyond the block, so that they have no effect.
    """
    real = np.arange(longest) < lengths[:, None]
    return real, np.append(np.flatnonzero(real), np.full(filler, real.size))


def padded_block(lengths: np.ndarray, device: str) -> PaddedBlock:
    return PaddedBlock(*(send(array, device) for array in padded_places(lengths, lengths.max())))


def layout_for(lengths: np.ndarray, device: str) -> Layout:
    return EqualLengthBlocks(lengths) if device == "cpu" else padded_block(lengths, device)


def without_cudnn() -> AbstractContextManager[None]:
    """cuDNN's attention, which torch prefers on Hopper, builds a plan for each new shape."""
    return sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH])


def _attend(block: Tensor, bias: Tensor | None, mask: Tensor | None, dropout: float) -> Tensor:
    sentences, length = block.shape[:2]
    if bias is not None:
        bias = bias[None, :, :length, :length]
        mask = bias if mask is None else mask + bias
    query, key, value = (part.transpose(1, 2) for part in block.unbind(2))
    mask = None if mask is None else mask.to(query.dtype)
    mixed = F.scaled_dot_product_attention(query, key, value, mask, dropout)
    return mixed.transpose(1, 2).reshape(sentences * length, -1)
