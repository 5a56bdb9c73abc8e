"""Real kills, signals and failing trials, through the real command."""

import json
import os
import random
import signal
import time
from pathlib import Path

import psutil
import pytest

from study.store.reader import files_in
from tests.s3_server import BUCKET, needs_weed, serving
from tests.support import (
    ROOT,
    TINY,
    kill_tree,
    predictions_by_run,
    run_in_new_process,
    run_study,
    start_study,
    stored,
    wait_until,
)

QUICK = ["--dataset", "demo", "--model", TINY, "--set", "encoder.epochs=2"]
ON_RAY = ["--executor", "ray"]

pytestmark = pytest.mark.slow


def result_files(folder):
    return {p: (p.stat().st_ino, p.read_bytes()) for table in ("runs", "trials") for p in folder.glob(f"{table}/[!.]*")}


def kill_again_and_again(command, out, kills, random):
    """Each kill waits for a sign that a phase has begun, so that kills fall in all phases on any machine."""
    cache = out.with_name(f"{out.name}-cache")
    env, kept = {"STUDY_CACHE_DIR": str(cache)}, {}

    def count(folder, pattern):
        return len(list(folder.glob(pattern)))

    signs = {
        "start-up": (lambda: count(out, "study.json") and time.monotonic(), 6.0),
        "a cache fill": (lambda: count(cache, "tensors/*.safetensors"), 0.3),
        "a write": (lambda: count(out, "predictions/*") + count(out, "trials/*"), 0.004),
        "a later job": (lambda: count(out, "runs/*") + count(out, "trials/*"), 0.6),
    }
    for kill in range(kills):
        phase = list(signs)[(kill + 1) % len(signs)]
        if phase == "a cache fill":
            for entry in cache.glob("tensors/*.*"):
                entry.unlink()
        sign, longest = signs[phase]
        process = start_study(*command, "--out", out, env=env)
        if phase == "a write":
            # A kill inside the first write would leave no result to keep, and so nothing to check.
            wait_until(lambda: result_files(out), process)
        before = sign()
        wait_until(lambda: sign() != before, process)  # noqa: B023
        time.sleep(random.uniform(0, longest))
        kill_tree(process)
        assert process.returncode == -signal.SIGKILL, "it ended before it was killed: ask for more work"
        assert result_files(out).items() >= kept.items()
        kept = result_files(out)
    ended = run_in_new_process(*command, "--out", out, env=env)
    assert ended.returncode == 0, ended.stderr
    assert kept
    assert result_files(out).items() >= kept.items()


def check_search(out, trials, seeds):
    ended = stored(out, "trials")
    assert sorted(trial["number"] for trial in ended) == list(range(trials))
    assert len({trial["proposal"] for trial in ended}) == trials
    assert {trial["state"] for trial in ended} <= {"COMPLETE", "PRUNED"}
    assert sorted(run["seed"] for run in stored(out, "runs")) == list(range(seeds))


def test_a_search_goes_on_after_kills(tmp_path):
    command = ["search", *QUICK, "--trials", 5, "--seeds", 2, "--concurrency", 1]
    kill_again_and_again(command, tmp_path / "out", 2, random.Random(0))
    check_search(tmp_path / "out", 5, 2)


@pytest.mark.faults
def test_a_search_survives_25_kills(tmp_path):
    kill_again_and_again(["search", *QUICK, "--trials", 12, "--seeds", 40], tmp_path / "out", 25, random.Random(1))
    check_search(tmp_path / "out", 12, 40)


@pytest.mark.faults
def test_a_grid_survives_25_kills_with_the_scores_of_an_undisturbed_one(tmp_path):
    command = ["run", *QUICK, "--method", "clab,adb,msp", "--seeds", 30, *ON_RAY]
    kill_again_and_again(command, tmp_path / "out", 25, random.Random(2))
    assert run_in_new_process(*command, "--out", tmp_path / "calm").returncode == 0
    assert len(stored(tmp_path / "out", "runs")) == 90
    assert predictions_by_run(tmp_path / "out") == predictions_by_run(tmp_path / "calm")


@pytest.mark.faults
@needs_weed
def test_a_study_in_a_bucket_survives_50_kills_with_the_scores_of_an_undisturbed_one(tmp_path):
    search = ["search", *QUICK, "--trials", 8, "--folds", 2, "--seeds", 3, "--concurrency", 1]
    grid = ["run", *QUICK, "--method", "clab,adb,msp", "--seeds", 50, "--executor", "process"]
    url, draw, kept = f"s3://{BUCKET}/killed", random.Random(3), {}
    with serving(tmp_path / "s3"):
        files = files_in(url)

        def results():
            return [name for table in ("trials", "winners", "predictions", "runs") for name in files.names(table)]

        for command, kills in ((search, 8), (grid, 42)):
            for kill in range(kills):
                before, process = len(results()), start_study(*command, "--out", url)
                if kill % 4:
                    wait_until(lambda: len(results()) > before, process)  # noqa: B023
                # Just after a result's first file, or else while it takes the lease and writes `study.json`.
                time.sleep(draw.uniform(0, 0.03) if kill % 4 else draw.uniform(0.5, 3))
                kill_tree(process)
                assert process.returncode == -signal.SIGKILL, "it ended before it was killed: ask for more work"
                now = {name: files.read(name) for name in results() if not name.startswith("predictions/")}
                assert now.items() >= kept.items()
                kept = now
            for out in (url, tmp_path / "calm"):
                assert (ended := run_in_new_process(*command, "--out", out)).returncode == 0, ended.stderr
        files.copy_to(files_in(tmp_path / "killed"))
    assert all((tmp_path / "killed" / name).read_bytes() == content for name, content in kept.items())
    for table, columns in (("trials", ("params", "rankings")), ("predictions", ("run_id", "row", "score"))):
        killed, calm = ([[row[c] for c in columns] for row in stored(tmp_path / n, table)] for n in ("killed", "calm"))
        assert killed == calm
    assert len(stored(tmp_path / "killed", "runs")) == 153


def test_two_studies_share_a_cache_and_stop_cleanly_on_ctrl_c_and_sigterm(tmp_path):
    command, env = (
        ["run", *QUICK, "--seeds", 500, "--concurrency", 1, *ON_RAY],
        {"STUDY_CACHE_DIR": str(tmp_path / "cache")},
    )
    drivers = {name: start_study(*command, "--out", tmp_path / name, env=env) for name in ("ctrl c", "sigterm")}
    try:
        for name, driver in drivers.items():
            wait_until(lambda: len(stored(tmp_path / name, "runs")) >= 2, driver)  # noqa: B023
        second = run_study(*command, "--out", tmp_path / "sigterm")
        assert second.returncode == 2
        assert "Another command is working" in second.stderr
        assert "sigterm: running" in run_study("status", tmp_path / "sigterm").stdout

        for name, driver in drivers.items():
            family = psutil.Process(driver.pid).children(recursive=True)
            scratch = Path(next(p.environ()["HOME"] for p in family if p.name() == "raylet")).parent
            os.killpg(driver.pid, signal.SIGINT) if name == "ctrl c" else driver.terminate()
            _, errors = driver.communicate(timeout=120)
            assert driver.returncode == 130
            assert "To go on: study run --dataset demo" in errors
            assert name in errors
            assert "Traceback" not in errors
            wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), seconds=10)  # noqa: B023
            assert scratch.name.startswith("study-ray-")
            assert not scratch.exists()
    finally:
        for driver in drivers.values():
            if driver.poll() is None:
                kill_tree(driver)
    assert "stopped before its end" in run_study("status", tmp_path / "sigterm").stdout
    first, second = (predictions_by_run(tmp_path / name) for name in drivers)
    assert first["clab", 1] == second["clab", 1]


def failing_search(tmp_path, faults, trials):
    (space := tmp_path / "space.yaml").write_text(
        "encoder: {options: {fault: none}}\n"
        f"overrides: [{{when: {{}}, encoder: {{options: {{fault: {{choices: {faults}}}}}}}}}]"
    )
    own = ["--method", "tests.own_parts:Failing+tests.own_parts:FailsAtSeedOne", "--allow-import", "tests.own_parts"]
    options = ["--space", space, "--trials", trials, "--seeds", 2, "--concurrency", 1, "--out", tmp_path / "out"]
    ended = run_in_new_process("search", *QUICK, *own, *options, cwd=ROOT)
    outcomes = {
        json.loads(trial["proposal"])["encoder.options.fault"]: (trial["state"], trial["reason"])
        for trial in stored(tmp_path / "out", "trials")
    }
    return ended, outcomes


def test_failing_trials_are_recorded_and_a_failed_seed_gives_status_1(tmp_path):
    ended, outcomes = failing_search(tmp_path, ["nan", "raise", "memory", "none"], 12)
    for fault, reason in {"nan": "became nan", "raise": "ZeroDivisionError", "memory": "Out of memory"}.items():
        assert outcomes[fault][0] == "FAIL"
        assert reason in outcomes[fault][1]
    assert outcomes["none"] == ("COMPLETE", None)
    assert ended.returncode == 1
    assert "Seed 1" in ended.stderr.splitlines()[-1]
    assert "(1/2)" in ended.stdout
    assert "Traceback" not in ended.stderr


@pytest.mark.faults
def test_a_trial_that_is_always_killed_is_recorded_and_the_search_goes_on(tmp_path):
    _, outcomes = failing_search(tmp_path, ["kill", "none"], 3)
    assert outcomes["kill"][0] == "FAIL"
    assert "killed" in outcomes["kill"][1]
    assert "Ray says: " in outcomes["kill"][1]
    assert outcomes["none"] == ("COMPLETE", None)
