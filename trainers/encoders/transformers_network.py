"""The general path: any text model of transformers, run by transformers' own code on padded batches."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trainers.common.hardware import Hardware
from trainers.encoders.adapters import add_adapters, weight_change
from trainers.encoders.network import Network
from trainers.encoders.token_layouts import PaddedBlock, padded_block, without_cudnn
from trainers.errors import BadInput
from trainers.pretrained import transformers_models
from trainers.pretrained.backbone import Backbone
from trainers.settings import Settings
from trainers.settings.encoder import TrainedLayers


class TransformersNetwork(Network):
    """Always the whole model, as each kind hands other things from layer to layer."""

    def __init__(
        self, backbone: Backbone, trained: TrainedLayers, rank: int, rate: float, all_drop_out: bool, hardware: Hardware
    ) -> None:
        """With a `rank`, adapters are trained in place of the weights."""
        super().__init__()
        self.hardware, self.model, self.pretrained = (
            hardware,
            _rebuilt(backbone).requires_grad_(False),
            backbone.tensors,
        )
        top = transformers_models.layers_of(self.model)[::-1][: 0 if trained == "all" else trained]
        trained_modules = [self.model] if trained == "all" else top
        self.dropping_out = [self.model] if all_drop_out else trained_modules
        for module in (part for whole in self.dropping_out for part in whole.modules()):
            if isinstance(module, nn.Dropout):
                module.p = rate
        self.adapted = add_adapters(self.model, trained_modules, rank) if rank else []
        for parameter in () if rank else {p for module in trained_modules for p in module.parameters()}:
            parameter.requires_grad_().data = parameter.data.clone()
        words = self.model.get_input_embeddings().weight
        for module in self.model.modules():
            # Autocast would convert a frozen matrix again for each batch.
            if isinstance(module, transformers_models.LINEAR) and module.weight is not words:
                module.to(torch.float32 if module.weight.requires_grad else hardware.dtype)
        self.train().to(hardware.device)

    @classmethod
    def frozen(
        cls, backbone: Backbone, trained: TrainedLayers, hardware: Hardware, dropout: float = 0.0
    ) -> Network | None:
        return None if trained else cls(backbone, 0, 0, dropout, bool(dropout), hardware)

    @classmethod
    def trained(cls, backbone: Backbone, settings: Settings, hardware: Hardware) -> Network:
        chosen = settings.encoder
        return cls(backbone, settings.trained_layers, chosen.lora, chosen.dropout, bool(chosen.frozen_draws), hardware)

    def train(self, mode: bool = True) -> "TransformersNetwork":
        super().train(False)
        for module in self.dropping_out:
            module.train(mode)
        return self

    @property
    def is_padded(self) -> bool:
        return True

    def layout(self, lengths: np.ndarray) -> PaddedBlock:
        return padded_block(lengths, self.hardware.device)

    def forward(self, tokens: Tensor, layout: PaddedBlock) -> Tensor:
        with self.hardware.autocast(), without_cudnn():
            states = self.model(input_ids=layout.pad(tokens), attention_mask=layout.real.long())[0]
        return states.flatten(0, 1).index_select(0, layout.places)

    def trained_tensors(self) -> dict[str, Tensor]:
        if self.adapted:
            changes = {f"model.{name}.weight": weight_change(self.model.get_submodule(name)) for name in self.adapted}
            return {name: self.pretrained()[name] + change.cpu() for name, change in changes.items()}
        return {name: tensor for name, tensor in self.named_parameters() if tensor.requires_grad}


def _rebuilt(backbone: Backbone) -> Any:
    details, tensors = backbone.architecture.details, backbone.tensors_under("model.")
    with tempfile.TemporaryDirectory(prefix="study-model-") as folder:
        for name, text in details["files"].items():
            Path(folder, Path(name).name).write_text(text, "utf-8")
        model = transformers_models.without_weights(Path(folder), details["remote_code"])
    if missing := [name for name, _ in model.named_parameters() if name not in tensors]:
        version = json.loads(details["files"]["config.json"]).get("transformers_version")
        raise BadInput(
            f"This version of transformers wants a weight that the model lacks ({missing[0]}). "
            f"Install the version that exported it. Its makers used {version}."
        )
    for name, tensor in (*model.named_parameters(), *model.named_buffers()):
        tensor.data = tensors.get(name, tensor.data)
    return model
