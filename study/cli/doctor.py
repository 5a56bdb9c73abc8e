"""`study doctor`."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from pydantic import Field

from study.cli.output import show
from study.options import COMPUTE, Address, Option, Options
from study.text import count, duration
from trainers.errors import WorkFailed

# A node must have the libraries that these import.
_JOB_MODULES = ("study.running.jobs", "study.searching.scoring.jobs")


class DoctorOptions(Options):
    address: Address = None
    wait: Annotated[float, Option("How long to wait for a cluster's first worker.", "SECONDS", COMPUTE)] = Field(
        900, ge=0
    )


def doctor(options: DoctorOptions) -> None:
    """Check that a study would run on this machine, or on each node of a cluster."""
    from cluster.connection import connected, ray_address
    from study.execute.logs import output_redirected

    address = ray_address(options.address)
    with output_redirected(Path(os.devnull)) as terminal, connected(address), ExitStack() as stack:
        from cluster.doctor import findings_by_node
        from cluster.first_worker import lacks_worker, worker_requested

        has_worker = not address or not lacks_worker()
        if not has_worker:
            print(f"Asking the autoscaler for a worker, and waiting up to {duration(options.wait)}.", file=terminal)
            has_worker = stack.enter_context(worker_requested(options.wait))
        nodes = list(findings_by_node(_JOB_MODULES))
    faults = []
    for node, findings in nodes:
        show(node)
        for subject, text, failed in findings:
            show(f"  {subject}: {'FAILED. ' if failed else ''}{text}")
            faults += [(node.split()[0], text)] if failed else []
    if not has_worker:
        raise WorkFailed(
            f"No worker was checked, as none joined in {duration(options.wait)}. "
            "Run `ray status` to see why, and then start a worker or give a longer --wait."
        )
    if faults:
        raise WorkFailed(f"{count(len(faults), 'check')} failed. The first, on {faults[0][0]}: {faults[0][1]}")
    show("A study can run here.")
