"""Training one model on several processes, each of which encodes its share of every batch."""

import os
from collections.abc import Callable
from datetime import timedelta

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

TIMEOUT = timedelta(minutes=10)


def join_group(store: dist.Store | None = None, rank: int = 0, ranks: int = 1, device: str = "cpu") -> None:
    """Make this process's one process group. Alone, it needs no port, so parallel trials never clash."""
    if dist.is_initialized():
        return
    # A process's own GPU is the first that it sees.
    os.environ.update(LOCAL_RANK="0", RANK=str(rank), WORLD_SIZE=str(ranks))
    if ranks == 1:
        # Left alone, gloo listens on whatever address the host's name has.
        os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if os.uname().sysname == "Darwin" else "lo"
    backend = "nccl" if device == "cuda" else "gloo"
    dist.init_process_group(backend, store=store or dist.HashStore(), rank=rank, world_size=ranks, timeout=TIMEOUT)


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def rank_count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def encode_together(encode: Callable[[np.ndarray], Tensor], rows: np.ndarray) -> Tensor:
    """`encode(rows)` on every rank, with the work divided, so that a loss sees the whole batch."""
    ranks = rank_count()
    if ranks == 1:
        return encode(rows)
    mine = rows[rank() :: ranks]
    # A rank with no row still runs the model, or the others would wait for its gradients for ever.
    local = encode(mine if len(mine) else rows[:1])[: len(mine)]
    placed = local.new_zeros(len(rows), local.shape[1])
    placed[rank() :: ranks] = local
    gathered = placed.detach().clone()
    dist.all_reduce(gathered)
    # DeepSpeed averages gradients over ranks, but each row's comes from one rank only.
    return gathered + ranks * (placed - placed.detach())


def from_first_rank(value: float, device: torch.device) -> float:
    """The first rank's value, so that all ranks decide alike even if their hardware differs."""
    if rank_count() == 1:
        return value
    shared = torch.tensor(value, dtype=torch.float64, device=device)
    dist.broadcast(shared, 0)
    return shared.item()
