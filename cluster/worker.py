"""The actor that Tune reuses for job after job."""

import os
import pickle
import socket
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import ray
from ray import tune

from cluster.jobs import Opaque, describe
from cluster.memory_kills import death_by_monitor
from cluster.node_checks import has_exclusive_gpus
from cluster.node_losses import nodes_of_this_trial
from cluster.rank_group import RankActors, prepare_process
from cluster.resources import Resources
from cluster.versions import check_version, needing_libraries
from trainers.common.gpu_faults import is_gpu_busy, is_out_of_gpu_memory
from trainers.errors import BadInput, MachineFault, WorkFailed


class FailedOnGpu(Exception):
    """Raised, not returned, so that Tune replaces the actor: after a CUDA error, all later calls in it fail."""


class NeedsMoreOfTheGpu(Exception):
    """The job had only a share of it, and its memory has run out, or it takes only one process."""


class Worker(tune.Trainable):
    """A job's first step gives its `node`. Others give an `outcome`, the job's `failure`, or a `stop` to all work."""

    def setup(self, config: dict[str, Any], version: str, resources: Resources, factory: list[Any]) -> None:
        # The factory comes as a reference, so that nothing is unpickled before the versions are compared.
        self.driver_version, self.resources, (self.factory,) = version, resources, factory
        self.workbench: Any = None
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.job, self.gpus = new_config["job"].value, new_config["gpus"]
        self.outcomes: Iterator[Any] | None = None
        self.has_begun = False
        if self.gpus and (torch := sys.modules.get("torch")):
            # Or the memory of its largest job would stay with this process, and other trials share the GPU.
            torch.cuda.empty_cache()
        return True

    def step(self) -> dict[str, Any]:
        if not self.has_begun:
            self.has_begun = True
            return {"node": socket.gethostname(), "node_ids": Opaque(nodes_of_this_trial())}
        try:
            check_version(self.driver_version)
        except BadInput as error:
            return {"stop": Opaque(error)}
        try:
            with needing_libraries():
                if self.workbench is None:
                    self.workbench = self._make_workbench()
                if self.outcomes is None:
                    self.outcomes = pickle.loads(self.job).steps(self.workbench)
            return {"outcome": Opaque(next(self.outcomes))}
        except ray.exceptions.RayActorError:
            # A rank has died. The job starts again on new actors.
            raise
        except ray.exceptions.OutOfMemoryError as error:
            # The memory monitor has killed a rank.
            raise death_by_monitor() from error
        except Exception as error:
            traceback.print_exc()
            reason = f"{describe(error)} (on {socket.gethostname()})"
            if 0 < self.gpus < 1 and (is_out_of_gpu_memory(error) or is_gpu_busy(error)):
                raise NeedsMoreOfTheGpu(reason) from None
            if isinstance(error, MachineFault):
                # Recorded as a failure, it would use up one trial after another.
                return {"stop": Opaque(WorkFailed(reason))}
            if self.resources.gpus:
                raise FailedOnGpu(reason) from None
            return {"failure": reason}

    def _make_workbench(self) -> Any:
        resources = self.resources
        gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "")
        rank_group = None
        if resources.ranks > 1:
            rank_group = RankActors(resources, self.factory, self.driver_version, gpu)
            if resources.gpus and has_exclusive_gpus():
                # The first rank is another process on this GPU, which takes only one.
                resources = replace(resources, gpus=0)
        prepare_process(resources, gpu)
        return ray.get(self.factory)(resources, rank_group)
