"""What one trial asks of a cluster, and how many such trials the cluster has room for."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from trainers.errors import BadInput

GPU_MEMORY = "bytes of each GPU"
# A node has this if a GPU of its takes only one process at a time.
EXCLUSIVE_GPUS = "GPUs in exclusive mode"
# A T4's, for a node that has not started, or can't say.
_LEAST_GPU_MEMORY = 15e9
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")

Node = dict[str, float]


def usable_cpus() -> int:
    """Those that Slurm or `taskset` leave to this process."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Resources:
    """`cpus` and `gpus` are for each rank. `gpus=None` takes GPUs if the cluster has any."""

    cpus: int = 1
    gpus: float | None = None
    ranks: int = 1
    gpu_memory: float = 2e9
    """The bytes that a trial is expected to need."""

    def __post_init__(self) -> None:
        if self.gpus is not None and self.gpus > 1:
            raise BadInput(f"A rank uses one GPU at most. For more, give --ranks {self.gpus:.0f} instead.")
        if self.ranks > 1 and self.gpus not in (None, 0, 1):
            raise BadInput("Ranks cannot share a GPU. With --ranks, give --gpus-per-trial 1 or 0.")

    def resolved(self, nodes: list[Node]) -> "Resources":
        """One trial's short kernels can't fill a GPU, so it is shared by as many as have cores and memory."""
        if self.gpus is not None:
            return self
        if not (with_gpus := [node for node in nodes if node.get("GPU")]) or self.ranks > 1:
            return replace(self, gpus=float(bool(with_gpus)))
        if any(node.get(EXCLUSIVE_GPUS) for node in with_gpus):
            return replace(self, gpus=1.0)
        by_cores = max(math.ceil(node.get("CPU", 0) // self.cpus / node["GPU"]) for node in with_gpus)
        by_memory = min(node.get(GPU_MEMORY, _LEAST_GPU_MEMORY) for node in with_gpus) // self.gpu_memory
        return replace(self, gpus=_one_in(min(by_cores, by_memory)))

    @property
    def device(self) -> str:
        """What a trial computes on. Nothing later chooses again, so that no trial falls to the CPU in silence."""
        return "cuda" if self.gpus else "cpu"

    @property
    def bundle(self) -> Node:
        return {"CPU": self.cpus} | ({"GPU": self.gpus} if self.gpus else {})

    def slots(self, nodes: list[Node]) -> int:
        # A share never spans two GPUs.
        each_gpu = int(1 / self.gpus + 1e-9) if self.gpus else 0
        room = [
            min(node.get("CPU", 0) // self.cpus, node.get("GPU", 0) * each_gpu if self.gpus else float("inf"))
            for node in nodes
        ]
        return int(sum(room)) // self.ranks

    def shortfall(self, nodes: list[Node]) -> str:
        cpus, gpus = ([node.get(name, 0) for node in nodes] or [0] for name in ("CPU", "GPU"))
        return (
            f"a trial needs {self.ranks} × ({self.cpus} CPU, {self.gpus or 0:g} GPU), and the cluster has "
            f"{sum(cpus):g} CPU and {sum(gpus):g} GPU on {len(nodes)} node(s), "
            f"at most {max(cpus):g} CPU and {max(gpus):g} GPU on one"
        )

    def refusal(self, nodes: list[Node]) -> BadInput:
        return BadInput(
            f"Cannot run: {self.shortfall(nodes)}. Lower --cpus-per-trial, --gpus-per-trial or --ranks, or add nodes."
        )


def doubled(share: float) -> float:
    return _one_in(int(1 / share + 1e-9) // 2)


def _one_in(trials: float) -> float:
    """Ray counts in ten-thousandths."""
    return 10_000 // max(trials, 1) / 10_000


@dataclass(frozen=True)
class Launch:
    """What `ray up` was told to start."""

    workers: int
    nodes: list[Node] | None
    """The cluster at its largest, or None where the configuration doesn't give the machines' sizes."""


def read_launch() -> Launch | None:
    """`ray up` leaves its configuration in the head's home."""
    path = Path.home() / "ray_bootstrap_config.yaml"
    config = yaml.safe_load(path.read_bytes()) if path.is_file() else None
    if not config or "available_node_types" not in config:
        return None
    types = config["available_node_types"]
    workers = [kind.get("resources", {}) for kind in types.values() for _ in range(kind.get("max_workers", 0))]
    nodes = [types[config["head_node_type"]].get("resources", {}), *workers]
    return Launch(len(workers), nodes if all("CPU" in node for node in nodes) else None)
