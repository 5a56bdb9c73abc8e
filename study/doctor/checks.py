"""Running the checks on every node of a Ray that this process has joined."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cluster.jobs import describe
from cluster.versions import project_version
from study.doctor import node as checks
from trainers.errors import BadInput, WorkFailed

_SECONDS_FOR_A_CHECK = 300


class Finding(NamedTuple):
    subject: str
    text: str
    failed: bool = False


def findings_by_node() -> Iterator[tuple[str, list[Finding]]]:
    nodes = sorted((node for node in ray.nodes() if node["Alive"]), key=lambda node: node["NodeManagerHostname"])
    with ThreadPoolExecutor(len(nodes)) as pool:
        for node, findings in zip(nodes, pool.map(lambda node: list(_findings(node)), nodes), strict=True):
            cpus, gpus = (node["Resources"].get(name, 0) for name in ("CPU", "GPU"))
            yield f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']}): {cpus:g} CPU, {gpus:g} GPU", findings


def _findings(node: dict[str, Any]) -> Iterator[Finding]:
    def attempt(subject: str, check: Callable[..., Any], *arguments: Any, fresh: bool = False) -> Finding:
        # It asks for no CPU or GPU, so that it runs beside a study too. Ray then leaves all GPUs visible.
        task = ray.remote(num_cpus=0, max_retries=0, max_calls=int(fresh))(check)
        here = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        try:
            call = task.options(scheduling_strategy=here).remote(*arguments)
            return Finding(subject, ray.get(call, timeout=_SECONDS_FOR_A_CHECK))
        except ray.exceptions.RayError as error:
            has_fix = isinstance(getattr(error, "cause", None), BadInput | WorkFailed)
            fix = "" if has_fix else " Install study on this node as on the driver, and start its Ray again."
            return Finding(subject, describe(error) + fix, failed=True)

    yield attempt("Python", checks.check_python)
    yield (versions := attempt("versions", checks.check_versions, project_version()))
    if versions.failed:
        # The other checks would run other code.
        return
    yield attempt("driver", checks.nvidia_driver)
    yield attempt("cache", checks.check_cache)
    yield attempt("CPU", checks.train_a_few_steps, None, fresh=True)
    if node["Resources"].get("GPU"):
        kinds: Any = attempt("GPU", checks.gpus_by_kind, fresh=True)
        if kinds.failed:
            yield kinds
            return
        for kind, gpus in kinds.text.items():
            yield attempt(f"{len(gpus)} × {kind}", checks.train_a_few_steps, gpus[0], fresh=True)
