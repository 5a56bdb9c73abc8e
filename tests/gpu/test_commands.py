"""Whole commands on the device, through Ray Tune and Optuna."""

import os
import subprocess
import sys

import pytest

import study
from tests.gpu.support import TINY

for needed in ("ray", "optuna", "pyarrow", "pandas", "scipy", "sklearn"):
    pytest.importorskip(needed)

TEXTS = ["wake me at six", "where is my card?", "", "play something quiet " * 30]


def command(device, *arguments, env=None):
    options = ["--dataset", "demo", "--model", TINY, *(["--gpus-per-trial", "0"] if device == "cpu" else [])]
    words = [sys.executable, "-m", "study", *map(str, arguments), *options]
    return subprocess.run(words, capture_output=True, text=True, env=os.environ | (env or {}))


def test_a_search_gives_a_model_that_answers_alike_on_a_cpu(device, tmp_path):
    ended = command(device, "search", "--trials", 4, "--seeds", 2, "--out", tmp_path / "study")
    assert ended.returncode == 0, ended.stderr
    assert study.results(tmp_path / "study")["device"].to_pylist() == [device] * 2

    # From an empty cache, so that it is trained again.
    words = [sys.executable, "-m", "study", "export", tmp_path / "study", "--to", tmp_path / "model"]
    ended = subprocess.run(words, capture_output=True, text=True, env=os.environ | {"STUDY_CACHE_DIR": str(tmp_path)})
    assert ended.returncode == 0, ended.stderr
    assert "Trained again" not in ended.stderr, ended.stderr
    here, on_cpu = (study.load(tmp_path / "model", device=name).predict(TEXTS) for name in (device, "cpu"))
    assert [answer.score for answer in here] == pytest.approx([answer.score for answer in on_cpu], abs=0.05)


def test_all_methods_and_the_gradient_solver_run(device, tmp_path):
    methods = "msp,doc,openmax,deepunk,adb,clab,ce+kernel,ce+neighbours"
    changes = ["--set", "encoder.epochs=3", "--set", "boundary.epochs=5"]
    ended = command(device, "run", "--recipe", "paper", "--method", methods, *changes, "--seeds", 1, "--out", tmp_path)
    assert ended.returncode == 0, ended.stderr
    assert study.results(tmp_path)["device"].to_pylist() == [device] * 8


def test_a_cuda_error_fails_one_job_and_not_the_later_ones(device, cuda, tmp_path):
    methods = ["--method", "tests.own_parts:Failing+adb,adb", "--allow-import", "tests.own_parts"]
    options = ["--set", "encoder.options.fault=index", "--seeds", 1, "--concurrency", 1, "--out", tmp_path]
    ended = command(device, "run", *methods, *options)
    assert ended.returncode == 1, ended.stderr
    assert "device-side assert" in ended.stderr, ended.stderr
    assert study.results(tmp_path)["method"].to_pylist() == ["adb"]


def test_the_doctor_trains_on_each_device(device):
    ended = subprocess.run([sys.executable, "-m", "study", "doctor"], capture_output=True, text=True)
    print(ended.stdout)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert ended.stdout.count("ten steps took the loss") >= 1 + (device == "cuda")


def test_a_run_on_the_cpu_is_exported_from_the_cpu(tmp_path):
    assert command("cpu", "run", "--seeds", 1, "--out", tmp_path / "study").returncode == 0
    study.export(tmp_path / "study", tmp_path / "model")
    assert "Trained again" not in (tmp_path / "model/README.md").read_text()
