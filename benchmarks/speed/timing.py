"""Clocks, and the arithmetic that times are compared with. It needs only torch."""

import time
from collections.abc import Callable

import torch

from trainers.common.hardware import Hardware
from trainers.pretrained.backbone import Backbone


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def best_of_turns(turns: int, *works: Callable[[], object]) -> list[float]:
    """Each work's least time. They take turns, so that a slow spell of the machine hits all alike."""
    return [min(times) for times in zip(*([seconds(work) for work in works] for _ in range(turns)), strict=True)]


def matmul_rate(hardware: Hardware) -> float:
    size = 2048 if hardware.device == "cpu" else 8192
    matrix = torch.randn(size, size, dtype=hardware.dtype, device=hardware.device)
    return 2 * size**3 / best_of_turns(10, lambda: matrix @ matrix)[0]


def flops_a_token(backbone: Backbone) -> int:
    """In the linear parts of one trained layer: forward, and the gradients of weights and of all inputs but its own."""
    weights = {name: t.numel() for name, t in backbone.tensors_under("layers.0.").items() if t.ndim == 2}
    return 6 * sum(weights.values()) - 2 * weights["qkv_weight"]
