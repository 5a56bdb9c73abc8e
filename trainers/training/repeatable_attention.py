"""Making attention's backward pass give the same bits each time on a GPU.

On long texts, CUDA's fused kernels split the keys among blocks, and add up their results in whatever order those end.
In torch's strict deterministic mode they do not. That mode is on only while such a kernel runs, as elsewhere it would
refuse some operations of a user's loss, and swap others for slower ones.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.autograd.graph import Node


@contextmanager
def repeatable_attention(loss: Tensor) -> Iterator[None]:
    """Make the backward pass of this loss, which must run inside the block, deterministic in its attention."""
    users_mode = torch.get_deterministic_debug_mode()
    if loss.is_cuda:
        for node in _nodes_behind(loss):
            if node.name().startswith("ScaledDotProduct"):
                node.register_prehook(lambda *_: torch.set_deterministic_debug_mode("error"))
                node.register_hook(lambda *_: torch.set_deterministic_debug_mode(users_mode))
    try:
        yield
    finally:
        # A kernel that raises leaves the strict mode on.
        torch.set_deterministic_debug_mode(users_mode)


def _nodes_behind(loss: Tensor) -> set[Node]:
    """Return all operations of the loss's backward pass."""
    found: set[Node] = set()
    waiting = [loss.grad_fn]
    while waiting:
        node = waiting.pop()
        if node is not None and node not in found:
            found.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return found
