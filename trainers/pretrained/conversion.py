"""Reading a model's files into a `Backbone`. Its tensors get our own layers' names if those can run it."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from trainers.pretrained.architecture import Architecture
from trainers.pretrained.backbone import Backbone
from trainers.pretrained.families import FAMILIES, Family, Shape
from trainers.pretrained.model_files import WEIGHTS, ModelFiles
from trainers.pretrained.transformers_models import positions_of, with_weights
from trainers.pretrained.weight_files import read_weights


@torch.no_grad()
def load_backbone(files: ModelFiles) -> Backbone:
    model = with_weights(files.folder / files.subfolder, files.remote_code)
    described, tensors = _for_own_layers(model) if files.own_layers else _as_it_is(model, files)
    tensors = {name: tensor.detach() for name, tensor in (tensors | _dense_tensors(files)).items()}
    architecture = Architecture(**described, depth=files.depth, width=files.width, declaration=files.declaration)
    return Backbone(architecture, files.tokenizer_json(), lambda: tensors, files.digest)


def _dense_tensors(files: ModelFiles) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for index, dense in enumerate(files.declaration.dense):
        path = files.folder / next(dense.folder + file for file in WEIGHTS if dense.folder + file in files.files)
        tensors |= {f"dense.{index}.{name.replace('.', '_')}": t.float() for name, t in read_weights(path).items()}
    return tensors


def _for_own_layers(model: Any) -> tuple[dict[str, Any], dict[str, Tensor]]:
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


def _as_it_is(model: Any, files: ModelFiles) -> tuple[dict[str, Any], dict[str, Tensor]]:
    names = [name for name in files.files if name == f"{files.subfolder}config.json" or name.endswith(".py")]
    sources = {Path(name).name: (files.folder / name).read_text("utf-8") for name in names}
    tensors = {f"model.{name}": tensor for name, tensor in (*model.named_parameters(), *model.named_buffers())}
    words = model.get_input_embeddings().weight
    return {
        "network": "transformers",
        "details": {"files": sources, "remote_code": files.remote_code},
        "positions": positions_of(model),
        "word_table": next(name for name, tensor in tensors.items() if tensor is words),
    }, tensors
