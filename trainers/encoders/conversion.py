"""Reading each family of Hugging Face encoders into a `Backbone`."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel

from trainers.encoders.backbone import Backbone
from trainers.encoders.families import FAMILIES, Family
from trainers.encoders.layer import Shape
from trainers.encoders.model_files import load_tokenizer
from trainers.errors import BadInput


@torch.no_grad()
def load_backbone(folder: Path) -> Backbone:
    model, loading = AutoModel.from_pretrained(
        folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
    )
    # transformers would fill these with random values, and only log it.
    if missing := sorted(name for name in loading["missing_keys"] if not name.startswith("pooler.")):
        raise BadInput(f"The model in {folder} lacks weights, such as {missing[0]}. Save or fetch it again.")
    config = model.config
    family = FAMILIES[config.model_type]
    layers = model.get_submodule(family.layers)
    tensors = _embedding_tables(model, family)
    for index, layer in enumerate(layers):
        for name, sources in family.parts.items():
            for kind in ("weight", "bias"):
                parts = [layer.get_parameter(f"{source}.{kind}") for source in sources]
                tensors[f"layers.{index}.{name}_{kind}"] = torch.cat(parts)
    shape = Shape(
        depth=len(layers),
        heads=config.num_attention_heads,
        activation=getattr(config, family.activation),
        norm_eps=model.embeddings.LayerNorm.eps,
    )
    return Backbone(shape, {name: t.detach() for name, t in tensors.items()}, load_tokenizer(folder).to_str())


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
