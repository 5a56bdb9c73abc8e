"""Reading each family of Hugging Face encoders into a `Backbone`."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel

from trainers.encoders.backbone import Backbone
from trainers.encoders.layer import Shape
from trainers.encoders.model_files import load_tokenizer
from trainers.errors import BadInput

_BERT_PARTS = {
    "qkv": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "mix": ["attention.output.dense"],
    "mix_norm": ["attention.output.LayerNorm"],
    "up": ["intermediate.dense"],
    "down": ["output.dense"],
    "down_norm": ["output.LayerNorm"],
}
_OTHER_PARTS = {
    "mpnet": _BERT_PARTS
    | {
        "qkv": ["attention.attn.q", "attention.attn.k", "attention.attn.v"],
        "mix": ["attention.attn.o"],
        "mix_norm": ["attention.LayerNorm"],
    },
    "distilbert": {
        "qkv": ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
        "mix": ["attention.out_lin"],
        "mix_norm": ["sa_layer_norm"],
        "up": ["ffn.lin1"],
        "down": ["ffn.lin2"],
        "down_norm": ["output_layer_norm"],
    },
}


@torch.no_grad()
def load_backbone(folder: Path) -> Backbone:
    model, loading = AutoModel.from_pretrained(
        folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
    )
    # transformers would fill these with random values, and only log it.
    if missing := sorted(name for name in loading["missing_keys"] if not name.startswith("pooler.")):
        raise BadInput(f"The model in {folder} lacks weights, such as {missing[0]}. Save or fetch it again.")
    config = model.config
    distilled = config.model_type == "distilbert"
    layers = model.transformer.layer if distilled else model.encoder.layer
    tensors = _embedding_tables(model)
    for index, layer in enumerate(layers):
        for name, sources in _OTHER_PARTS.get(config.model_type, _BERT_PARTS).items():
            for kind in ("weight", "bias"):
                parts = [layer.get_parameter(f"{source}.{kind}") for source in sources]
                tensors[f"layers.{index}.{name}_{kind}"] = torch.cat(parts)
    shape = Shape(
        depth=len(layers),
        heads=config.num_attention_heads,
        activation=config.activation if distilled else config.hidden_act,
        norm_eps=model.embeddings.LayerNorm.eps,
    )
    return Backbone(shape, {name: t.detach() for name, t in tensors.items()}, load_tokenizer(folder).to_str())


def _embedding_tables(model: Any) -> dict[str, Tensor]:
    embeddings = model.embeddings
    # RoBERTa and MPNet count positions from just after the padding index.
    first = 0 if model.config.model_type in ("bert", "distilbert") else embeddings.padding_idx + 1
    positions = embeddings.position_embeddings.weight[first:].clone()
    if hasattr(embeddings, "token_type_embeddings"):
        positions += embeddings.token_type_embeddings.weight[0]
    tables = {
        "words": embeddings.word_embeddings.weight,
        "positions": positions,
        "norm_weight": embeddings.LayerNorm.weight,
        "norm_bias": embeddings.LayerNorm.bias,
    }
    if model.config.model_type == "mpnet":
        tables["attention_bias"] = model.encoder.compute_position_bias(positions[None])[0]
    return tables
