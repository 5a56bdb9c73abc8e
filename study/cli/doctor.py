"""`study doctor`."""

import os
from pathlib import Path

from study.cli.output import show
from study.options import Address, Options
from study.text import count
from trainers.errors import WorkFailed


class DoctorOptions(Options):
    address: Address = None


def doctor(options: DoctorOptions) -> None:
    """Check that a study would run on this machine, or on each node of a cluster."""
    from cluster.connection import connected, ray_address
    from study.execute.logs import output_redirected

    with output_redirected(Path(os.devnull)), connected(ray_address(options.address)):
        from cluster.doctor import findings_by_node

        nodes = list(findings_by_node())
    faults = []
    for node, findings in nodes:
        show(node)
        for subject, text, failed in findings:
            show(f"  {subject}: {'FAILED. ' if failed else ''}{text}")
            faults += [(node.split()[0], text)] if failed else []
    if faults:
        raise WorkFailed(f"{count(len(faults), 'check')} failed. The first, on {faults[0][0]}: {faults[0][1]}")
    show("A study can run here.")
