from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor


def read_weights(path: Path) -> dict[str, Tensor]:
    """Of a `.safetensors` or `.bin` file, without running any code in it."""
    return torch.load(path, "cpu", weights_only=True) if path.suffix == ".bin" else safetensors.torch.load_file(path)
