"""A search under a time limit. Only training moves the clock here, so the machine's speed does not matter."""

import time
from types import SimpleNamespace

import pytest

import study
from study.fitting.workbench import Workbench
from study.operations.planning import make_plan
from study.plan.costs import Costs, Pace
from study.plan.estimate import START_SECONDS, TimeEstimate
from study.requests import SearchRequest
from study.searching.scheduling.budget import Budget
from study.searching.scheduling.timetable import Timetable
from study.searching.standings import settings_of
from tests.support import TINY, demo_rows, run_study, stored, work_here, write_csv
from trainers.common.hardware import Hardware
from trainers.settings import Settings

pytestmark = pytest.mark.slow
# At this rate, a fold of the tiny model takes about a minute, as one of mpnet does on a laptop.
SLOW = 2e8
FEW_STEPS = {"encoder.steps": 20, "encoder.learning_rate": 5e-4}


@pytest.fixture
def machine(monkeypatch, tmp_path):
    state, train = SimpleNamespace(rate=SLOW, seconds=0.0, trained=[]), Workbench.train

    def timed(self, settings, split, seed):
        if settings.training_key():
            costs = Costs(self.inputs, split.dataset, Pace(state.rate))
            state.seconds += costs.training(settings, len(split.train), split.share)
            state.seconds += costs.encoding(settings, len(split.train) / split.share)
            state.trained.append(len(split.train))
        return train(self, settings, split, seed)

    def now():
        return started + state.seconds

    started = time.monotonic()
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(Workbench, "train", timed)
    monkeypatch.setattr(Hardware, "matmul_rate", lambda _: state.rate)
    for module in (
        "study.searching.scheduling.budget",
        "study.searching.scheduling.timetable",
        "study.operations.planning",
    ):
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(monotonic=now))
    return state


def test_under_a_limit_it_trains_each_encoder_once_and_has_its_model_in_time(machine, bot_file, tmp_path):
    options = {"dataset": bot_file, "trials": 6, "time": "9m", "set": FEW_STEPS, "out": tmp_path / "out"}
    work_here(**options)
    (winner,), runs = stored(tmp_path / "out", "winners"), stored(tmp_path / "out", "runs")
    assert (winner["method"], winner["fresh_folds"], winner["left_out"]) == ("kccl+kernel", 3, None)
    assert sorted(run["seed"] for run in runs) == list(range(winner["seeds"]))
    assert 3 <= winner["seeds"] < 10
    # Of the trials that share an encoder, the longest counts.
    trials = sorted(stored(tmp_path / "out", "trials"), key=lambda trial: len(trial["rankings"]))
    searched = {settings_of(trial).training_key(): len(trial["rankings"]) for trial in trials}
    trainings = sum(folds for key, folds in searched.items() if key) + winner["seeds"]
    assert len(machine.trained) == trainings
    study.export(tmp_path / "out", tmp_path / "model")
    assert machine.trained[trainings:] == [180]
    assert 400 < machine.seconds < 540
    assert work_here(**options) == 0
    shown = run_study("report", tmp_path / "out", "--details").stdout
    assert "Gain over frozen" in shown
    assert "{gain:+.2f} [{gain_low:+.2f},".format(**winner) in shown


def test_a_minute_gives_a_frozen_model_and_names_the_time_that_would_train_one(machine, bot_file, tmp_path):
    options = {"dataset": bot_file, "trials": 3, "set": FEW_STEPS, "out": tmp_path / "out"}
    work_here(time="1m", **options)
    (winner,) = stored(tmp_path / "out", "winners")
    assert not machine.trained
    assert len(stored(tmp_path / "out", "runs")) == 10
    assert "did not allow training bert_uncased" in " ".join(run_study("report", tmp_path / "out").stdout.split())
    work_here(time=winner["left_out"].split()[-1], **options | {"out": tmp_path / "longer"})
    assert machine.trained
    assert stored(tmp_path / "longer", "winners")[0]["left_out"] is None


def test_faster_hardware_runs_every_fold_and_seed_in_the_same_time(machine, bot_file, tmp_path):
    machine.rate = 20 * SLOW
    work_here(dataset=bot_file, trials=2, time="9m", set=FEW_STEPS, out=tmp_path / "out")
    (winner,) = stored(tmp_path / "out", "winners")
    assert (winner["method"], winner["fresh_folds"], winner["seeds"]) == ("kccl+kernel", 6, 10)
    assert len(machine.trained) == 6 + 10


def test_seeds_that_were_asked_for_are_all_run_and_leave_less_time_to_train(machine, bot_file, tmp_path):
    work_here(dataset=bot_file, trials=2, time="9m", seeds=12, set=FEW_STEPS, out=tmp_path / "out")
    assert len(stored(tmp_path / "out", "runs")) == 12
    assert not machine.trained


def test_each_of_several_searches_gets_the_same_time(machine, bot_file, tmp_path):
    other = write_csv(tmp_path / "other.csv", demo_rows(12)[180:])
    space = tmp_path / "timed.yaml"
    space.write_text("minutes: 9\nencoder.words: {choices: [0.0, 0.1]}")
    plan = make_plan(
        SearchRequest.of({"dataset": [bot_file, other], "model": TINY, "out": tmp_path / "out", "space": space})
    )
    for slots, admitted in ((2, [True, False]), (8, [True, True])):
        budgets, timetable = [Budget(search, None, range(1, 2)) for search in plan.searches], Timetable(plan)
        timetable.slots, machine.seconds = slots, 0
        assert [timetable.admits(budget, budgets) for budget in budgets] == admitted
        machine.seconds = 100
        assert timetable.admits(budgets[1], budgets[slots == 2 :])
        assert [budget.deadline - plan.started for budget in budgets] == pytest.approx([540, 540 + 100 * (slots == 2)])
        assert [budget.slots for budget in budgets] == [min(slots, 4)] * 2


def test_encoding_the_intents_of_other_seeds_does_not_make_a_first_fold_look_slow(machine, tmp_path):
    options = {"dataset": "demo", "known_ratio": 0.25, "space": "frozen", "model": TINY, "time": "1h", "out": tmp_path}
    plan = make_plan(SearchRequest.of(options))
    (search,), demo, costs = plan.searches, plan.inputs.datasets["demo"], Costs(plan.inputs, "demo", Pace(SLOW / 10))
    budget = Budget(search, TimeEstimate(plan.inputs), range(10, 11))
    budget.estimate.set_pace(costs.pace)
    trained = search.space.start.model_copy(update={"encoder": Settings().encoder})
    expected = budget.seconds_for(trained)
    whole = sum(costs.frozen_stages(trained, len(demo.train) + len(demo.dev)).values())
    budget.record(trained, 1, {"fold_seconds": START_SECONDS + 1.1 * (whole + budget._expected_fold(trained))})
    assert expected < budget.seconds_for(trained) < 1.1 * expected
