"""The executor that does all jobs in the driver's own process, one by one."""

import socket
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch

from cluster.jobs import JobSource, MakeWorkbench, describe
from cluster.resources import Resources
from trainers.common.threads import using_threads
from trainers.errors import MachineFault, WorkFailed


def execute_in_process(
    source: JobSource,
    make_workbench: MakeWorkbench,
    resources: Resources,
    interruptible: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> None:
    """Do all of the source's jobs here, one by one.

    They get a worker's threads and device, so that the results are a worker's. Each step runs inside `interruptible`.
    """
    resources = resources.resolved([{"GPU": torch.cuda.device_count()}])
    with using_threads(resources.cpus):
        workbench = make_workbench(resources, None)
        while job := source.next_job():
            outcomes = job.steps(workbench)
            goes_on = True
            source.on_start(job, socket.gethostname())
            while goes_on:
                source.on_tick(1, None)
                try:
                    with interruptible():
                        outcome = next(outcomes)
                except MachineFault:
                    raise
                except Exception as error:
                    traceback.print_exc()
                    source.on_failure(job, describe(error))
                    if resources.gpus:
                        # After a CUDA error, all later calls in this process would fail.
                        raise WorkFailed(f"{describe(error)} With --executor ray, the other runs go on.") from error
                    break
                goes_on = source.on_step(job, outcome)
