"""The families of Hugging Face encoders that our own layers run, by `model_type`. A new one is an entry here.

Each has post-norm layers and learned positions, and differs only in what it calls their parts.
"""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from trainers.common.frozen import Frozen

Activation = Literal["gelu", "gelu_new", "relu"]

_BERT_PARTS = {
    "qkv": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "mix": ["attention.output.dense"],
    "mix_norm": ["attention.output.LayerNorm"],
    "up": ["intermediate.dense"],
    "down": ["output.dense"],
    "down_norm": ["output.LayerNorm"],
}
_MPNET_PARTS = _BERT_PARTS | {
    "qkv": ["attention.attn.q", "attention.attn.k", "attention.attn.v"],
    "mix": ["attention.attn.o"],
    "mix_norm": ["attention.LayerNorm"],
}
_DISTILBERT_PARTS = {
    "qkv": ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
    "mix": ["attention.out_lin"],
    "mix_norm": ["sa_layer_norm"],
    "up": ["ffn.lin1"],
    "down": ["ffn.lin2"],
    "down_norm": ["output_layer_norm"],
}


class Shape(Frozen):
    """What a layer's tensors do not say about it."""

    heads: int
    activation: Activation
    norm_eps: float


@dataclass(frozen=True)
class Family:
    parts: dict[str, list[str]]
    """For each part of our layer, the modules of theirs that it joins."""
    layers: str = "encoder.layer"
    activation: str = "hidden_act"
    """The configuration's key for it."""
    positions_follow_padding: bool = False
    """Whether positions are counted from just after the padding index."""
    relative_positions: bool = False


FAMILIES = {
    "bert": Family(_BERT_PARTS),
    "distilbert": Family(_DISTILBERT_PARTS, layers="transformer.layer", activation="activation"),
    "mpnet": Family(_MPNET_PARTS, positions_follow_padding=True, relative_positions=True),
    "roberta": Family(_BERT_PARTS, positions_follow_padding=True),
    "xlm-roberta": Family(_BERT_PARTS, positions_follow_padding=True),
}


def fits_own_layers(config: dict[str, Any]) -> bool:
    family = FAMILIES.get(config["model_type"])
    return (
        family is not None
        and config.get(family.activation, "gelu") in get_args(Activation)
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )
