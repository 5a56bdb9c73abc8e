"""Running the checks on every node of a Ray that this process has joined."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cluster import node_checks as checks
from cluster.jobs import describe
from cluster.versions import FIX_FOR_IMPORTS, all_versions

_SECONDS_FOR_A_CHECK = 300


class Finding(NamedTuple):
    subject: str
    text: str
    failed: bool = False


def findings_by_node(job_modules: Sequence[str]) -> Iterator[tuple[str, list[Finding]]]:
    """Check all live nodes at once, and yield each one's heading and findings. Each must import `job_modules`."""
    nodes = sorted((node for node in ray.nodes() if node["Alive"]), key=lambda node: node["NodeManagerHostname"])
    with ThreadPoolExecutor(len(nodes)) as pool:
        all_findings = pool.map(lambda node: list(_findings(node, job_modules)), nodes)
        for node, findings in zip(nodes, all_findings, strict=True):
            cpus, gpus = (node["Resources"].get(name, 0) for name in ("CPU", "GPU"))
            yield f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']}): {cpus:g} CPU, {gpus:g} GPU", findings


class _CheckFailed(Exception):
    pass


def _run(node: dict[str, Any], check: Callable[..., Any], *arguments: Any, new_process: bool = False) -> Any:
    # It asks for no CPU or GPU, so that it runs beside a study too. Ray then leaves all GPUs visible.
    task = ray.remote(num_cpus=0, max_retries=0, max_calls=int(new_process))(check)
    here = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
    call = task.options(scheduling_strategy=here).remote(*arguments)
    try:
        return ray.get(call, timeout=_SECONDS_FOR_A_CHECK)
    except ray.exceptions.GetTimeoutError:
        ray.cancel(call, force=True)
        raise _CheckFailed(f"No answer in {_SECONDS_FOR_A_CHECK} s. See whether the node is overloaded.") from None
    except ray.exceptions.RayError as error:
        lacks_code = "ModuleNotFoundError" in str(error) or "ImportError" in str(error)
        fix = f" {FIX_FOR_IMPORTS}" if lacks_code else ""
        raise _CheckFailed(describe(error) + fix) from None


def _findings(node: dict[str, Any], job_modules: Sequence[str]) -> Iterator[Finding]:
    def finding(subject: str, check: Callable[..., str], *arguments: Any, new_process: bool = False) -> Finding:
        try:
            return Finding(subject, _run(node, check, *arguments, new_process=new_process))
        except _CheckFailed as failure:
            return Finding(subject, str(failure), failed=True)

    yield finding("Python", checks.check_python)
    yield (versions := finding("versions", checks.check_versions, all_versions(), job_modules))
    if versions.failed:
        # The other checks would run other code, or miss the same library.
        return
    yield finding("driver", checks.nvidia_driver)
    yield finding("cache", checks.check_cache)
    if not node["Resources"].get("CPU"):
        yield Finding("CPU", "none for trials, so nothing was trained here")
        return
    yield finding("CPU", checks.train_a_few_steps, None, new_process=True)
    try:
        kinds = _run(node, checks.gpus_by_kind, new_process=True) if node["Resources"].get("GPU") else {}
    except _CheckFailed as failure:
        yield Finding("GPU", str(failure), failed=True)
        return
    for kind, gpus in kinds.items():
        yield finding(f"{len(gpus)} × {kind}", checks.train_a_few_steps, gpus[0], new_process=True)
