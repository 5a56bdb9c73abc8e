"""Choosing where a loaded model computes. Unless the user insists on a GPU, one that fails gives way to the CPU."""

from collections.abc import Callable

import torch

from study.text import warn
from trainers.common.gpu_faults import first_sentence, is_out_of_gpu_memory
from trainers.common.hardware import check_cuda
from trainers.errors import UnusableGpu
from trainers.views.featurizer import Featurizer


def on_usable_device(asked: str | None, build: Callable[[str], Featurizer]) -> Featurizer:
    """Build a featurizer on the device that was asked for, or else on a GPU if one can be used."""
    device = asked or ("cuda" if torch.cuda.is_available() else "cpu")
    if device != "cuda":
        return build(device)
    try:
        return _on_gpu(build)
    except UnusableGpu as error:
        if asked:
            raise UnusableGpu(f"{error} To use the CPU, give --device cpu.") from error
        warn(f"The model runs on the CPU, as {error}")
    # Whatever part of the model did fit would stay on the GPU.
    torch.cuda.empty_cache()
    return build("cpu")


def _on_gpu(build: Callable[[str], Featurizer]) -> Featurizer:
    """Build a featurizer on the GPU and try it, as its frozen layers go there only for its first text."""
    check_cuda()
    try:
        featurizer = build("cuda")
        featurizer.features(["a first text"])
    except RuntimeError as error:
        if not is_out_of_gpu_memory(error):
            raise
        raise UnusableGpu(
            f"torch cannot fit the model on the GPU: {first_sentence(error)}. nvidia-smi shows what else is on it."
        ) from error
    return featurizer
