"""BERT's `relative_key` and `relative_key_query` attention (Shaw et al. 2018, Huang et al. 2020).

transformers 5 no longer has them, and loads such a model as if its positions were absolute.
"""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.masking_utils import eager_mask

from trainers.errors import BadInput
from trainers.pretrained.weight_files import read_weights

_KINDS = ("relative_key", "relative_key_query")
_ATTENTION = "study_relative_positions"


def add_relative_positions(model: Any) -> None:
    config = model.config
    if getattr(config, "position_embedding_type", None) not in _KINDS:
        return
    for layer in model.encoder.layer:
        attention = layer.attention.self
        table = torch.zeros(2 * config.max_position_embeddings - 1, attention.attention_head_size)
        attention.distance_embedding = nn.Embedding.from_pretrained(table, freeze=False)
    # Such a model has a table of absolute positions too, and never adds it.
    model.embeddings.position_embeddings.register_forward_hook(lambda module, places, vectors: 0 * vectors)
    transformers.AttentionInterface.register(_ATTENTION, _attend)
    transformers.AttentionMaskInterface.register(_ATTENTION, eager_mask)
    config._attn_implementation = _ATTENTION


@torch.no_grad()
def read_relative_positions(model: Any, folder: Path) -> None:
    if getattr(model.config, "position_embedding_type", None) not in _KINDS:
        return
    stored: dict[str, Tensor] = {}
    for path in sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin")):
        stored |= read_weights(path)
    stored = {name.removeprefix(f"{model.base_model_prefix}."): tensor for name, tensor in stored.items()}
    for name, parameter in model.named_parameters():
        if name.endswith("distance_embedding.weight"):
            if name not in stored:
                raise BadInput(f"The model in {folder} lacks weights, such as {name}. Save or fetch it again.")
            parameter.copy_(stored[name])


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    scaling: float,
    **_: Any,
) -> tuple[Tensor, None]:
    """The three are [sentences, heads, places, head width]."""
    places = torch.arange(query.shape[2], device=query.device)
    distances = module.distance_embedding(places[:, None] - places + module.config.max_position_embeddings - 1)
    bias = torch.einsum("shqw,qkw->shqk", query, distances)
    if module.config.position_embedding_type == "relative_key_query":
        bias = bias + torch.einsum("shkw,qkw->shqk", key, distances)
    bias = scaling * bias if mask is None else scaling * bias + mask
    return F.scaled_dot_product_attention(query, key, value, bias, dropout, scale=scaling).transpose(1, 2), None
