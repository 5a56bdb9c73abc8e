"""The fast path: the families of `families.py`, run by our own layer on packed tokens."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.common.hardware import Hardware
from trainers.encoders.backbone import Backbone, Network
from trainers.encoders.families import FAMILIES, Family
from trainers.encoders.layer import Layer, Shape, dropout, run_layers
from trainers.encoders.packing import Layout, layout_for
from trainers.encoders.settings import TrainedLayers

_EMBEDDINGS = ("words", "positions", "norm_weight", "norm_bias")


class PackedNetwork(Network):
    attention_bias: Tensor | None

    def __init__(self, backbone: Backbone, layers: range, embeds: bool, rate: float | None, hardware: Hardware) -> None:
        """It is frozen if `rate`, of dropout, is None."""
        super().__init__()
        self.shape, self.hardware = Shape(**backbone.architecture.details), hardware
        self.first, self.rate, tensors = layers.start, rate or 0.0, backbone.tensors()

        def taken(tensor: Tensor, multiplied: bool = False) -> Tensor:
            if rate is not None:
                return tensor.clone()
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
        # MPNet's relative positions, as [heads, positions, positions].
        self.register_buffer("attention_bias", tensors.get("attention_bias"), persistent=False)
        self.requires_grad_(rate is not None).train(rate is not None).to(hardware.device)

    @classmethod
    def frozen(cls, backbone: Backbone, trained: TrainedLayers, hardware: Hardware) -> Network | None:
        if trained == "all":
            return None
        return cls(backbone, range(backbone.architecture.depth - trained), True, None, hardware)

    @classmethod
    def trained(cls, backbone: Backbone, trained: TrainedLayers, dropout: float, hardware: Hardware) -> Network:
        depth = backbone.architecture.depth
        return cls(
            backbone, range(0 if trained == "all" else depth - trained, depth), trained == "all", dropout, hardware
        )

    def layout(self, lengths: np.ndarray) -> Layout:
        return layout_for(lengths, self.hardware.device)

    def forward(self, tokens: Tensor, layout: Layout) -> Tensor:
        if tables := self.embeddings:
            tokens = F.embedding(tokens, tables["words"]) + F.embedding(layout.positions(), tables["positions"])
            weight, bias = tables["norm_weight"], tables["norm_bias"]
            tokens = F.layer_norm(tokens, weight.shape, weight, bias, self.shape.norm_eps)
            tokens = dropout(tokens, self.rate if self.training else 0.0)
        return run_layers(self.layers, tokens, layout, self.attention_bias, self.hardware)

    def trained_tensors(self) -> dict[str, Tensor]:
        return dict(self.embeddings) | {
            f"layers.{index}.{name}": tensor
            for index, layer in enumerate(self.layers, self.first)
            for name, tensor in layer.get_submodule("weights").named_parameters()
        }


def converted(model: Any) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """A transformers model's part of an `Architecture`, and its tensors."""
    config = model.config
    family = FAMILIES[config.model_type]
    tensors = _embedding_tables(model, family)
    for index, layer in enumerate(model.get_submodule(family.layers)):
        for name, sources in family.parts.items():
            for kind in ("weight", "bias"):
                parts = [layer.get_parameter(f"{source}.{kind}") for source in sources]
                tensors[f"layers.{index}.{name}_{kind}"] = torch.cat(parts) if len(parts) > 1 else parts[0]
    shape = Shape(
        heads=config.num_attention_heads,
        activation=getattr(config, family.activation),
        norm_eps=model.embeddings.LayerNorm.eps,
    )
    details = {"details": shape.model_dump(), "positions": len(tensors["positions"]), "word_table": "words"}
    return {"network": "packed", **details}, tensors


def _embedding_tables(model: Any, family: Family) -> dict[str, Tensor]:
    embeddings = model.embeddings
    first = embeddings.padding_idx + 1 if family.positions_follow_padding else 0
    positions = embeddings.position_embeddings.weight[first:].clone()
    if hasattr(embeddings, "token_type_embeddings"):
        positions += embeddings.token_type_embeddings.weight[0]
    tables = {
        "words": embeddings.word_embeddings.weight,
        "positions": positions,
        "norm_weight": embeddings.LayerNorm.weight,
        "norm_bias": embeddings.LayerNorm.bias,
    }
    if family.relative_positions:
        tables["attention_bias"] = model.encoder.compute_position_bias(positions[None])[0]
    return tables
