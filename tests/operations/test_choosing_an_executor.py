"""Which work goes to Ray, and what debugging without it shows."""

import pytest

import study
from study.operations import driver
from study.operations.planning import make_plan
from study.requests import RunRequest
from tests.support import TINY

QUICK = {"model": TINY, "set": {"encoder.epochs": 1}}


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
