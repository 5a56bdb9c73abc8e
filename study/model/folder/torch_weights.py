"""An exported model's encoders as tensors for torch."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from study.model.folder.description import Description
from study.model.folder.layout import WEIGHTS, located
from trainers.common.hardware import Hardware
from trainers.encoders.encoder import Encoder
from trainers.pretrained.backbone import Backbone
from trainers.views.characters import CharacterNgrams
from trainers.views.torch_featurizer import FrozenStages, TorchFeaturizer

_MOVED_IDS = "trained_words.ids"
_MOVED_ROWS = "trained_words.rows"


def _prefix(index: int) -> str:
    """Return what the names of a backbone's weights start with."""
    return f"backbone-{index}." if index else "backbone."


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the tensors whose names have this prefix, without it."""
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def arrays_of(featurizer: TorchFeaturizer) -> dict[str, np.ndarray]:
    """Return the weights of all encoders, under the names that they have in the file."""
    encoder = featurizer.encoder
    tensors: dict[str, torch.Tensor] = {}
    for index, backbone in enumerate(featurizer.backbones):
        tensors |= {_prefix(index) + name: tensor for name, tensor in backbone.tensors().items()}
    # Trained weights replace the pretrained ones, so the file holds each once. But word sums use the pretrained table.
    summed = featurizer.backbones[0].architecture.word_table if encoder.settings.words else None
    if encoder.top:
        for name, tensor in encoder.top.trained_tensors().items():
            if name == summed:
                tensors |= _changes_to_table(name, tensors[_prefix(0) + name], tensor.cpu())
            else:
                tensors[_prefix(0) + name] = tensor
    for name, tensor in encoder.learned().items():
        if not name.startswith("top."):
            tensors[f"encoder.{name}"] = tensor
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def _changes_to_table(name: str, pretrained: Tensor, trained: Tensor) -> dict[str, Tensor]:
    """Return the rows of the table of words that training has moved, or the whole table if it has moved them all."""
    moved = (trained != pretrained).any(1)
    if moved.all():
        return {f"trained.{name}": trained}
    return {_MOVED_IDS: moved.nonzero()[:, 0], _MOVED_ROWS: trained[moved]}


def featurizer_of(
    folder: Path,
    description: Description,
    tokenizers: list[str],
    characters: CharacterNgrams | None,
    device: str,
) -> TorchFeaturizer:
    """Build a stored model's encoders in torch, on this device."""
    tensors = safetensors.torch.load_file(located(folder, WEIGHTS))
    settings = description.settings
    hardware = Hardware.of(device).at_most(description.precision)

    def backbone(index: int) -> Backbone:
        weights = _under(_prefix(index), tensors)
        return Backbone(description.architectures[index], tokenizers[index], lambda: weights, digest=str(index))

    backbones = [backbone(index) for index in range(len(tokenizers))]
    stages = FrozenStages.of(settings, backbones, hardware)
    trained = _under(_prefix(0), tensors) | _under("trained.", tensors)
    if _MOVED_IDS in tensors:
        table = description.architectures[0].word_table
        trained[table] = trained[table].index_copy(0, tensors[_MOVED_IDS], tensors[_MOVED_ROWS])
    with torch.random.fork_rng(devices=[]):
        main = replace(stages.trunk.backbone, tensors=lambda: trained, is_final=True)
        encoder = Encoder(main, settings.with_adapters_merged(), len(tensors["encoder.classifier.weight"]), hardware)
    encoder.load_learned(_under("encoder.", tensors))
    return TorchFeaturizer(settings.encoder, stages.tokenizers, characters, (), stages, encoder, backbones)
