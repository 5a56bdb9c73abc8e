"""`study.search()` and `study.run()`, and the two executors under them."""

import os
import signal

import pytest

import study
from study.operations import driver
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
    assert len(predictions_by_run(folder)) == 2
    assert predictions_by_run(folder) == predictions_by_run(again)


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
    assert process.returncode in (130, -signal.SIGINT)
    assert "To go on" in errors
    assert "Traceback" not in errors
    assert stored(tmp_path, "failures") == []
