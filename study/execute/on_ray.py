"""The executor that does all jobs as the trials of one Ray Tune experiment."""

from cluster.connection import connected, ray_address
from cluster.jobs import JobSource, MakeWorkbench
from cluster.resources import Resources
from study.execute.signals import StopSignals
from study.requests import Request


def execute_on_ray(
    source: JobSource, make_workbench: MakeWorkbench, resources: Resources, request: Request, signals: StopSignals
) -> None:
    """Start Ray or join a cluster, and run all of the source's jobs there."""
    address = ray_address(request.address)
    with connected(address) as scratch:
        # Ray reads some of its settings when it is imported.
        from cluster.capacity import Capacity
        from cluster.dispatch import dispatch

        signals.listen()
        capacity = Capacity(resources, private=not address, patience=request.wait)
        dispatch(source, make_workbench, capacity, scratch, request.concurrency)
