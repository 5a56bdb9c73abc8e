"""The search that a bot gets with no options."""

import json
from dataclasses import replace

import pytest
from safetensors.numpy import load_file

import study
from study.fitting.workbench import Workbench
from study.operations.dry_run import dry_run
from study.operations.planning import make_plan
from study.requests import SearchRequest
from study.searching.planning.short_search import shortened
from study.searching.standings import settings_of
from tests.support import TINY, demo_rows, run_study, stored, work_here, write_csv
from trainers.common.hardware import Hardware

pytestmark = pytest.mark.slow
QUICK = {"encoder.steps": 12, "encoder.learning_rate": 5e-4}
NEW_TEXTS = [text for text, _ in demo_rows(8)[150:]]


@pytest.fixture
def trained(monkeypatch, tmp_path):
    """List the number of rows of each training, from an empty cache."""
    sizes, train = [], Workbench.train

    def counted(self, settings, split, seed):
        if settings.training_key():
            sizes.append(len(split.train))
        return train(self, settings, split, seed)

    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(Workbench, "train", counted)
    return sizes


def planned(bot_file, **options):
    return make_plan(SearchRequest.of({"dataset": bot_file, "model": TINY, "out": "absent"} | options))


def test_four_trainings_give_the_choice_the_threshold_the_seeds_and_the_model(trained, bot_file, tmp_path):
    work_here(dataset=bot_file, space="auto", set=QUICK, out=tmp_path / "out")
    trials, (winner,) = stored(tmp_path / "out", "trials"), stored(tmp_path / "out", "winners")
    assert sorted((bool(settings_of(each).trained_layers), len(each["rankings"])) for each in trials) == [
        (False, 3),
        (True, 3),
    ]
    assert (winner["method"], winner["fresh_folds"]) == ("kccl+kernel", 0)
    assert len(stored(tmp_path / "out", "runs")) == 3
    study.export(tmp_path / "out", tmp_path / "model")
    assert len(trained) == 4
    # The longest training starts first.
    assert trained[0] == 180
    assert work_here(dataset=bot_file, space="auto", set=QUICK, out=tmp_path / "out") == 0

    weights = load_file(tmp_path / "model/model.safetensors")
    assert [name for name, array in weights.items() if array.shape == weights["backbone.words"].shape] == [
        "backbone.words"
    ]

    card = (tmp_path / "model/README.md").read_text()
    assert f"Expected accuracy: {winner['value']:.0f}%" in card
    assert f"accepts {winner['false_accepts']:.0f}%" in card
    assert "|" not in card
    description = json.loads((tmp_path / "model/model.json").read_text())
    assert description["command"].startswith("study search --dataset bot.csv ")
    assert description["command"].endswith(" && study export STUDY")
    assert description["data_digest"] == stored(tmp_path / "out", "runs")[0]["data_digest"]
    assert description["study_version"] in run_study("--version").stdout


def test_two_workers_give_the_answers_of_one_on_a_machine_of_another_speed(bot_file, tmp_path, monkeypatch):
    changes = [word for key, value in QUICK.items() for word in ("--set", f"{key}={value}")]
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "first cache"))
    ended = run_study("search", "--dataset", bot_file, "--model", TINY, *changes, "--out", tmp_path / "two", env={})
    assert len(ended.stdout.splitlines()) == 5, ended.stderr
    assert "Expected accuracy" in ended.stdout
    assert "study export" in ended.stderr.splitlines()[-1]
    of_two = study.export(tmp_path / "two", tmp_path / "model of two").predict(NEW_TEXTS)

    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "second cache"))
    monkeypatch.setattr(Hardware, "matmul_rate", lambda _: 1e6)
    work_here(dataset=bot_file, space="auto", set=QUICK, out=tmp_path / "one")
    assert study.export(tmp_path / "one", tmp_path / "model of one").predict(NEW_TEXTS) == of_two


@pytest.mark.parametrize("option", [{"trials": 2}, {"time": "5m"}, {"sampler": "random"}, {"max_predict_ms": 50}])
def test_an_option_that_needs_more_candidates_opens_the_full_search(bot_file, option):
    (short,), (full,) = planned(bot_file).searches, planned(bot_file, **option).searches
    assert (short.fold_count, full.fold_count) == (3, 6)
    assert short.id != full.id


def test_a_full_search_after_a_short_one_gives_the_model(bot_file, tmp_path):
    options = {
        "dataset": write_csv(bot_file, demo_rows(6)[::3]),
        "space": "auto",
        "set": QUICK,
        "out": tmp_path / "out",
    }
    work_here(**options)
    work_here(**options, trials=1, seeds=1)
    (confirmed,) = (winner for winner in stored(tmp_path / "out", "winners") if winner["fresh_folds"])
    assert study.export(tmp_path / "out", tmp_path / "model").boundary.shift == settings_of(confirmed).boundary.shift


def test_rows_that_would_take_too_long_to_train_on_leave_the_encoder_frozen(bot_file):
    plan = planned(bot_file)
    (search,) = plan.searches
    strategy = search.space.strategy._replace(short_minutes=1e-6)
    hurried = shortened(replace(search, space=replace(search.space, strategy=strategy)), plan.inputs)
    assert (search.trials, hurried.trials) == (2, 1)
    assert not hurried.last_to_try.trained_layers


def test_a_dry_run_names_both_recipes_and_estimates_the_time(bot_file):
    search, start, rival, time = dry_run(planned(bot_file))
    assert "2 trials, then 3 seeds" in search
    assert "ce+kernel" in start
    assert "kccl+kernel" in rival
    assert time.startswith("Roughly")
