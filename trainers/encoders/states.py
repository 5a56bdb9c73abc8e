"""The trunk's output for a list of texts: computed once for each node, and read from the cache's maps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache as once
from functools import partial

import numpy as np
import torch
from torch import Tensor

from trainers.common.cache import Cache, Entry
from trainers.common.hardware import send
from trainers.common.keys import key_of
from trainers.encoders.backbone import Trunk

STAGE_VERSION = 3
# Small enough for a node's trials to share one fill, and for a kill to lose little of it.
SHARD_ROWS = 512


@dataclass(frozen=True)
class States:
    """Row i's tokens are `shards[shard_of[i]][starts[i] : starts[i] + lengths[i]]`."""

    shards: list[Tensor]
    ids: list[np.ndarray]
    """The tokens' places in the vocabulary, laid out as the shards are."""
    shard_of: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @staticmethod
    def of(encoded: Sequence[dict[str, Tensor]]) -> "States":
        """From what `Trunk.encode` gave for consecutive parts of the texts."""
        starts, lengths = (
            np.concatenate([np.empty(0, int), *(part[name].numpy() for part in encoded)])
            for name in ("starts", "lengths")
        )
        shard_of = np.repeat(np.arange(len(encoded)), [len(part["lengths"]) for part in encoded])
        ids = [part["ids"].numpy() for part in encoded]
        return States([part["states"] for part in encoded], ids, shard_of, starts, lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def select(self, rows: np.ndarray) -> "States":
        return States(self.shards, self.ids, self.shard_of[rows], self.starts[rows], self.lengths[rows])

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
        if self.on_gpu:
            return self.shards[0].index_select(0, send(self.token_indices(), "cuda"))
        return torch.cat([self.shards[shard].narrow(0, start, length) for shard, start, length in self._places()])

    def distinct_ids(self) -> list[np.ndarray]:
        """Each row's, without the special tokens at its two ends."""
        return [np.unique(self.ids[shard][start + 1 : start + length - 1]) for shard, start, length in self._places()]

    def _places(self) -> Iterator[tuple[int, int, int]]:
        return zip(self.shard_of.tolist(), self.starts.tolist(), self.lengths.tolist(), strict=True)

    def moved_to(self, device: str) -> "States":
        """On a GPU, if that takes a small part of its memory. What is free would depend on the other trials."""
        if device == "cpu" or not 0 < sum(shard.nbytes for shard in self.shards) < torch.cuda.mem_get_info()[1] / 32:
            return self
        firsts = np.cumsum([0, *map(len, self.shards)])
        joined = torch.cat([shard.to(device) for shard in self.shards])
        starts = self.starts + firsts[self.shard_of]
        return States([joined], [np.concatenate(self.ids)], np.zeros_like(self.shard_of), starts, self.lengths)


def cached_states(texts: Sequence[str], trunk: Callable[[], Trunk], trunk_key: str, cache: Cache) -> States:
    """`trunk` is called only on a miss. `trunk_key` must cover all that its output depends on."""
    trunk = once(trunk)

    def encode(part: list[str]) -> Entry:
        return Entry(trunk().encode(part))

    parts = [list(texts[start : start + SHARD_ROWS]) for start in range(0, len(texts), SHARD_ROWS)]
    shards = [(key_of("trunk", STAGE_VERSION, trunk_key, part), partial(encode, part)) for part in parts]
    # First the shards that nobody else is filling, and only then wait for the others.
    found = [cache.get_unless_busy(*shard) for shard in shards]
    return States.of([(entry or cache.get(*shard)).tensors for entry, shard in zip(found, shards, strict=True)])
