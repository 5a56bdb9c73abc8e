"""The executor that does all jobs as the trials of one Ray Tune experiment."""

from functools import partial

from cluster.connection import connected
from cluster.jobs import JobSource
from study.execute.jobs import make_pipeline
from study.execute.signals import StopSignals
from study.plan.plan import Plan


def execute_on_ray(source: JobSource, plan: Plan, signals: StopSignals) -> None:
    with connected(plan.address) as scratch:
        # Ray reads some of its settings when it is imported.
        from cluster.capacity import Capacity
        from cluster.dispatch import dispatch

        signals.listen()
        capacity = Capacity(plan.resources, private=not plan.address, patience=plan.request.wait)
        dispatch(source, partial(make_pipeline, plan.inputs), capacity, scratch, plan.request.concurrency)
