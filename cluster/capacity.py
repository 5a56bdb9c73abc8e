"""Watching a cluster's size while work runs on it."""

import time
from contextlib import suppress
from dataclasses import replace

import ray

from cluster.node_checks import gpu_facts
from cluster.node_losses import on_node
from cluster.resources import EXCLUSIVE_GPUS, GPU_MEMORY, Node, Resources, doubled, read_launch

_SECONDS_BETWEEN_REFRESHES = 1.0
_SECONDS_TO_ASK_A_NODE = 60
# When so many jobs have needed a larger share, later ones start with it.
_ENLARGEMENTS_TO_LEARN_FROM = 3


class Capacity:
    """A private Ray never grows. A joined one may, so a trial that doesn't fit waits `patience` seconds."""

    def __init__(self, asked: Resources, private: bool, patience: float) -> None:
        self.asked, self.private, self.patience = asked, private, patience
        self.launch = None if private else read_launch()
        self.nodes: list[Node] = []
        self.slots = 0
        self._refreshed = -_SECONDS_BETWEEN_REFRESHES
        self._had_room = time.monotonic()
        self._started = False
        self._enlargements = 0
        self.resources = asked

    def undecided(self) -> bool:
        """Decide what a trial takes. True while that must wait: only a worker can show if there are GPUs."""
        self.nodes = _live_nodes()
        planned = self.launch.nodes if self.launch else None
        facts = _gpu_facts() if self.asked.gpus is None else {}
        self.resources = self.asked.resolved([node | facts for node in planned or self.nodes])
        head_alone = bool(self.launch and self.launch.workers and not planned and len(self.nodes) == 1)
        in_time = time.monotonic() - self._had_room < self.patience
        return head_alone and self.asked.gpus is None and not self.resources.gpus and in_time

    def on_needing_more(self, gpus: float) -> None:
        """A job that had run out of memory has ended with this share."""
        usual = self.resources.gpus or 1
        self._enlargements += gpus > usual
        if self._enlargements == _ENLARGEMENTS_TO_LEARN_FROM:
            self.resources, self._enlargements = replace(self.resources, gpus=doubled(usual)), 0
            self.slots = self.resources.slots(self.nodes)

    def refresh(self) -> None:
        """Update `slots`, and refuse if no trial will ever fit."""
        now = time.monotonic()
        if now - self._refreshed < _SECONDS_BETWEEN_REFRESHES:
            return
        self._refreshed, self.nodes = now, _live_nodes()
        self.slots = self.resources.slots(self.nodes)
        if self.slots:
            self._had_room, self._started = now, True
            return
        largest = self._largest()
        if largest is not None and not self.resources.slots(largest):
            raise self.resources.refusal(largest)
        # Once work has run, missing nodes are pre-empted ones, and will be replaced.
        if not self._started and now - self._had_room > self.patience:
            raise self.resources.refusal(self.nodes)

    @property
    def wanted(self) -> int:
        """How many jobs to have out. An autoscaler adds nodes only for jobs that wait."""
        return self.slots if self._is_at_largest() else 2 * self.slots + 1

    def _is_at_largest(self) -> bool:
        return self.private or (self.launch is not None and len(self.nodes) > self.launch.workers)

    def _largest(self) -> list[Node] | None:
        if self._is_at_largest():
            return self.nodes
        return self.launch.nodes if self.launch else None


def _gpu_facts() -> Node:
    """Return the memory of the smallest GPU that is up, and whether any is in exclusive mode. Ray does not say."""
    asking = [on_node(n["NodeID"], gpu_facts) for n in ray.nodes() if n["Alive"] and n["Resources"].get("GPU")]
    answers: list[Node] = []
    with suppress(ray.exceptions.RayError):
        answers = ray.get(asking, timeout=_SECONDS_TO_ASK_A_NODE)
    facts = {EXCLUSIVE_GPUS: float(any(answer[EXCLUSIVE_GPUS] for answer in answers))}
    if answers and all(GPU_MEMORY in answer for answer in answers):
        facts[GPU_MEMORY] = min(answer[GPU_MEMORY] for answer in answers)
    return facts


def _live_nodes() -> list[Node]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]
