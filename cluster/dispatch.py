"""Running all of a command's jobs in one Tune experiment, so that actors go from trials on to seeds.

Tune keeps no state that we need: what is done is in the study folder, so nothing is ever restored.
"""

import pickle
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler, TrialScheduler
from ray.tune.search import Searcher

from cluster.capacity import Capacity
from cluster.connection import environment
from cluster.jobs import Job, JobSource, MakeWorkbench, Opaque, describe
from cluster.versions import project_version
from cluster.worker import FailedOnGpu, Worker
from trainers.errors import WorkFailed

# A job whose worker dies is started again this many times. One that raises is not.
RESTARTS = 2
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
    active = _ActiveJobs(source, capacity, most_at_once)
    if capacity.slots:
        # A time limit chooses the first jobs by it.
        source.on_tick(active.slots, None)
    with environment(_TUNE_SETTINGS):
        try:
            tune.Tuner(
                tune.with_resources(worker, tune.PlacementGroupFactory([resources.bundle] * resources.ranks)),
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
            # Among these is a kill by Ray's memory monitor, which Tune doesn't take for a worker's death.
            raise WorkFailed(f"Ray Tune stopped: {describe(error)} The same command goes on.") from error


class _Abort(BaseException):
    """Not an `Exception`: Tune would wrap that, and wait for every running step before giving up."""


@contextmanager
def _aborting_on_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _Abort(error) from error


class _Attempt(NamedTuple):
    job: Job
    restarts: int = 0


class _ActiveJobs:
    """The jobs that are out, by Tune's trial id, and those that wait to start again.

    A restart is a new trial: Tune's own `max_failures` gives up at once if a worker dies between two jobs.
    """

    def __init__(self, source: JobSource, capacity: Capacity, most_at_once: int | None) -> None:
        self.source, self.capacity, self.most_at_once = source, capacity, most_at_once
        self.out: dict[str, _Attempt] = {}
        self.again: deque[_Attempt] = deque()

    @property
    def slots(self) -> int:
        return min(self.capacity.slots, self.most_at_once or self.capacity.slots)

    def next_attempt(self) -> _Attempt | None:
        if self.again:
            return self.again.popleft()
        job = self.source.next_job()
        return None if job is None else _Attempt(job)

    def __reduce__(self) -> tuple[Any, ...]:
        # Tune pickles its searcher and callbacks for a restore that we never make.
        return dict, ()


class _Searcher(Searcher):
    def __init__(self, active: _ActiveJobs) -> None:
        super().__init__(metric="training_iteration", mode="max")
        self.active = active

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        active = self.active
        if len(active.out) >= min(active.capacity.wanted, active.most_at_once or active.capacity.wanted):
            return None
        with _aborting_on_error():
            attempt = active.next_attempt()
        if attempt is None:
            return None if active.out else Searcher.FINISHED
        active.out[trial_id] = attempt
        return {"job": Opaque(pickle.dumps(attempt.job))}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass

    def get_state(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Scheduler(FIFOScheduler):
    def __init__(self, active: _ActiveJobs) -> None:
        super().__init__()
        self.active = active

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        job = self.active.out[trial.trial_id].job
        with _aborting_on_error():
            if "stop" in result:
                raise result["stop"].take()
            if "failure" in result:
                self.active.source.on_failure(job, result["failure"])
            elif self.active.source.on_step(job, result["outcome"].take()):
                return TrialScheduler.CONTINUE
        del self.active.out[trial.trial_id]
        return TrialScheduler.STOP


class _Callback(tune.Callback):
    def __init__(self, active: _ActiveJobs) -> None:
        self.active, self.last_running = active, time.monotonic()

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        capacity, now = self.active.capacity, time.monotonic()
        if any(trial.status == trial.RUNNING for trial in reversed(trials)):
            self.last_running = now
        with _aborting_on_error():
            capacity.refresh()
            waiting_for = None
            if not capacity.slots:
                waiting_for = f"nodes: {capacity.resources.shortfall(capacity.nodes)}"
            elif not capacity.private and now - self.last_running > _SECONDS_TO_START_AN_ACTOR:
                waiting_for = "other work to free the cluster's CPUs or GPUs"
            self.active.source.on_tick(self.active.slots, waiting_for)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        job, restarts = self.active.out.pop(trial.trial_id)
        # `get_pickled_error` looks in Tune's storage, which gets the file only later.
        raised = pickle.loads(Path(trial.pickled_error_file).read_bytes()) if trial.pickled_error_file else None
        if isinstance(error := getattr(raised, "cause", None), FailedOnGpu):
            with _aborting_on_error():
                self.active.source.on_failure(job, str(error))
            return
        if restarts < RESTARTS:
            self.active.again.append(_Attempt(job, restarts + 1))
            return
        with _aborting_on_error():
            last_line = Path(trial.error_file).read_text().strip().splitlines()[-1]
            self.active.source.on_failure(
                job,
                f"Its worker was killed or died {RESTARTS + 1} times, most often for want of memory. "
                f"Ray says: {last_line[:200]}",
            )
