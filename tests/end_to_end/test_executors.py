"""`study.search()` and `study.run()`, and the two executors under them."""

import os
import signal

import pytest

import study
from study.operations import driver
from study.operations.planning import make_plan
from study.requests import RunRequest
from tests.support import ROOT, TINY, kill_tree, predictions_by_run, start_study, stored, wait_until

QUICK = {"model": TINY, "set": {"encoder.epochs": 1}}


@pytest.mark.slow
def test_a_search_on_ray_and_its_winner_in_this_process_give_the_same_predictions(bot_file, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr("study.execute.in_process.execute_in_process")
        folder = study.search(
            bot_file, method="ce+kernel", trials=1, seeds=2, concurrency=1, out=tmp_path / "a", **QUICK
        )
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delattr(driver, "execute_on_ray")
    again = study.run(bot_file, recipe=next(folder.glob("recipes/*")), seeds=2, executor="process", out=tmp_path / "b")
    assert sorted(study.results(folder)["run_id"].to_pylist()) == sorted(study.results(again)["run_id"].to_pylist())
    assert len(predictions_by_run(folder)) == 2 and predictions_by_run(folder) == predictions_by_run(again)


@pytest.mark.parametrize(
    ("options", "on_ray"),
    [
        ({"seeds": 2}, False),
        ({"seeds": 1, "set": {"encoder.epochs": 10_000}}, False),
        ({"seeds": 2, "set": {"encoder.epochs": 10_000}}, True),
        ({"seeds": 2, "set": {"encoder.epochs": 10_000}, "executor": "process"}, False),
        ({"seeds": 1, "executor": "ray"}, True),
        ({"seeds": 1, "address": "auto"}, True),
        ({"seeds": 1, "method": "ce+tests.own_parts:TopLogit", "allow_import": "tests.own_parts"}, True),
    ],
)
def test_only_small_work_stays_in_this_process(bot_file, tmp_path, monkeypatch, options, on_ray):
    options = options | {"gpus_per_trial": 0}

    def stop(name):
        def executor(*_):
            raise InterruptedError(name)

        return executor

    monkeypatch.setattr(driver, "execute_on_ray", stop("ray"))
    monkeypatch.setattr("study.execute.in_process.execute_in_process", stop("process"))
    with pytest.raises(InterruptedError, match="ray" if on_ray else "process"):
        driver.execute(make_plan(RunRequest.of(QUICK | options | {"dataset": bot_file, "out": tmp_path / "out"})))
    # The function never trains in its caller's process unless it is told to.
    with pytest.raises(InterruptedError, match=options.get("executor", "ray")):
        study.run(bot_file, out=tmp_path / "out", **QUICK | options)


def test_debugging_shows_a_failures_traceback_and_the_other_runs_go_on(bot_file, tmp_path, capsys):
    own = {"method": "ce+tests.own_parts:FailsAtSeedOne", "allow_import": "tests.own_parts"}
    with pytest.raises(study.WorkFailed, match=r"Seed 1 .* on purpose"):
        study.run(bot_file, seeds=3, executor="process", out=tmp_path / "out", **own, **QUICK)
    assert 'own_parts.py", line' in capsys.readouterr().err
    assert sorted(study.results(tmp_path / "out")["seed"].to_pylist()) == [0, 2]


@pytest.mark.slow
def test_ctrl_c_stops_a_training_in_this_process(tmp_path):
    endless = ["--set", "encoder.epochs=1000000", "--set", "encoder.patience=0", "--seeds", 1, "--out", tmp_path]
    endless += ["--gpus-per-trial", 0]
    process = start_study("run", "--dataset", "demo", "--model", TINY, *endless, cwd=ROOT)
    try:
        progress = tmp_path / "progress.json"
        wait_until(lambda: progress.exists() and "up to 1 job" in progress.read_text(), process)
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=120)
    finally:
        if process.poll() is None:
            kill_tree(process)
    # If it comes while an import runs `exec`, Python ends by the signal, which a shell shows as 130 too.
    assert process.returncode in (130, -signal.SIGINT) and "To go on" in errors and "Traceback" not in errors
    assert stored(tmp_path, "failures") == []
