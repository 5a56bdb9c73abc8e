"""Getting a worker for a cluster that has only its head."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import ray

from cluster.resources import read_launch


def lacks_worker() -> bool:
    """Say whether no node can run a trial, or the head is still alone in a cluster that `ray up` gave workers."""
    cpus = _cpus_by_node()
    launch = read_launch()
    expects_workers = launch is not None and launch.workers > 0
    return not any(cpus) or (expects_workers and len(cpus) == 1)


@contextmanager
def worker_requested(patience: float) -> Iterator[bool]:
    """Ask the autoscaler for a worker, and wait so many seconds for it. Yield whether one came.

    The request is a placement group, as `request_resources` would replace what other users have asked for.
    It lasts as long as the context, so that the autoscaler keeps the worker meanwhile.
    """
    # With one bundle more than the nodes that could hold one, only a new node can meet the request.
    bundle_count = 1 + sum(cpus > 0 for cpus in _cpus_by_node())
    request = ray.util.placement_group([{"CPU": 1}] * bundle_count, strategy="STRICT_SPREAD")
    try:
        deadline = time.monotonic() + patience
        while lacks_worker() and time.monotonic() < deadline:
            time.sleep(0.5)
        yield not lacks_worker()
    finally:
        ray.util.remove_placement_group(request)


def _cpus_by_node() -> list[float]:
    """Return the CPUs that each live node offers to trials."""
    return [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
