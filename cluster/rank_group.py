"""The ranks of one trial, each an actor in a bundle of the trial's placement group.

Without dropout, two ranks reach one rank's weights. In fp32, 99.8 % of them agree to within 1e-6. In bf16 only 63 % do,
as the ranks round differently.
"""

import ipaddress
import os
import re
import socket
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from cluster.resources import THREAD_VARIABLES, Resources
from cluster.versions import check_version

_LOST_PEER, _SECONDS_TO_NOTICE = "Connection (closed|reset)|DistNetworkError|DistBackendError", 60


def prepare_process(resources: Resources, gpu: str) -> None:
    """Before torch first looks at the machine."""
    # Ray leaves all GPUs visible to an actor that asked for none.
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu if resources.gpus else ""
    for name in THREAD_VARIABLES:
        os.environ[name] = str(resources.cpus)


def shared_gpus(ranks: list[tuple[str, str]]) -> list[str]:
    """From each rank's node and GPU to the GPUs that it should see: its own, then those of its node's other ranks.

    Ray Train does the same. NCCL can't copy directly to a GPU that a rank does not see.
    """
    return [",".join(dict.fromkeys([own, *(gpu for other, gpu in ranks if other == node)])) for node, own in ranks]


class Rank:
    def __init__(self, resources: Resources) -> None:
        self.resources, self.ranks, self.address = resources, resources.ranks, ray.util.get_node_ip_address()
        self.store: Any = None

    def node_and_gpu(self) -> tuple[str, str]:
        return ray.get_runtime_context().get_node_id(), os.environ.get("CUDA_VISIBLE_DEVICES", "")

    def host_store(self) -> tuple[str, int] | None:
        """None on a Ray that is on loopback: a file serves there, and torch's TCP store would ask DNS."""
        import torch.distributed as dist

        if ipaddress.ip_address(self.address).is_loopback:
            return None

        # Given only a port, torch would listen on every interface.
        listener = socket.create_server((self.address, 0))
        port = listener.getsockname()[1]
        self.store = dist.TCPStore(
            self.address, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
        )
        return self.address, port

    def prepare(self, version: str, factory: list[Any], gpus: str) -> None:
        check_version(version)
        prepare_process(self.resources, gpus)
        self.workbench = ray.get(factory[0])(self.resources, None)

    def join(self, rank: int, host: tuple[str, int] | None, file: str) -> None:
        import torch.distributed as dist

        from trainers.training.ranks import join_group

        for name, addresses in psutil.net_if_addrs().items():
            if any(entry.address == self.address for entry in addresses):
                os.environ.setdefault("GLOO_SOCKET_IFNAME", name)
                os.environ.setdefault("NCCL_SOCKET_IFNAME", name)
        store = self.store or (dist.TCPStore(*host) if host else dist.FileStore(file, self.ranks))
        join_group(store, rank, self.ranks, self.resources.device)

    def run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return work(self.workbench, *arguments)


class RankActors:
    """The first rank is a process apart from the worker, whose own process group has one member."""

    def __init__(self, resources: Resources, factory: Any, version: str, first_gpu: str) -> None:
        self.resources, self.factory, self.version = resources, factory, version
        self.first_gpu = first_gpu
        self.actors: list[Any] = []

    def run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        try:
            if not self.actors:
                self._start()
            return _all_or_first_error([actor.run.remote(work, *arguments) for actor in self.actors])[0]
        except Exception:
            # The other ranks are stuck in a collective, so the group cannot be used again.
            for actor in self.actors:
                ray.kill(actor)
            self.actors = []
            raise

    def _start(self) -> None:
        group = ray.util.get_current_placement_group()
        for rank in range(self.resources.ranks):
            # The worker holds the first bundle, and lends it to the first rank while it waits.
            options = {
                "num_cpus": self.resources.cpus if rank else 0,
                "num_gpus": self.resources.gpus if rank else 0,
                "scheduling_strategy": PlacementGroupSchedulingStrategy(group, rank),
            }
            self.actors.append(ray.remote(Rank).options(**options).remote(self.resources))
        places = _all_or_first_error([actor.node_and_gpu.remote() for actor in self.actors])
        places[0] = places[0][0], self.first_gpu
        seeing = zip(self.actors, shared_gpus(places), strict=True)
        _all_or_first_error([actor.prepare.remote(self.version, [self.factory], gpus) for actor, gpus in seeing])
        host = ray.get(self.actors[0].host_store.remote())
        # Tune runs a worker in a folder of Ray's own.
        file = str(Path.cwd() / f"ranks-{uuid.uuid4()}")
        _all_or_first_error([actor.join.remote(rank, host, file) for rank, actor in enumerate(self.actors)])


def _all_or_first_error(calls: list[Any]) -> list[Any]:
    pending = calls
    while pending:
        ended, pending = ray.wait(pending)
        try:
            ray.get(ended)
        except ray.exceptions.RayTaskError as error:
            # A rank may miss a dead one before Ray does, and that is no fault of the job.
            if pending and re.search(_LOST_PEER, str(error)):
                for call in ray.wait(pending, num_returns=len(pending), timeout=_SECONDS_TO_NOTICE)[0]:
                    with suppress(ray.exceptions.RayTaskError):
                        ray.get(call)
            raise
    return ray.get(calls)
