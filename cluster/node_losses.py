"""Telling a worker that died from one whose whole node was taken away."""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

Subject = TypeVar("Subject")


def on_node(node_id: str, function: Any) -> Any:
    """Start it there, beside any trials. If the node is gone, the call fails."""
    here = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return ray.remote(num_cpus=0, max_retries=0)(function).options(scheduling_strategy=here).remote()


def nodes_of_this_trial() -> tuple[str, ...]:
    """Its ranks may be on other nodes than its worker."""
    group, own = ray.util.get_current_placement_group(), ray.get_runtime_context().get_node_id()
    has_ranks = group and group.bundle_count > 1
    return tuple({own, *(ray.util.placement_group_table(group)["bundles_to_node_id"].values() if has_ranks else ())})


class RollCall(Generic[Subject]):
    """Ray reports a dead worker at once, and its dead node only later. So the node is asked to answer."""

    def __init__(self) -> None:
        self.open: dict[tuple[Any, ...], Subject] = {}

    def ask(self, node_ids: Iterable[str], subject: Subject) -> None:
        self.open[tuple(on_node(node_id, lambda: None) for node_id in node_ids)] = subject

    def answers(self) -> Iterator[tuple[Subject, bool]]:
        """Of those that are in, with whether all their nodes are still there."""
        for calls in [each for each in self.open if not ray.wait(list(each), num_returns=len(each), timeout=0)[1]]:
            try:
                ray.get(list(calls))
                is_there = True
            except ray.exceptions.OutOfMemoryError:
                # Only a live node's monitor can kill the call.
                is_there = True
            except ray.exceptions.RayError:
                is_there = False
            yield self.open.pop(calls), is_there
