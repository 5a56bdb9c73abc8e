"""The estimate of time follows the rows. `python -m benchmarks estimate` sets it against work that really runs."""

import random
import re

import pytest
from torch.utils.flop_counter import FlopCounterMode

from study.fitting.workbench import Workbench
from study.operations.dry_run import dry_run
from study.operations.planning import make_plan
from study.plan.costs import Pace
from study.plan.estimate import TimeEstimate
from study.requests import SearchRequest
from study.searching.scheduling.budget import Budget
from study.searching.scheduling.timetable import Timetable
from study.searching.scoring.jobs import TrialJob
from tests.support import TINY, work_here, write_csv
from trainers.common.hardware import Hardware


@pytest.fixture(scope="module")
def large_plan(tmp_path_factory):
    """It asks for a minute on 20,000 rows in 500 intents."""
    folder, words = tmp_path_factory.mktemp("large"), random.Random(0)
    rows = [(" ".join(map(str, words.sample(range(5000), 6))), f"intent {row % 500}") for row in range(20_000)]
    options = {"dataset": write_csv(folder / "large.csv", rows), "model": TINY, "time": "1m", "out": folder / "out"}
    return make_plan(SearchRequest.of(options | {"gpus_per_trial": 0}))


def test_a_limit_that_cannot_be_kept_is_named_with_the_time_that_is_needed(large_plan):
    *_, last = dry_run(large_plan)
    assert "--time 1m can't be kept" in last
    assert int(re.search(r"more than --time (\d+)m", last)[1]) > 2


def test_the_time_left_is_not_the_limit_if_that_cannot_be_kept(large_plan):
    (search,), timetable = large_plan.searches, Timetable(large_plan)
    budget = Budget(search, TimeEstimate(large_plan.inputs), large_plan.seeds_allowed(search))
    assert timetable.ends_by([budget]) > timetable.deadline + 120


def test_a_limit_that_can_be_kept_gets_no_such_line(bot_file, tmp_path):
    plan = make_plan(SearchRequest.of({"dataset": bot_file, "model": TINY, "time": "1m", "out": tmp_path / "out"}))
    assert list(dry_run(plan))[-1].startswith("It ends in about")


@pytest.mark.slow
def test_a_search_says_so_before_its_first_job(bot_file, tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr("study.execute.progress.Progress.say", lambda _, line: said.append(line))
    work_here(dataset=bot_file, time="2s", gpus_per_trial=0, out=tmp_path / "out", stop_after=0)
    assert said[0].startswith("--time 2s can't be kept")


@pytest.mark.slow
@pytest.mark.parametrize("changes", [{"encoder.epochs": 1}, {"encoder.epochs": 3, "encoder.trained_layers": 2}])
def test_the_estimate_of_a_fold_has_the_operations_that_its_encoder_really_does(changes, tmp_path, monkeypatch):
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    options = {"dataset": "demo", "model": TINY, "set": changes | {"encoder.patience": 0}, "out": tmp_path / "out"}
    plan = make_plan(SearchRequest.of(options))
    (search,), hardware = plan.searches, Hardware.of("cpu")
    hardware.matmul_rate()
    monkeypatch.setattr("study.searching.scoring.jobs.predict_ms", lambda _: 1.0)
    with FlopCounterMode(display=False) as counter:
        next(TrialJob(search, 0, search.space.nearest()).steps(Workbench(plan.inputs, hardware)))
    # At one operation a second, the seconds count the operations.
    estimate = TimeEstimate(plan.inputs)
    estimate.set_pace(Pace(matmul_rate=1.0))
    stages = sum(estimate.frozen_stages(search.place, search.start, with_test=False).values())
    assert stages + search.seconds_to_train(search.start, estimate) == pytest.approx(counter.get_total_flops(), rel=0.3)
