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
    """It holds a dataset's texts in parts, such as train, dev and test. A part is encoded whole, once it is needed."""

    def __init__(self, parts: list[list[str]], earlier: list[list[str]], cache: Cache) -> None:
        """Index the parts. The cache may have the output for `earlier`, a former version of them."""
        self._parts = parts
        self._earlier = earlier
        self._cache = cache
        self._places_by_part = [_first_places(part) for part in parts]
        self._places = _first_places([text for part in parts for text in part])
        self._ends = np.cumsum(list(map(len, parts)))
        self._held: dict[tuple[str, str], dict[range, States]] = {}

    def states(self, stages: Sequence[tuple[FrozenStage, str]], texts: Sequence[str]) -> list[States]:
        """Return each stage's output for some of the corpus's texts, on the device that the stage is given with."""
        # Only what is in use is held, as it may be on a GPU.
        keys = [(stage.key, device) for stage, device in stages]
        self._held = {key: self._held.get(key, {}) for key in keys}
        places, needed = self._find(texts)
        for key, (stage, device) in zip(keys, stages, strict=True):
            if needed not in self._held[key]:
                parts = [cached_states(stage, self._parts[part], self._cache, self._earlier) for part in needed]
                self._held[key][needed] = States.chained(parts).moved_to(device)
        return [self._held[key][needed].select(places) for key in keys]

    def drawn_states(self, stage: FrozenStage, texts: Sequence[str]) -> States:
        """Return the output of a stage that depends on a whole shard, so that none of an earlier version will do."""
        places, needed = self._find(texts)
        return States.chained([cached_states(stage, self._parts[part], self._cache) for part in needed]).select(places)

    def _find(self, texts: Sequence[str]) -> tuple[np.ndarray, range]:
        """Return the texts' places within some parts, and those parts: one that has them all, or else the first few."""
        for part, places in enumerate(self._places_by_part):
            if all(text in places for text in texts):
                return np.array([places[text] for text in texts], int), range(part, part + 1)
        in_all_parts = np.array([self._places[text] for text in texts], int)
        return in_all_parts, range(1 + int(np.searchsorted(self._ends, in_all_parts.max(), "right")))

    def other_states(self, stage: FrozenStage, texts: Sequence[str]) -> States:
        """Of texts that are made from its own, as by respelling."""
        return cached_states(stage, texts, self._cache)

    def trained_vectors(self, weights: str, texts: Sequence[str], encode: Callable[[], Tensor]) -> Tensor:
        """Of the encoder whose weights have this key. Its other views, its seed's run and an export all need them."""
        key = key_of(STAGE_VERSION, weights, list(texts))
        return self._cache.get(key, lambda: CacheEntry({"vectors": encode()})).tensors["vectors"].clone()


def _first_places(texts: list[str]) -> dict[str, int]:
    """Map each text to the index at which it first stands."""
    return {text: place for place, text in reversed(list(enumerate(texts)))}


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
