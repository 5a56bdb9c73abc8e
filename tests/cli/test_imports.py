"""What each command imports, seen in a new process."""

import re
import subprocess
import sys

import pytest

from tests.support import TINY, run_in_new_process, work_here


def test_settings_need_neither_torch_nor_scipy():
    code = "import sys, trainers.settings; print(*sys.modules)"
    assert not {"torch", "scipy", "sklearn"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def imported(*arguments):
    ended = run_in_new_process(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ended.returncode == 0
    return set(re.findall(r"^import time:.*\| +(\w+)", ended.stderr, re.MULTILINE))


@pytest.mark.parametrize(
    "command", [["--help"], ["search", "--help"], ["report"], ["report", "--format", "html"], ["status"]]
)
@pytest.mark.slow
def test_reading_imports_neither_torch_nor_ray(command):
    folder = [] if "--help" in command else ["tests/releases/format1/study"]
    assert imported(*command, *folder) & {"typer", "torch", "ray"} == {"typer"}


@pytest.mark.slow
def test_predicting_imports_neither_ray_nor_deepspeed():
    assert imported("predict", "tests/releases/format1/model", "hello") & {"torch", "ray", "deepspeed"} == {"torch"}


@pytest.mark.slow
def test_a_searchs_driver_imports_neither_torch_nor_transformers_once_the_model_has_been_used(bot_file, tmp_path):
    work_here(dataset=bot_file, space="frozen", trials=1, seeds=0, folds=2, out=tmp_path / "out")
    options = ["--space", "frozen", "--trials", 1, "--seeds", 0, "--folds", 2, "--out", tmp_path / "out"]
    modules = imported("search", "--dataset", bot_file, "--model", TINY, *options)
    assert modules & {"optuna", "torch", "transformers"} == {"optuna"}
