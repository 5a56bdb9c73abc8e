"""A dataset's texts, which each frozen stage encodes once for each node. Its output is read from the cache's maps."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from trainers.common.cache import Cache, CacheEntry
from trainers.common.keys import key_of
from trainers.encoders.states import Encoded, FrozenStage, States

STAGE_VERSION = 4
# Small enough for a node's trials to share one fill, and for a kill to lose little of it.
SHARD_ROWS = 512


class Corpus:
    def __init__(self, parts: list[list[str]], earlier: list[list[str]], cache: Cache) -> None:
        """A part is encoded once it or a later one is asked for. The cache may have `earlier`, a former version."""
        self._parts, self._earlier, self._cache = parts, earlier, cache
        texts, self._ends = [text for part in parts for text in part], np.cumsum(list(map(len, parts)))
        self._places = {text: place for place, text in reversed(list(enumerate(texts)))}
        self._held: dict[tuple[str, str], dict[int, States]] = {}

    def states(self, stages: Sequence[tuple[FrozenStage, str]], texts: Sequence[str]) -> list[States]:
        """Of some of its texts, from each of these stages, on the device that it is given with."""
        # Only what is in use is held, as it may be on a GPU.
        keys = [(stage.key, device) for stage, device in stages]
        self._held = {key: self._held.get(key, {}) for key in keys}
        places, count = self._found(texts)
        for key, (stage, device) in zip(keys, stages, strict=True):
            if count not in self._held[key]:
                parts = [cached_states(stage, part, self._cache, self._earlier) for part in self._parts[:count]]
                self._held[key][count] = States.chained(parts).moved_to(device)
        return [self._held[key][count].select(places) for key in keys]

    def drawn_states(self, stage: FrozenStage, texts: Sequence[str]) -> States:
        """Of a stage whose output depends on a whole shard, so that none of an earlier version will do."""
        places, count = self._found(texts)
        return States.chained([cached_states(stage, part, self._cache) for part in self._parts[:count]]).select(places)

    def _found(self, texts: Sequence[str]) -> tuple[np.ndarray, int]:
        """Their places, and how many parts it takes to have them all."""
        places = np.array([self._places[text] for text in texts], int)
        return places, 1 + int(np.searchsorted(self._ends, places.max(initial=-1), "right"))

    def other_states(self, stage: FrozenStage, texts: Sequence[str]) -> States:
        """Of texts that are made from its own, as by respelling."""
        return cached_states(stage, texts, self._cache)

    def trained_vectors(self, weights: str, texts: Sequence[str], encode: Callable[[], Tensor]) -> Tensor:
        """Of the encoder whose weights have this key. Its other views, its seed's run and an export all need them."""
        key = key_of(STAGE_VERSION, weights, list(texts))
        return self._cache.get(key, lambda: CacheEntry({"vectors": encode()})).tensors["vectors"].clone()


def cached_states(stage: FrozenStage, texts: Sequence[str], cache: Cache, earlier: Sequence[list[str]] = ()) -> States:
    def encode(part: list[str]) -> CacheEntry:
        return CacheEntry(_only_new_ones_encoded(stage, part, cache, earlier))

    shards = [(key, partial(encode, part)) for key, part in _shards(stage, texts)]
    # First the shards that nobody else is filling, and only then wait for the others.
    found = [cache.get_unless_busy(*shard) for shard in shards]
    states = States.of([(entry or cache.get(*shard)).tensors for entry, shard in zip(found, shards, strict=True)])
    return states.joined() if (states.lengths == 1).all() else states


def _shards(stage: FrozenStage, texts: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Each one's key in the cache, and its texts."""
    parts = [list(texts[start : start + SHARD_ROWS]) for start in range(0, len(texts) or 1, SHARD_ROWS)]
    return [(key_of(STAGE_VERSION, stage.key, part), part) for part in parts]


def _only_new_ones_encoded(stage: FrozenStage, texts: list[str], cache: Cache, earlier: Sequence[list[str]]) -> Encoded:
    """A text's vector then keeps the rounding of the batch that first had it."""
    wanted, had, parts = set(texts), list[str](), list[Encoded]()
    for key, own in (shard for part in earlier for shard in _shards(stage, part)):
        if not wanted.isdisjoint(own) and (entry := cache.find(key)):
            had, parts = had + own, [*parts, entry.tensors]
    if not parts:
        return stage.encode(texts)
    if new := sorted(wanted.difference(had)):
        parts.append(stage.encode(new))
    places = {text: place for place, text in enumerate(had + new)}
    states = States.of(parts).select(np.array([places[text] for text in texts]))
    lengths = torch.from_numpy(states.lengths)
    return {"states": states.packed(), "starts": lengths.cumsum(0) - lengths, "lengths": lengths}
