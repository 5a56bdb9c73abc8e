"""The frozen part of a backbone, whose output is stored once for each text."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from trainers.common.clock import busy
from trainers.common.hardware import Hardware, send
from trainers.common.keys import key_of
from trainers.encoders.length_batches import similar_length_batches
from trainers.encoders.network import Network, network_of
from trainers.encoders.pooling import Pooler
from trainers.encoders.states import Encoded, one_for_each_text
from trainers.pretrained.backbone import Backbone
from trainers.settings.encoder import TrainedLayers


class Trunk:
    """Gives a text's one vector if no layer is trained, and otherwise what the trained layers take for each token."""

    rate = 0.0
    """Of dropout."""

    def __init__(self, backbone: Backbone, trained: TrainedLayers, max_length: int, hardware: Hardware) -> None:
        self.backbone, self.trained, self.hardware = backbone, trained, hardware
        self.tokenizer, declared = backbone.tokenizer(max_length), backbone.architecture.declaration.model_dump()
        self.key = key_of("trunk", backbone.digest, declared, trained, max_length, asdict(hardware))

    def draws(self, count: int, rate: float) -> list["DrawnTrunk"]:
        """Itself with dropout. None if all its layers run at each step, and can drop out there."""
        is_stored = self.trained != "all" and (not self.trained or self.backbone.architecture.network == "packed")
        if not (count and rate and is_stored):
            return []
        dropping_out = Trunk(self.backbone, self.trained, self.tokenizer.max_length, self.hardware)
        dropping_out.rate = rate
        return [DrawnTrunk(dropping_out, number) for number in range(count)]

    @cached_property
    def _network(self) -> Network | None:
        return network_of(self.backbone).frozen(self.backbone, self.trained, self.hardware, self.rate)

    @cached_property
    def _pooler(self) -> Pooler:
        return Pooler(self.backbone, self.tokenizer.max_length).to(self.hardware.device)

    @torch.no_grad()
    @busy.running()
    def encode(self, texts: Sequence[str]) -> Encoded:
        ids = self.tokenizer.ids(texts)
        lengths = np.array([len(row) for row in ids], np.int64)
        is_padded = self._network is not None and self._network.is_padded
        batches = similar_length_batches(lengths, self.hardware.device, is_padded)
        order = np.concatenate([np.empty(0, np.int64), *batches])
        # Each part leaves a GPU at once, as the states of many long texts outweigh a batch's activations.
        parts = [self._forward([ids[row] for row in rows], lengths[rows]).cpu() for rows in batches]
        states = torch.cat(parts) if parts else torch.empty(0, self.backbone.vector_width)
        if not self.trained:
            return one_for_each_text(states[np.argsort(order)])
        starts = np.empty_like(lengths)
        starts[order] = np.cumsum(lengths[order]) - lengths[order]
        return {"states": states, "starts": torch.from_numpy(starts), "lengths": torch.from_numpy(lengths)}

    def _forward(self, ids: list[list[int]], lengths: np.ndarray) -> Tensor:
        tokens = torch.from_numpy(np.fromiter(chain.from_iterable(ids), np.int64))
        if self._network is None:
            return tokens
        layout = self._network.layout(lengths)
        states = self._network(send(tokens, self.hardware.device), layout).to(self.hardware.dtype)
        return states if self.trained else self._pooler(states.float(), layout)


class DrawnTrunk:
    """Its masks depend on its number and its texts alone, so whoever fills the cache stores the same."""

    def __init__(self, dropping_out: Trunk, number: int) -> None:
        self.trunk, self.number, self.key = dropping_out, number, key_of(dropping_out.key, dropping_out.rate, number)

    def encode(self, texts: Sequence[str]) -> Encoded:
        with torch.random.fork_rng(devices=[0] * (self.trunk.hardware.device == "cuda")):
            torch.manual_seed(int(key_of(self.number, list(texts))[:15], 16))
            return self.trunk.encode(texts)
