"""Finding the faults of a user's DeepSpeed configuration before any work, where training would meet them later."""

import os
from collections.abc import Iterator
from typing import Any

import torch
from pydantic import ValidationError

from trainers.errors import BadInput
from trainers.training.loop import import_deepspeed

# The device sets these. The settings themselves allow them, as stored ones may have them, and must still open.
_PRECISION_KEYS = ("bfloat16", "torch_autocast")


def check_configuration(config: dict[str, Any]) -> None:
    """Raise `BadInput` for what the loop or DeepSpeed cannot take."""
    if owned := [key for key in _PRECISION_KEYS if key in config]:
        raise BadInput(f"Remove {', '.join(owned)} from DeepSpeed's configuration: the device sets the precision.")
    if automatic := list(_keys_set_to_auto(config)):
        raise BadInput(
            f"DeepSpeed's configuration has \"auto\" for {', '.join(automatic)}, which only Hugging Face's Trainer "
            "fills in. Give a value, or leave the key out."
        )
    # DeepSpeed first looks at this one in a step.
    clip = config.get("gradient_clipping", 0)
    if not isinstance(clip, int | float):
        raise BadInput(f"gradient_clipping is {clip!r} in DeepSpeed's configuration. Give a number, or leave it out.")
    _check_with_deepspeed(config)


def _keys_set_to_auto(section: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in section.items():
        if value == "auto":
            yield f"{prefix}{key}"
        elif isinstance(value, dict):
            yield from _keys_set_to_auto(value, f"{prefix}{key}.")


def _check_with_deepspeed(config: dict[str, Any]) -> None:
    had_a_device = "DS_ACCELERATOR" in os.environ
    deepspeed = import_deepspeed(torch.device(os.environ.get("DS_ACCELERATOR", "cpu")))
    if not had_a_device:
        # Workers would inherit it, and theirs may be a GPU.
        del os.environ["DS_ACCELERATOR"]
    try:
        deepspeed.DeepSpeedConfig({"train_micro_batch_size_per_gpu": 1, **config})
    except ValidationError as error:
        fault = error.errors()[0]
        raise _refusal(" ".join([*map(str, fault["loc"]), f"({fault['msg']})"])) from None
    except Exception as error:  # It has no class of its own for most faults.
        raise _refusal(str(error)) from None


def _refusal(cause: str) -> BadInput:
    return BadInput(f"DeepSpeed refuses its configuration: {cause.rstrip('.')}. Correct that, or leave it out.")
