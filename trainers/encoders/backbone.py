"""A pretrained model as plain values, tensors and a tokenizer, and what each kind of network must offer."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import Tensor, nn

from trainers.common.hardware import Hardware
from trainers.encoders.architecture import Architecture
from trainers.encoders.declaration import PoolingMode
from trainers.encoders.packing import Layout
from trainers.encoders.settings import TrainedLayers
from trainers.encoders.tokenizing import TextTokenizer

_NETWORKS = {
    "packed": "trainers.encoders.packed:PackedNetwork",
    "transformers": "trainers.encoders.general:GeneralNetwork",
}


@dataclass(frozen=True)
class Backbone:
    architecture: Architecture
    tokenizer_json: str
    tensors: Callable[[], Mapping[str, Tensor]]
    """Called only by what computes with them, as stored vectors need none."""
    digest: str = ""

    @property
    def network(self) -> type["Network"]:
        return pkgutil.resolve_name(_NETWORKS[self.architecture.network])

    @property
    def vector_width(self) -> int:
        return self.architecture.declaration.vector_width(self.architecture.width)

    def tensors_under(self, prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): t for name, t in self.tensors().items() if name.startswith(prefix)}

    def overridden(self, pooling: PoolingMode | None, prompt: str | None) -> "Backbone":
        return replace(self, architecture=self.architecture.overridden(pooling, prompt))

    def tokenizer(self, max_length: int) -> TextTokenizer:
        return self.architecture.tokenizer(self.tokenizer_json, max_length)


class Network(nn.Module, ABC):
    """A part of a backbone's layers. It takes packed token ids or states, and gives packed states."""

    @classmethod
    @abstractmethod
    def frozen(cls, backbone: Backbone, trained: TrainedLayers, hardware: Hardware) -> "Network | None":
        """What lies below the trained layers. None if that cannot run apart, and then the trained part gets ids."""

    @classmethod
    @abstractmethod
    def trained(cls, backbone: Backbone, trained: TrainedLayers, dropout: float, hardware: Hardware) -> "Network":
        """The rest, in which only what is to be trained requires a gradient."""

    @abstractmethod
    def layout(self, lengths: np.ndarray) -> Layout: ...

    @abstractmethod
    def forward(self, tokens: Tensor, layout: Any) -> Tensor: ...

    @abstractmethod
    def trained_tensors(self) -> dict[str, Tensor]:
        """By their names in the backbone."""
