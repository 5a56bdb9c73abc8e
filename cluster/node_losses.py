"""Telling a worker that died from one whose whole node was taken away."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

Subject = TypeVar("Subject")


def on_node(node_id: str, function: Any) -> Any:
    """Start it there, beside any trials. If the node is gone, the call fails."""
    here = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return ray.remote(num_cpus=0, max_retries=0)(function).options(scheduling_strategy=here).remote()


class RollCall(Generic[Subject]):
    """Ray reports a dead worker at once, and its dead node only later. So the node is asked to answer."""

    def __init__(self) -> None:
        self.open: dict[Any, Subject] = {}

    def ask(self, node_id: str, subject: Subject) -> None:
        self.open[on_node(node_id, lambda: None)] = subject

    def answers(self) -> Iterator[tuple[Subject, bool]]:
        """Of those that are in, with whether the node is still there."""
        for call in ray.wait(list(self.open), num_returns=len(self.open), timeout=0)[0] if self.open else ():
            try:
                ray.get(call)
                is_there = True
            except ray.exceptions.RayError:
                is_there = False
            yield self.open.pop(call), is_there
