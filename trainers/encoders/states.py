"""A frozen stage's output for a list of texts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from trainers.common.hardware import send

Encoded = dict[str, Tensor]
"""All texts' `states` without padding, and each text's place among them: `starts` and `lengths`."""


class FrozenStage(Protocol):
    key: str
    """Covers all that its output depends on."""

    def encode(self, texts: Sequence[str]) -> Encoded: ...


def one_for_each_text(vectors: Tensor) -> Encoded:
    return {
        "states": vectors,
        "starts": torch.arange(len(vectors)),
        "lengths": torch.ones(len(vectors), dtype=torch.int64),
    }


@dataclass(frozen=True)
class States:
    """Row i's token states, token ids or one vector are `shards[shard_of[i]][starts[i] : starts[i] + lengths[i]]`."""

    shards: list[Tensor]
    shard_of: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @staticmethod
    def of(encoded: Sequence[Encoded]) -> "States":
        """From what a stage gave for consecutive parts of the texts."""
        starts, lengths = (
            np.concatenate([np.empty(0, int), *(part[name].numpy() for part in encoded)])
            for name in ("starts", "lengths")
        )
        shard_of = np.repeat(np.arange(len(encoded)), [len(part["lengths"]) for part in encoded])
        return States([part["states"] for part in encoded], shard_of, starts, lengths)

    @staticmethod
    def chained(parts: Sequence["States"]) -> "States":
        """The rows of each in turn."""
        firsts = np.cumsum([0, *(len(part.shards) for part in parts)])
        chain = States(
            [shard for part in parts for shard in part.shards],
            np.concatenate([part.shard_of + first for part, first in zip(parts, firsts, strict=False)]),
            np.concatenate([part.starts for part in parts]),
            np.concatenate([part.lengths for part in parts]),
        )
        return chain.joined() if len(parts) > 1 and (chain.lengths == 1).all() else chain

    def __len__(self) -> int:
        return len(self.lengths)

    def select(self, rows: np.ndarray) -> "States":
        return States(self.shards, self.shard_of[rows], self.starts[rows], self.lengths[rows])

    @property
    def on_gpu(self) -> bool:
        """If so, all rows are in one shard."""
        return bool(self.shards) and self.shards[0].is_cuda

    def token_indices(self) -> np.ndarray:
        """Of all rows' tokens in turn, each within its shard."""
        return np.repeat(self.starts - np.cumsum(self.lengths) + self.lengths, self.lengths) + np.arange(
            self.lengths.sum()
        )

    def packed(self) -> Tensor:
        if len(self.shards) == 1:
            return self.shards[0].index_select(0, send(self.token_indices(), self.shards[0].device))
        return torch.cat([self.shards[shard].narrow(0, start, length) for shard, start, length in self._places()])

    def _places(self) -> Iterator[tuple[int, int, int]]:
        return zip(self.shard_of.tolist(), self.starts.tolist(), self.lengths.tolist(), strict=True)

    def moved_to(self, device: str) -> "States":
        """On a GPU, if that takes a small part of its memory. What is free would depend on the other trials."""
        if device == "cpu" or not 0 < sum(shard.nbytes for shard in self.shards) < torch.cuda.mem_get_info()[1] / 32:
            return self
        return self.joined(device)

    def joined(self, device: str = "cpu") -> "States":
        """In one shard, from which rows are taken faster."""
        firsts = np.cumsum([0, *map(len, self.shards)])
        joined = torch.cat([shard.to(device) for shard in self.shards])
        return States([joined], np.zeros_like(self.shard_of), self.starts + firsts[self.shard_of], self.lengths)


@dataclass(frozen=True)
class Draws:
    """The same rows several times, each time with other dropout or noise."""

    states: States
    count: int

    @staticmethod
    def of(draws: Sequence[States], device: str) -> "Draws":
        if len(draws) == 1:
            return Draws(draws[0] if draws[0].on_gpu else draws[0].moved_to(device), 1)
        return Draws(States.chained(draws).moved_to(device), len(draws))

    def select(self, rows: np.ndarray, random: np.random.Generator) -> States:
        """Each row from any of the draws."""
        return self.states.select(rows + len(self.states) // self.count * random.integers(self.count, size=len(rows)))
