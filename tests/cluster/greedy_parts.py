"""A user's loss and detector that fill their machine's memory, if a file in the machine's home tells them to."""

import time
from pathlib import Path

import torch

from trainers.detectors.neighbours import Neighbours
from trainers.losses import Loss, at_anchors


class GreedyLoss(Loss):
    def forward(self, vectors, logits, batch):
        fill_memory_if_told()
        return torch.nn.functional.cross_entropy(*at_anchors(logits, batch))


class GreedyDetector(Neighbours):
    def fit(self, train, dev):
        fill_memory_if_told()
        return super().fit(train, dev)


def fill_memory_if_told():
    """Take as much as the machine's limit, and wait to be killed."""
    once = Path.home() / "greedy-once"
    if not once.exists() and not (Path.home() / "greedy-always").exists():
        return
    once.unlink(missing_ok=True)
    limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
    taken = b"x" * limit
    time.sleep(60)
    raise RuntimeError(f"Nothing killed a process with {len(taken):,} bytes.")
