"""The real `ray up` and `ray submit`, on the machines of testbed.py. The tests share one cluster, in order."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import safetensors.torch
import torch

from tests import testbed
from tests.support import ROOT, TINY, demo_rows, predictions_by_run, stored, wait_until, work_here, write_csv
from tests.testbed import HOME
from trainers.encoders.model_files import find_model

pytestmark = pytest.mark.cluster

CLUSTER = f"{HOME}/cluster.yaml"
INPUTS = ["--dataset", "inputs/bot.csv", "--model", "inputs/encoder"]
WORKERS = {"worker1", "worker2"}


@pytest.fixture(scope="module")
def bed():
    missing = [name for name in ("/usr/sbin/sshd", "ssh", "rsync", "ip", "tmux") if not shutil.which(name)]
    assert os.geteuid() == 0 and not missing, "needs root, and Debian's openssh-server, rsync, iproute2 and tmux"
    with testbed.testbed() as bed:
        inputs = write_csv(bed.home("laptop") / "inputs/bot.csv", demo_rows(8)).parent
        shutil.copytree(find_model(TINY).folder, inputs / "encoder")
        shutil.copy(ROOT / "tests/own_parts.py", bed.home("laptop") / "mine.py")
        for stage in (1, 2):
            (inputs / f"zero{stage}.json").write_text(json.dumps({"zero_optimization": {"stage": stage}}))
        bed.laptop("ray", "up", "--yes", CLUSTER)
        for name in ("inputs", "mine.py"):
            bed.laptop("ray", "rsync-up", CLUSTER, f"{HOME}/{name}", "~/")
        yield bed


def submit(bed, *arguments, options=(), check=True):
    return bed.laptop("ray", "submit", *options, CLUSTER, "cluster/submit.py", "--", *arguments, check=check)


def on_one_machine(bed, monkeypatch, cache, **options):
    monkeypatch.chdir(bed.home("laptop"))
    monkeypatch.setenv("STUDY_CACHE_DIR", str(cache))
    monkeypatch.setenv("STUDY_FP32", "1")
    work_here(dataset="inputs/bot.csv", model="inputs/encoder", **options)


def test_a_search_on_the_laptops_data_runs_on_both_workers(bed):
    own = ["--method", "mine:Smoothed+adbes", "--allow-import", "mine"]
    progress = bed.home("head") / "studies/bot/progress.json"
    with ThreadPoolExecutor(1) as pool:
        search = pool.submit(submit, bed, "search", *INPUTS, *own, "--trials", 10, "--seeds", 6)
        # The workers are switched on only once the search is waiting for them.
        wait_until(lambda: search.done() or (progress.exists() and "waiting for" in progress.read_text()))
        for name in WORKERS:
            bed.boot(name)
    assert "Waiting for the first worker" in search.result().stdout
    bed.laptop("ray", "rsync-down", CLUSTER, "studies/bot", HOME)
    assert "over 6 seeds" in bed.laptop("study", "report", f"{HOME}/bot").stdout
    trials, runs = (stored(bed.home("laptop") / "bot", table) for table in ("trials", "runs"))
    assert (len(trials), len(runs)) == (10, 6)
    assert {row["node"] for row in trials + runs} == WORKERS
    assert not any(list(bed.home(name).glob("inputs")) for name in WORKERS)
    assert (bed.home("worker1") / ".ray/auth_token").exists()


def test_a_request_that_can_never_be_met_is_refused(bed):
    ended = submit(bed, "run", *INPUTS, "--ranks", 3, "--out", "too-large", check=False)
    assert ended.returncode and "needs 3 × (1 CPU, 0 GPU), and the cluster has 2 CPU" in ended.stdout


def encoders(*caches):
    """The weights of each cached encoder, by its first loss."""
    found = {}
    for marker in (marker for cache in caches for marker in cache.glob("tensors/*.json")):
        if curve := json.loads(marker.read_text())["notes"].get("curve"):
            weights = safetensors.torch.load_file(marker.with_suffix(".safetensors"))
            found[next(value for _, name, value in curve if name == "loss")] = weights
            marker.unlink()
    return [torch.cat([tensor.flatten() for tensor in found[loss].values()]) for loss in sorted(found)]


@pytest.mark.parametrize("stage", [1, 2])
def test_two_ranks_on_two_nodes_reach_the_weights_of_one(bed, stage, tmp_path, monkeypatch):
    # Dropout is off, as ranks draw masks of their own.
    changes = {"encoder.dropout": 0, "encoder.epochs": 3, "encoder.patience": 0}
    on_one_machine(bed, monkeypatch, tmp_path / "one", method="adb,clab", seeds=1, set=changes, out=tmp_path / "a")
    untrained = changes | {"encoder.learning_rate": 1e-12}
    on_one_machine(bed, monkeypatch, tmp_path / "none", method="adb", seeds=1, set=untrained, out=tmp_path / "b")
    caches = [bed.home(name) / ".cache/study" for name in WORKERS]
    encoders(*caches)

    settings = [word for key, value in changes.items() for word in ("--set", f"{key}={value}")]
    ranks = ["--ranks", 2, "--deepspeed", f"inputs/zero{stage}.json", "--out", f"zero{stage}"]
    submit(bed, "run", *INPUTS, "--method", "adb,clab", "--seeds", 1, *settings, *ranks)
    assert [run["ranks"] for run in stored(bed.home("head") / f"zero{stage}", "runs")] == [2, 2]
    (start,), pairs = encoders(tmp_path / "none"), list(zip(encoders(tmp_path / "one"), encoders(*caches), strict=True))
    assert len(pairs) == 2
    for one, two in pairs:
        print(f"ZeRO {stage}: apart by {(one - two).abs().max():.1e}, after moving by {(one - start).abs().max():.1e}")
        # Attention's key bias has a gradient of exactly 0, and Adam magnifies the rounding there.
        assert ((one - two).abs() < 1e-6).float().mean() > 0.998
        assert (one - two).abs().max() < 1e-4 < 1e-3 < (one - start).abs().max()


def test_a_grid_in_tmux_outlives_a_worker_and_equals_one_machines(bed, tmp_path, monkeypatch):
    grid = bed.home("head") / "grid"
    submit(bed, "run", *INPUTS, "--method", "clab,adb,msp", "--seeds", 8, "--out", "grid", options=["--tmux"])
    wait_until(lambda: {run["node"] for run in stored(grid, "runs")} == WORKERS)
    bed.power_off("worker2")
    before = stored(grid, "runs")
    assert "grid: running" in bed.laptop("ray", "exec", CLUSTER, "study status grid").stdout
    wait_until(lambda: len(stored(grid, "runs")) + len(stored(grid, "failures")) >= 24)

    runs = stored(grid, "runs")
    assert len(before) < len(runs) == len({(run["method"], run["seed"]) for run in runs}) == 24
    assert all(run in runs for run in before)
    assert "ActorDiedError" in (log := (grid / "study.log").read_text()) or "ActorUnavailableError" in log
    on_one_machine(bed, monkeypatch, tmp_path / "cache", method="clab,adb,msp", seeds=8, out=tmp_path / "out")
    assert predictions_by_run(grid) == predictions_by_run(tmp_path / "out")
