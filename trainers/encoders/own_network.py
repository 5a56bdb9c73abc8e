"""The fast path: the families of `families.py`, run by our own layer on packed tokens."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.common.hardware import Hardware
from trainers.encoders.layer import Layer, dropout, run_layers
from trainers.encoders.network import Network
from trainers.encoders.token_layouts import Layout, layout_for
from trainers.pretrained.backbone import Backbone
from trainers.pretrained.families import Shape
from trainers.settings import Settings
from trainers.settings.encoder import TrainedLayers

_EMBEDDINGS = ("positions", "norm_weight", "norm_bias")


class OwnNetwork(Network):
    attention_bias: Tensor | None
    words: Tensor
    word_ids: Tensor
    word_places: Tensor

    def __init__(
        self, backbone: Backbone, layers: range, embeds: bool, learns: bool, rate: float, hardware: Hardware
    ) -> None:
        super().__init__()
        self.shape, self.hardware = Shape(**backbone.architecture.details), hardware
        self.first, self.rate, tensors = layers.start, rate, backbone.tensors()

        def taken(tensor: Tensor, multiplied: bool = False) -> Tensor:
            if learns:
                return tensor if backbone.is_final else tensor.clone()
            # Autocast would convert a matrix again for each batch.
            return tensor.to(hardware.dtype) if multiplied else tensor

        self.embeddings = nn.ParameterDict({name: taken(tensors[name]) for name in _EMBEDDINGS if embeds})
        self.layers = nn.ModuleList(
            Layer(
                {name: taken(t, t.ndim == 2) for name, t in backbone.tensors_under(f"layers.{index}.").items()},
                self.shape,
                self.rate,
            )
            for index in layers
        )
        self.register_buffer("words", tensors["words"] if embeds else None, persistent=False)
        self.word_rows: nn.Parameter | None = None
        # MPNet's relative positions, as [heads, positions, positions].
        self.register_buffer("attention_bias", tensors.get("attention_bias"), persistent=False)
        self.requires_grad_(learns).train(learns or bool(rate)).to(hardware.device)

    @classmethod
    def frozen(
        cls, backbone: Backbone, trained: TrainedLayers, hardware: Hardware, dropout: float = 0.0
    ) -> Network | None:
        if trained == "all":
            return None
        return cls(backbone, range(backbone.architecture.depth - trained), True, False, dropout, hardware)

    @classmethod
    def trained(cls, backbone: Backbone, settings: Settings, hardware: Hardware) -> Network:
        depth, trained = backbone.architecture.depth, settings.trained_layers
        layers = range(0 if trained == "all" else depth - trained, depth)
        return cls(backbone, layers, trained == "all", True, settings.encoder.dropout, hardware)

    def train_words(self, ids: Tensor) -> None:
        if self.embeddings:
            self.register_buffer("word_ids", ids := ids.to(self.words.device))
            places = torch.full((len(self.words),), -1, device=ids.device)
            places[ids] = torch.arange(len(ids), device=ids.device)
            self.register_buffer("word_places", places, persistent=False)
            self.word_rows = nn.Parameter(self.words[ids])

    @property
    def is_padded(self) -> bool:
        return self.hardware.device != "cpu"

    def layout(self, lengths: np.ndarray) -> Layout:
        return layout_for(lengths, self.hardware.device)

    def forward(self, tokens: Tensor, layout: Layout) -> Tensor:
        if tables := self.embeddings:
            tokens = self._embedded(tokens) + F.embedding(layout.positions(), tables["positions"])
            weight, bias = tables["norm_weight"], tables["norm_bias"]
            tokens = F.layer_norm(tokens, weight.shape, weight, bias, self.shape.norm_eps)
            tokens = dropout(tokens, self.rate if self.training else 0.0)
        return run_layers(self.layers, tokens, layout, self.attention_bias, self.hardware)

    def _embedded(self, tokens: Tensor) -> Tensor:
        pretrained = F.embedding(tokens, self.words)
        if self.word_rows is None:
            return pretrained
        places = self.word_places.index_select(0, tokens)
        return torch.where(places[:, None] < 0, pretrained, F.embedding(places.clamp(min=0), self.word_rows))

    def trained_tensors(self) -> dict[str, Tensor]:
        tables = dict(self.embeddings)
        if tables:
            rows = self.word_rows
            tables["words"] = self.words if rows is None else self.words.index_copy(0, self.word_ids, rows)
        return tables | {
            f"layers.{index}.{name}": tensor
            for index, layer in enumerate(self.layers, self.first)
            for name, tensor in layer.get_submodule("weights").named_parameters()
        }
