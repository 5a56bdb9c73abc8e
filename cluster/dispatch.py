"""Running all of a command's jobs in one Tune experiment, so that actors go from trials on to seeds.

Tune keeps no state that we need: what is done is in the study folder, so nothing is ever restored.
"""

import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler, TrialScheduler
from ray.tune.search import Searcher

from cluster.active_jobs import ActiveJobs
from cluster.capacity import Capacity
from cluster.connection import environment
from cluster.jobs import JobSource, MakeWorkbench, Opaque, describe
from cluster.memory_kills import surviving_memory_kills
from cluster.resources import doubled
from cluster.versions import project_version
from cluster.worker import FailedOnGpu, NeedsMoreOfTheGpu, Worker
from trainers.errors import WorkFailed

_SECONDS_TO_START_AN_ACTOR = 30

_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_MAX_PENDING_TRIALS_PG": "10000",
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1000000000",
}


def dispatch(
    source: JobSource,
    make_workbench: MakeWorkbench,
    capacity: Capacity,
    scratch: Path,
    most_at_once: int | None = None,
) -> None:
    while capacity.undecided():
        source.on_tick(0, "the first worker, to see whether it has a GPU")
        time.sleep(0.5)
    capacity.refresh()
    resources = capacity.resources
    worker = tune.with_parameters(
        Worker, version=project_version(), resources=resources, factory=[ray.put(make_workbench)]
    )
    active = ActiveJobs(source, capacity, most_at_once)

    def bundles(config: dict[str, Any]) -> tune.PlacementGroupFactory:
        own = replace(resources, gpus=config.get("gpus", resources.gpus))
        return tune.PlacementGroupFactory([own.bundle] * own.ranks)

    if capacity.slots:
        # A time limit chooses the first jobs by it.
        source.on_tick(active.slots, None)
    with environment(_TUNE_SETTINGS), surviving_memory_kills():
        try:
            tune.Tuner(
                tune.with_resources(worker, bundles),
                tune_config=tune.TuneConfig(
                    search_alg=_Searcher(active),
                    scheduler=_Scheduler(active),
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda trial: trial.trial_id,
                ),
                run_config=tune.RunConfig(
                    name="jobs",
                    storage_path=str(scratch / "tune"),
                    verbose=0,
                    callbacks=[_Callback(active)],
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                ),
            ).fit()
        except _Abort as leave:
            raise leave.args[0] from None
        except (RuntimeError, tune.TuneError) as error:
            raise WorkFailed(f"Ray Tune stopped: {describe(error)} The same command goes on.") from error


class _Abort(BaseException):
    """Not an `Exception`: Tune would wrap that, and wait for every running step before giving up."""


@contextmanager
def _aborting_on_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _Abort(error) from error


class _Searcher(Searcher):
    def __init__(self, active: ActiveJobs) -> None:
        super().__init__(metric="training_iteration", mode="max")
        self.active = active

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        active = self.active
        with _aborting_on_error():
            active.settle_deaths()
            attempt = active.start(trial_id)
        if attempt:
            return {"job": Opaque(pickle.dumps(attempt.job)), "gpus": attempt.gpus}
        if active.has_jobs or not active.capacity.wanted:
            return None
        active.release_idle(all_of_them=True)
        return Searcher.FINISHED

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass

    def get_state(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Scheduler(FIFOScheduler):
    def __init__(self, active: ActiveJobs) -> None:
        super().__init__()
        self.active = active

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        """Left alone, Tune would give a released worker to an older trial, and stop the one that starts for that."""
        heir, self.active.heir = self.active.heir, None
        named = (trial for trial in tune_controller.get_live_trials() if trial.trial_id == heir)
        return next(named, None) or super().choose_trial_to_run(tune_controller)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        job = self.active.out[trial.trial_id].job
        with _aborting_on_error():
            if "node" in result:
                self.active.on_start(trial.trial_id, result["node_ids"].value)
                self.active.source.on_start(job, result["node"])
                return TrialScheduler.CONTINUE
            if "stop" in result:
                raise result["stop"].take()
            if "failure" in result:
                self.active.source.on_failure(job, result["failure"])
            elif self.active.source.on_step(job, result["outcome"].take()):
                return TrialScheduler.CONTINUE
        # The trial stays, doing nothing, until there is another job for its worker.
        self.active.on_end(trial.trial_id, partial(tune_controller.stop_trial, trial))
        return TrialScheduler.NOOP


class _Callback(tune.Callback):
    def __init__(self, active: ActiveJobs) -> None:
        self.active, self.last_running = active, time.monotonic()

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        capacity, now = self.active.capacity, time.monotonic()
        if any(trial.status == trial.RUNNING and trial.trial_id in self.active.out for trial in reversed(trials)):
            self.last_running = now
        with _aborting_on_error():
            capacity.refresh()
            self.active.release_idle()
            waiting_for = None
            if not capacity.slots:
                waiting_for = f"nodes: {capacity.resources.shortfall(capacity.nodes)}"
            elif not capacity.private and now - self.last_running > _SECONDS_TO_START_AN_ACTOR:
                waiting_for = "other work to free the cluster's CPUs or GPUs"
            self.active.source.on_tick(self.active.slots, waiting_for)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        if not (attempt := self.active.take_back(trial.trial_id)):
            return
        # `get_pickled_error` looks in Tune's storage, which gets the file only later.
        raised = pickle.loads(Path(trial.pickled_error_file).read_bytes()) if trial.pickled_error_file else None
        with _aborting_on_error():
            if isinstance(error := getattr(raised, "cause", None), NeedsMoreOfTheGpu):
                self.active.start_again(attempt._replace(gpus=doubled(attempt.gpus), is_enlarged=True))
            elif isinstance(error, FailedOnGpu):
                self.active.source.on_failure(attempt.job, str(error))
            else:
                self.active.on_death(attempt, Path(trial.error_file).read_text().strip().splitlines()[-1])
