"""A frozen stage that encodes only the texts which an earlier version of a file did not have."""

from collections.abc import Sequence

import numpy as np
import torch

from trainers.common.cache import Cache
from trainers.encoders.states import Encoded, FrozenStage, States, shards_of


class Reusing:
    """A text's vector then keeps the rounding of the batch that first had it."""

    def __init__(self, stage: FrozenStage, earlier: Sequence[Sequence[str]], cache: Cache) -> None:
        self.stage, self.key, self.cache = stage, stage.key, cache
        self.shards = [shard for texts in earlier for shard in shards_of(stage, texts)]

    def encode(self, texts: Sequence[str]) -> Encoded:
        wanted, had, parts = set(texts), list[str](), list[Encoded]()
        for key, own in self.shards:
            if not wanted.isdisjoint(own) and (entry := self.cache.find(key)):
                had, parts = had + own, [*parts, entry.tensors]
        if not parts:
            return self.stage.encode(texts)
        if new := sorted(wanted.difference(had)):
            parts.append(self.stage.encode(new))
        places = {text: place for place, text in enumerate(had + new)}
        states = States.of(parts).select(np.array([places[text] for text in texts]))
        lengths = torch.from_numpy(states.lengths)
        return {"states": states.packed(), "starts": lengths.cumsum(0) - lengths, "lengths": lengths}
