"""What each kind of network must offer."""

import pkgutil
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from torch import Tensor, nn

from trainers.common.hardware import Hardware
from trainers.encoders.token_layouts import Layout
from trainers.pretrained.backbone import Backbone
from trainers.settings import Settings
from trainers.settings.encoder import TrainedLayers

# By the name that exported models store. Imported on use, as transformers takes seconds.
_NETWORKS = {
    "packed": "trainers.encoders.own_network:OwnNetwork",
    "transformers": "trainers.encoders.transformers_network:TransformersNetwork",
}


class Network(nn.Module, ABC):
    """A part of a backbone's layers. It takes packed token ids or states, and gives packed states."""

    @classmethod
    @abstractmethod
    def frozen(
        cls, backbone: Backbone, trained: TrainedLayers, hardware: Hardware, dropout: float = 0.0
    ) -> "Network | None":
        """What lies below the trained layers. None if that cannot run apart, and then the trained part gets ids."""

    @classmethod
    @abstractmethod
    def trained(cls, backbone: Backbone, settings: Settings, hardware: Hardware) -> "Network":
        """The rest, in which only what is to be trained requires a gradient."""

    def train_words(self, ids: Tensor) -> None:
        """Only these words occur, so a network that trains its table may train just their rows, as `word_ids`."""

    @property
    @abstractmethod
    def is_padded(self) -> bool:
        """Tell whether its layout pads all texts of a batch to the longest."""

    @abstractmethod
    def layout(self, lengths: np.ndarray) -> Layout: ...

    @abstractmethod
    def forward(self, tokens: Tensor, layout: Any) -> Tensor: ...

    @abstractmethod
    def trained_tensors(self) -> dict[str, Tensor]:
        """By their names in the backbone."""


def network_of(backbone: Backbone) -> type[Network]:
    return pkgutil.resolve_name(_NETWORKS[backbone.architecture.network])
