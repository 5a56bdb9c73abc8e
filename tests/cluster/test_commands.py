"""The commands of docs/cluster.md, on the machines of testbed.py. The tests share one cluster, in order."""

import json
import os
import shutil

import pytest
import safetensors.torch
import torch

from tests.cluster import testbed
from tests.cluster.testbed import HOME, PYTHON_VERSION, WORKERS, output_of, wait_for
from tests.support import ROOT, TINY, code_blocks, demo_rows, predictions_by_run, stored, work_here, write_csv
from trainers.pretrained.model_files import find_model

pytestmark = pytest.mark.cluster

SUBMIT = "ray submit cluster/cluster.yaml cluster/submit.py --"
# With the test's libraries on its path, pip would find the test's own install first.
LEAVE_ONLY_LIBRARIES = "PYTHONPATH= ~/study-env/bin/pip uninstall --yes open-intent-study"
# Dropout is off, as ranks draw masks of their own.
WITHOUT_DROPOUT = {"encoder.dropout": 0, "encoder.epochs": 3, "encoder.patience": 0}


class Page:
    """The lines of the page's shell blocks."""

    def __init__(self):
        blocks = code_blocks("cluster.md", "sh")
        self.unused = [line for block in blocks for line in block.splitlines()]

    def take(self, start):
        (command,) = [line for line in self.unused if line.startswith(start)]
        self.unused.remove(command)
        return command


@pytest.fixture(scope="module")
def page():
    return Page()


@pytest.fixture(scope="module")
def bed():
    programs = ("/usr/sbin/sshd", "ssh", "rsync", "ip", "tmux", "/usr/sbin/slurmctld", "/usr/sbin/slurmd")
    needs = "needs root, and Debian's openssh-server, rsync, iproute2, tmux, slurmctld and slurmd"
    assert os.geteuid() == 0, needs
    assert all(map(shutil.which, programs)), needs
    with testbed.testbed() as bed:
        checkout = bed.home("laptop") / "checkout"
        for path in ("intents.csv", "inputs/intents.csv"):
            write_csv(checkout / path, demo_rows(8))
        shutil.copytree(find_model(TINY).folder, checkout / "inputs/encoder")
        for stage in (1, 2):
            (checkout / f"inputs/zero{stage}.json").write_text(json.dumps({"zero_optimization": {"stage": stage}}))
        shutil.copytree(checkout / "inputs", bed.home("head") / "inputs")
        shutil.copy(ROOT / "tests/cluster/greedy_parts.py", bed.home("head") / "mine.py")
        with (checkout / "cluster/cluster.yaml").open("a") as file:
            file.write(f"worker_setup_commands: [{LEAVE_ONLY_LIBRARIES}]\n")
        yield bed


def on_one_machine(bed, cache, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(bed.home("laptop") / "checkout")
        patch.setenv("STUDY_CACHE_DIR", str(cache))
        patch.setenv("STUDY_FP32", "1")
        work_here(dataset="intents.csv", model="inputs/encoder", out=cache / "out", **options)
    return cache / "out"


def test_ray_up_installs_the_checkout_on_the_head(bed, page, request):
    # `ray up` fails on this if it reads the environment, as it does every file of a mount.
    (bed.home("laptop") / "checkout/.venv/unreadable").symlink_to("nowhere")
    commands = bed.start("laptop", " && ".join(map(page.take, ("pip install", "ray up", "ray rsync-up"))))
    # They leave a core free for what later tests compare with.
    for name in ("one_rank", "one_machines_grid"):
        request.getfixturevalue(name)
    output_of(commands)
    where = bed.run("head", "python -c 'import study; print(study.__file__)'")
    assert where.startswith(f"{HOME}/study-env/")


def test_the_doctor_fails_while_no_worker_has_joined(bed):
    shown = bed.run("laptop", f"{SUBMIT} doctor --wait 1", fails=True)
    assert "head (10." in shown
    assert "No worker was checked" in shown


def test_a_search_runs_on_workers_that_lack_our_code_and_outlives_a_kill_by_the_memory_monitor(bed, page):
    method = "mine:GreedyLoss+mine:GreedyDetector"
    options = f"--model inputs/encoder --method {method} --allow-import mine --trials 6 --seeds 4"
    (bed.home("worker1") / "greedy-once").touch()
    progress = bed.home("head") / "studies/intents/progress.json"
    search = bed.start("laptop", f"{page.take(f'{SUBMIT} search')} {options}")
    # The workers are switched on only once the search is waiting for them.
    wait_for(lambda: search.poll() is not None or (progress.exists() and "waiting for" in progress.read_text()))
    for name in WORKERS:
        bed.boot(name)
    bed.limit_memory("worker1", gigabytes=3)
    shown = output_of(search)
    assert "Waiting for the first worker" in shown
    assert shown.count("another worker goes on") == 1
    assert "The memory monitor killed the worker" in (progress.parent / "study.log").read_text()
    for name in WORKERS:
        assert "No module named 'trainers'" in bed.run(name, "python -c 'import trainers'", fails=True)
    bed.run("laptop", page.take("ray rsync-down"))
    assert "over 4 seeds" in bed.run("laptop", page.take("study report"))
    trials, runs = (stored(bed.home("laptop") / "checkout/studies/intents", table) for table in ("trials", "runs"))
    assert (len(trials), len(runs)) == (6, 4)
    assert not stored(progress.parent, "failures")
    # The other worker may have finished all jobs while the first replaced its process.
    assert {"worker2"} <= {row["node"] for row in trials + runs} <= WORKERS
    assert not any((bed.home(name) / file).exists() for name in WORKERS for file in ("inputs", "intents.csv"))
    assert (bed.home("worker1") / ".ray/auth_token").exists()

    bed.run("laptop", "ray rsync-down cluster/cluster.yaml studies/intents .")
    assert stored(bed.home("laptop") / "checkout/intents", "runs") == runs


def test_the_doctor_checks_every_node(bed, page):
    shown = bed.run("laptop", page.take(f"{SUBMIT} doctor"))
    assert all(f"{name} (10." in shown for name in ("head", *WORKERS))
    assert shown.count("fp32, ten steps took the loss") == 2
    assert "A study can run here" in shown


def test_a_request_that_can_never_be_met_is_refused(bed):
    command = f"{SUBMIT} run --dataset intents.csv --model inputs/encoder --ranks 3 --out too-large"
    assert "needs 3 × (1 CPU, 0 GPU), and the cluster has 2 CPU" in bed.run("laptop", command, fails=True)


def test_the_dashboard_reaches_the_laptop(bed, page):
    tunnel = bed.start("laptop", page.take("ray dashboard"))
    # It prints nothing until the tunnel is open.
    fetch = """python -c 'import urllib.request as r; print(r.urlopen("http://localhost:8265").read())' 2>/dev/null"""
    assert "Ray Dashboard" in bed.run("laptop", f"for _ in $(seq 120); do {fetch} && break; sleep 0.5; done")
    assert tunnel.poll() is None


def encoders(*caches):
    """The weights of each cached encoder, by its first loss."""
    found = {}
    for marker in (marker for cache in caches for marker in cache.glob("tensors/*.json")):
        if curve := json.loads(marker.read_text())["notes"].get("curve"):
            weights = safetensors.torch.load_file(marker.with_suffix(".safetensors"))
            found[next(value for _, name, value in curve if name == "loss")] = weights
            marker.unlink()
    return [torch.cat([tensor.flatten() for tensor in found[loss].values()]) for loss in sorted(found)]


@pytest.fixture(scope="module")
def one_rank(bed, tmp_path_factory):
    """The weights before training, and those that ADB and CLAB reach on one rank."""
    before, after = tmp_path_factory.mktemp("before"), tmp_path_factory.mktemp("after")
    on_one_machine(bed, before, method="adb", seeds=1, set=WITHOUT_DROPOUT | {"encoder.learning_rate": 1e-12})
    on_one_machine(bed, after, method="adb,clab", seeds=1, set=WITHOUT_DROPOUT)
    return *encoders(before), encoders(after)


def on_two_ranks(stage):
    settings = " ".join(f"--set {key}={value}" for key, value in WITHOUT_DROPOUT.items())
    return f"--model encoder --method adb,clab --seeds 1 {settings} --ranks 2 --deepspeed zero{stage}.json"


def assert_same_weights(one_rank, folder, caches):
    assert [run["ranks"] for run in stored(folder, "runs")] == [2, 2]
    start, trained = one_rank
    assert len(trained) == 2
    for one, two in zip(trained, encoders(*caches), strict=True):
        print(f"Apart by {(one - two).abs().max():.1e}, after moving by {(one - start).abs().max():.1e}")
        # Attention's key bias has a gradient of exactly 0, and Adam magnifies the rounding there.
        assert ((one - two).abs() < 1e-6).float().mean() > 0.998
        assert (one - two).abs().max() < 1e-4 < 1e-3 < (one - start).abs().max()


def test_two_ranks_of_a_ray_job_reach_the_weights_of_one_with_zero_1(bed, page, one_rank):
    caches = [bed.home(name) / ".cache/study" for name in WORKERS]
    encoders(*caches)
    bed.run("head", f"{page.take('ray job submit')} {on_two_ranks(stage=1)}")
    assert_same_weights(one_rank, bed.home("head") / "studies/job", caches)


@pytest.fixture(scope="module")
def one_machines_grid(bed, tmp_path_factory):
    return on_one_machine(bed, tmp_path_factory.mktemp("grid"), method="clab,adb,msp", seeds=8)


@pytest.mark.faults
def test_a_grid_in_tmux_outlives_a_worker_and_equals_one_machines(bed, page, one_machines_grid):
    grid = bed.home("head") / "studies/grid"
    bed.run("laptop", f"{page.take('ray submit --tmux')} --model inputs/encoder --method clab,adb,msp --seeds 8")
    wait_for(lambda: {run["node"] for run in stored(grid, "runs")} == WORKERS)
    bed.power_off("worker2")
    before = stored(grid, "runs")
    assert "grid: running" in bed.run("laptop", page.take("ray exec cluster/cluster.yaml 'study status"))
    wait_for(lambda: len(stored(grid, "runs")) + len(stored(grid, "failures")) >= 24)

    runs = stored(grid, "runs")
    assert len(before) < len(runs) == len({(run["method"], run["seed"]) for run in runs}) == 24
    assert all(run in runs for run in before)
    assert "ActorDiedError" in (log := (grid / "study.log").read_text()) or "ActorUnavailableError" in log
    assert predictions_by_run(grid) == predictions_by_run(one_machines_grid)


def runs_ray(bed, name):
    return "raylet" in bed.run(name, "cat /proc/[0-9]*/comm || true").split()


@pytest.mark.faults
def test_ray_down_stops_the_head_and_ray_stop_a_worker(bed, page):
    assert runs_ray(bed, "head")
    assert runs_ray(bed, "worker1")
    down = bed.start("laptop", page.take("ray down"))
    bed.run("worker1", "ray stop")
    output_of(down)
    assert not runs_ray(bed, "head")
    assert not runs_ray(bed, "worker1")


@pytest.mark.faults
def test_two_ranks_of_a_slurm_job_reach_the_weights_of_one_with_zero_2(bed, page, one_rank):
    # A restart ends the machine's memory limit, whose files hide the cgroups from Slurm.
    bed.power_off("worker1")
    bed.boot("worker1")
    setup = bed.start(
        "worker1", f"cd study-source && {page.take('bash cluster/setup.sh')}".replace("3.11", PYTHON_VERSION)
    )
    bed.boot("worker2")
    bed.start_slurm()
    output_of(setup)
    source = bed.home("worker1") / "study-source"
    shutil.copytree(bed.home("laptop") / "checkout/inputs", source, dirs_exist_ok=True)
    assert (bed.home("worker1") / ".bashrc").read_text().count("study-env") == 1
    # The job must bring a token of its own.
    for name in WORKERS:
        (bed.home(name) / ".ray/auth_token").unlink()

    submit = f"{page.take('sbatch')} {on_two_ranks(stage=2)}"
    bed.run("worker1", f"cd study-source && {submit}")
    wait_for(lambda: not bed.run("worker1", "squeue --noheader"))
    assert "JobState=COMPLETED" in bed.run("worker1", "scontrol show job"), (source / "slurm-1.out").read_text()
    caches = [bed.root / name / "tmp/study-cache-0" for name in WORKERS]
    assert_same_weights(one_rank, source / "studies/intents", caches)
    assert not any(runs_ray(bed, name) for name in WORKERS)


@pytest.mark.faults
def test_every_command_of_the_page_was_run_but_that_for_kubernetes(page):
    assert page.unused == ["kubectl apply -f cluster/kuberay.yaml"]
