"""Low-rank adapters, through PEFT. An export merges them into the weights, and so needs no PEFT."""

import warnings
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from trainers.errors import BadInput
from trainers.pretrained.transformers_models import LINEAR

_NAME = "default"


def add_adapters(model: Any, parts: Sequence[nn.Module], rank: int) -> list[str]:
    """To each linear layer of these parts of the model. Gives those layers' names."""
    from peft import LoraConfig, inject_adapter_in_model

    within = {module for part in parts for module in part.modules() if isinstance(module, LINEAR)}
    # A state-space layer reads this one's weight itself, and would pass its adapter by.
    within -= {getattr(module, "out_proj", None) for module in model.modules() if hasattr(module, "A_log")}
    if not (names := [name for name, module in model.named_modules() if module in within]):
        raise BadInput("The trained layers have no linear layer for an adapter. Set encoder.lora to 0.")
    # PEFT warns as it finds that GPT-2 keeps its weights transposed.
    with warnings.catch_warnings(action="ignore"):
        inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=names), model, _NAME)
    return names


def weight_change(adapted: Any) -> Tensor:
    return adapted.get_delta_weight(_NAME)
