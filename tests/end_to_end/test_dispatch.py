"""The dispatcher, on a real Ray that is told it has GPUs."""

import importlib
import os
import signal
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
import ray

from cluster.capacity import Capacity
from cluster.connection import connected
from cluster.dispatch import dispatch
from cluster.resources import Resources
from trainers.common.files import write_atomically
from trainers.errors import MachineFault, WorkFailed

# Each worker imports this file, and `tests.support` would bring torch with it.
ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Meeting:
    """Ends only when so many jobs are running at once."""

    room: Path
    size: int

    def steps(self, workbench):
        (self.room / str(os.getpid())).touch()
        deadline = time.monotonic() + 120
        while len(list(self.room.iterdir())) < self.size and time.monotonic() < deadline:
            time.sleep(0.05)
        yield os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]


def no_pipeline(resources, ranks):
    return None


def needing_a_missing_library(resources, ranks):
    return importlib.import_module("absent_library")


@dataclass(frozen=True)
class Reporting:
    """Gives its process, or fails with that as the reason."""

    fails: bool = False

    def steps(self, workbench):
        if self.fails:
            raise RuntimeError(f"CUDA error in {os.getpid()}")
        yield os.getpid(), os.nice(0)


class Unwritable:
    def steps(self, workbench):
        yield write_atomically(Path("/sys/entry"), "")


class Queue:
    def __init__(self, jobs):
        self.jobs, self.outcomes = jobs, []

    def next_job(self):
        return self.jobs.pop() if self.jobs else None

    def resumed(self, job):
        return job

    def on_start(self, job, node):
        assert node == os.uname().nodename

    def on_step(self, job, outcome):
        self.outcomes.append(outcome)
        return False

    def on_failure(self, job, reason):
        pytest.fail(reason)

    def on_tick(self, slots, waiting_for):
        pass


@dataclass(frozen=True)
class Mortal:
    """Its worker dies in the first `deaths` tries."""

    tries: Path
    deaths: int

    def steps(self, workbench):
        with self.tries.open("a") as file:
            file.write("x")
        if len(self.tries.read_text()) <= self.deaths:
            os.kill(os.getpid(), signal.SIGKILL)
        yield os.getpid()


class KillsBetweenJobs(Queue):
    def on_step(self, job, outcome):
        os.kill(outcome, signal.SIGKILL)
        return super().on_step(job, outcome)


@pytest.mark.slow
def test_trials_are_packed_on_gpus_as_asked(tmp_path, monkeypatch, refused):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with connected(None, cpus=5, gpus=2) as scratch:

        def actors_by_gpu(resources, at_once):
            (room := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
            queue = Queue([Meeting(room, at_once)] * 2 * at_once)
            dispatch(queue, no_pipeline, Capacity(resources, private=True, patience=0), scratch)
            assert len(queue.outcomes) == 2 * at_once
            return Counter(gpu for _, gpu in set(queue.outcomes))

        assert actors_by_gpu(Resources(gpus=0.5), 4) == {"0": 2, "1": 2}
        assert actors_by_gpu(Resources(gpus=1), 2) == {"0": 1, "1": 1}
        assert actors_by_gpu(Resources(cpus=5, gpus=0), 1) == {"": 1}
        assert "needs 3 × (1 CPU, 1 GPU), and the cluster has 5 CPU and 2 GPU" in refused(
            actors_by_gpu, Resources(ranks=3), 1
        )
        queue, reasons = Queue([Reporting(), Reporting(fails=True), Reporting()]), []
        queue.on_failure = lambda job, reason: reasons.append(reason)
        dispatch(queue, no_pipeline, Capacity(Resources(cpus=5, gpus=1), private=True, patience=0), scratch)
        (first, niceness), (last, _) = queue.outcomes
        assert len(reasons) == 1
        assert f"CUDA error in {first} " in reasons[0]
        assert last != first
        assert niceness == os.nice(0)
        with pytest.raises(WorkFailed, match=r"Cannot write /sys/entry.*\(on "):
            dispatch(Queue([Unwritable()]), no_pipeline, Capacity(Resources(gpus=0), private=True, patience=0), scratch)
        monkeypatch.setattr("cluster.dispatch.project_version", lambda: "0.0.1+other")
        message = refused(actors_by_gpu, Resources(gpus=0), 1)
        assert os.uname().nodename in message
        assert "the driver has 0.0.1+other" in message


@dataclass(frozen=True)
class Hungry:
    """Runs out of memory below this share of a GPU."""

    needs: float

    def steps(self, workbench):
        (share,) = (bundle["GPU"] for bundle in ray.util.get_current_placement_group().bundle_specs)
        if share < self.needs:
            raise RuntimeError("CUDA error: out of memory")
        yield self.needs, share


class Waves(Queue):
    """Hands out a wave of jobs only once the wave before has ended, as a search does with its confirmation."""

    def __init__(self, waves):
        super().__init__([])
        self.waves, self.handed_out = waves, 0

    def next_job(self):
        if not self.jobs and self.waves and len(self.outcomes) == self.handed_out:
            self.jobs = self.waves.pop(0)
            self.handed_out += len(self.jobs)
        return super().next_job()


@pytest.mark.slow
def test_workers_outlast_a_wait_and_a_gpu_is_shared_by_its_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    (tool := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 6000")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    rooms = [tmp_path / name for name in "ab"]
    for room in rooms:
        room.mkdir()
    with connected(None, cpus=4, gpus=1) as scratch:
        waves = Waves([[Meeting(rooms[0], 3)] * 3, [Reporting()], [Meeting(rooms[1], 3)] * 3, [Hungry(0), Hungry(0.9)]])
        dispatch(waves, no_pipeline, Capacity(Resources(gpu_memory=2e9), private=True, patience=0), scratch)
        assert len({pid for pid, _ in waves.outcomes[:7]}) == 3
        assert sorted(waves.outcomes[7:]) == [(0, 0.3333), (0.9, 1)]

        queue, reasons = Queue([Hungry(2)]), []
        queue.on_failure = lambda job, reason: reasons.append(reason)
        dispatch(queue, no_pipeline, Capacity(Resources(gpus=1), private=True, patience=0), scratch)
        assert len(reasons) == 1
        assert "out of memory" in reasons[0]


def device_and_ranks(resources, ranks):
    return resources.device, ranks


class OnRanks:
    """Gives the device and the visible GPUs of its worker, and then of its first rank."""

    def steps(self, workbench):
        # The ranks are not started, as their process group would need NCCL.
        device, ranks = workbench
        yield (device, os.environ["CUDA_VISIBLE_DEVICES"]), (ranks.resources.device, ranks.first_gpu)


class Unwelcome:
    """Meets a GPU in exclusive mode that nobody had known of, as on a node that came up late."""

    def steps(self, workbench):
        (share,) = (bundle["GPU"] for bundle in ray.util.get_current_placement_group().bundle_specs)
        if share < 1:
            raise MachineFault("cannot use the GPU") from RuntimeError("device(s) is/are busy or unavailable")
        yield share


@pytest.mark.slow
def test_a_gpu_in_exclusive_mode_gets_one_process(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    script = "#!/bin/sh\ncase $1 in *compute_mode) echo Default; echo Exclusive_Process ;; *) echo 80000 ;; esac"
    (tool := tmp_path / "nvidia-smi").write_text(script)
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with connected(None, cpus=4, gpus=2) as scratch:

        def outcome(job, resources):
            dispatch(queue := Queue([job]), device_and_ranks, Capacity(resources, private=True, patience=0), scratch)
            return queue.outcomes[0]

        assert outcome(Hungry(0), Resources()) == (0, 1)
        assert outcome(Unwelcome(), Resources(gpus=0.5)) == 1
        worker, first_rank = outcome(OnRanks(), Resources(ranks=2))
        assert worker == ("cpu", "")
        assert first_rank in {("cuda", "0"), ("cuda", "1")}


@pytest.mark.slow
class TestWithOneCpu:
    @pytest.fixture(scope="class")
    @classmethod
    def scratch(cls):
        """Start a Ray that ends with the class, as a process can have only one at a time."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(ROOT))
            with connected(None, cpus=1) as scratch:
                yield scratch

    def test_a_job_starts_again_twice_wherever_its_worker_dies(self, scratch, tmp_path):
        between = KillsBetweenJobs([Mortal(tmp_path / name, 0) for name in "ab"])
        dispatch(between, no_pipeline, Capacity(Resources(gpus=0), private=True, patience=0), scratch)
        assert len(set(between.outcomes)) == 2

        within, failures = Queue([Mortal(tmp_path / "c", 2), doomed := Mortal(tmp_path / "d", 3)]), []
        within.on_failure = lambda job, reason: failures.append((job, "died 3 times" in reason))
        dispatch(within, no_pipeline, Capacity(Resources(gpus=0), private=True, patience=0), scratch)
        assert len(within.outcomes) == 1
        assert failures == [(doomed, True)]
        assert [len((tmp_path / name).read_text()) for name in "abcd"] == [1, 1, 3, 3]

    def test_on_a_joined_cluster_a_job_that_waits_for_a_node_gets_the_next_free_worker(self, scratch, monkeypatch):
        # An idle worker would never give way by itself.
        monkeypatch.setattr("cluster.active_jobs._SECONDS_IDLE", 1e9)
        waves = Waves([[Reporting()] * 4, [Reporting()] * 2])
        dispatch(waves, no_pipeline, Capacity(Resources(gpus=0), private=False, patience=0), scratch)
        assert len(waves.outcomes) == 6
        assert len(set(waves.outcomes)) == 1


@pytest.mark.slow
def test_a_library_that_the_node_lacks_stops_all_work_and_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    # Work that is stopped keeps its CPU until Ray ends.
    with connected(None, cpus=2) as scratch:
        capacity = Capacity(Resources(gpus=0), private=True, patience=0)
        with pytest.raises(WorkFailed, match=r"The library absent_library is missing.*\(on "):
            dispatch(Queue([Reporting()]), needing_a_missing_library, capacity, scratch)

        # A worker needs this module before it can start, and only the driver finds it.
        source = "from cluster.resources import Resources\nclass Own(Resources): ..."
        (tmp_path / "drivers_own.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        capacity = Capacity(importlib.import_module("drivers_own").Own(gpus=0), private=True, patience=0)
        with pytest.raises(WorkFailed, match=r"A worker could not start.*drivers_own"):
            dispatch(Queue([Reporting()]), no_pipeline, capacity, scratch)


def test_a_ray_that_is_too_slow_to_start_is_tried_again_and_then_named(monkeypatch, caplog):
    monkeypatch.setenv("RAY_gcs_server_port_wait_time_s", "0")
    # So that it cannot be quick by luck.
    monkeypatch.setenv("RAY_gcs_storage", "none")
    with pytest.raises(MachineFault, match=r"did not start in 3 tries \(.*Stop other work"), connected(None):
        pass
    assert caplog.text.count("Trying again") == 2
