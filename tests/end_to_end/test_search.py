"""A search by the real command, with Ray, Optuna and DeepSpeed."""

import json
import random
import re
import shutil

import optuna
import pytest
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from sklearn.metrics import accuracy_score, f1_score

from search_spaces.loader import load
from search_spaces.space import RecipeContext
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from study.fitting.fit import fit
from study.fitting.workbench import Workbench
from study.operations.planning import make_plan
from study.requests import RunRequest, SearchRequest
from study.running.jobs import RunsJob
from tests.conftest import SEARCH
from tests.support import TINY, as_whole, predictions_by_run, run_study, stored, work_here, write_csv
from trainers.common.hardware import Hardware
from trainers.settings import Settings

pytestmark = pytest.mark.slow


def test_it_prints_a_table_and_no_library_output(searched):
    assert "±" in searched.stdout and "F1 unknown" in searched.stdout
    assert "trials 6/6" in searched.stderr and "seeds 2/2" in searched.stderr
    for word in ("Ray", "pid=", "WARNING", "Loading weights", "Traceback", "\x1b"):
        assert word not in searched.stdout + searched.stderr
    assert "Ray" in (searched.folder / "study.log").read_text()


def test_the_confirmed_winner_is_the_recipe_that_was_run(searched):
    trials = sorted(stored(searched.folder, "trials"), key=lambda trial: trial["number"])
    assert all((len(trial["rankings"]) == 6) == (trial["state"] == "COMPLETE") for trial in trials)
    assert json.loads(trials[0]["proposal"])["encoder.learning_rate"] == 2e-4
    (winner,), (path,) = stored(searched.folder, "winners"), (searched.folder / "recipes").iterdir()
    best = max(trial["rankings"][-1] for trial in trials if trial["state"] == "COMPLETE")
    assert trials[winner["contender"]]["rankings"][-1] == best
    assert winner["start_stays"] == (winner["gain"] <= 0) and winner["gain_low"] < winner["gain"] < winner["gain_high"]
    assert winner["params"] == (
        trials[0]["start_params"] if winner["start_stays"] else trials[winner["number"]]["params"]
    )
    recipe = load(str(path), "recipe")
    assert recipe.resolve(RecipeContext("bot", 1)).start.model_dump() == json.loads(winner["params"])
    assert {(run["recipe"], run["params"]) for run in stored(searched.folder, "runs")} == {
        (str(recipe.name), winner["params"])
    }


def test_the_report_says_what_the_search_was_worth(searched):
    (winner,) = stored(searched.folder, "winners")
    assert "{gain:+.2f} [{gain_low:+.2f}, {gain_high:+.2f}]".format(**winner) in searched.stdout
    runners_up, mattered = searched.stdout.split("Runners-up")[1].split("What mattered")
    assert re.search(r"^\d +(words|characters) 0\.\d.* \d +[-+]\d+\.\d\d +\d+\.\d$", runners_up, re.MULTILINE)
    assert "boundary.eta" in mattered and "encoder." in mattered


def test_optunas_own_storage_opens_the_study_with_every_searched_setting(searched, tmp_path):
    journal = shutil.copy(searched.folder / "optuna.journal", tmp_path)
    found = optuna.load_study(study_name=None, storage=JournalStorage(JournalFileBackend(str(journal))))
    trials = sorted(stored(searched.folder, "trials"), key=lambda trial: trial["number"])
    assert found.study_name.startswith("bot, 100% known, seed 0: clab in default")
    assert [trial.state.name for trial in found.trials] == [trial["state"] for trial in trials]
    best = trials[found.best_trial.number]
    assert found.best_params == json.loads(best["proposal"]) | json.loads(best["boundary"])
    assert {"boundary.keep", "boundary.eta", "encoder.learning_rate"} < set(found.best_params)


def test_scikit_learn_gets_the_stored_scores_from_the_stored_predictions(searched):
    runs, predictions = stored(searched.folder, "runs"), stored(searched.folder, "predictions")
    assert sorted(run["seed"] for run in runs) == [0, 1]
    for run in runs:
        rows = [row for row in predictions if row["run_id"] == run["run_id"]]
        labels, predicted = ([row[column] or "?" for row in rows] for column in ("label", "predicted"))
        f1 = 100 * f1_score(labels, predicted, labels=["?", *run["known_classes"]], average=None)
        expected = 100 * accuracy_score(labels, predicted), f1.mean(), f1[0], f1[1:].mean()
        assert [run[name] for name in ("accuracy", "f1_all", "f1_unknown", "f1_known")] == pytest.approx(expected)
        assert all((row["predicted"] is None) == (row["score"] > 0) for row in rows)
        assert run["f1_all"] > 40


def test_test_labels_change_no_trial_winner_or_prediction(searched, bot_folder, tmp_path, monkeypatch):
    shuffled = shutil.copytree(bot_folder, tmp_path / "bot")
    texts, labels, *_ = zip(*read_rows(shuffled / "test.csv", Columns()), strict=True)
    write_csv(shuffled / "test.csv", zip(texts, random.Random(0).sample(labels, len(labels)), strict=True))
    out = tmp_path / "out"
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    work_here(dataset=shuffled, space="default", method="clab", trials=6, seeds=2, out=out)

    def trials(folder):
        return sorted((t["number"], t["state"], t["value"], t["params"]) for t in stored(folder, "trials"))

    assert trials(out) == trials(searched.folder)
    assert [p.name for p in (out / "recipes").iterdir()] == [p.name for p in (searched.folder / "recipes").iterdir()]
    assert predictions_by_run(out) == predictions_by_run(searched.folder)
    assert max(run["f1_all"] for run in stored(out, "runs")) < 30


def test_a_moved_study_repeats_no_work_and_starts_no_ray(searched, bot_folder, tmp_path):
    moved = shutil.copytree(searched.folder, tmp_path / "moved")
    (moved / "study.log").unlink()
    before = {path: path.stat().st_mtime_ns for path in moved.rglob("*.arrow")}
    ended = run_study(*SEARCH, "--dataset", bot_folder, "--out", moved)
    assert (ended.returncode, ended.stdout) == (0, searched.stdout)
    assert {path: path.stat().st_mtime_ns for path in moved.rglob("*.arrow")} == before
    assert "Ray" not in (moved / "study.log").read_text()
    assert "moved: finished" in run_study("status", moved).stdout


@pytest.mark.parametrize("method", ["msp", "doc", "openmax", "deepunk", "adb", "kccl+neighbours", "ce+kernel"])
@pytest.mark.parametrize("space", ["default", "auto"])
def test_any_detector_can_be_searched(bot_file, tmp_path, method, space):
    options = {"trials": 1, "folds": 2, "seeds": 1, "out": tmp_path / "out", "set": {"encoder.epochs": 1}}
    work_here(dataset=bot_file, method=method, space=space, **options)
    (trial,), (run,) = (stored(tmp_path / "out", table) for table in ("trials", "runs"))
    assert (trial["state"], run["method"]) == ("COMPLETE", method)
    assert 0.4 <= json.loads(run["params"])["boundary"]["keep"] <= 0.99


@pytest.mark.parametrize("metric", ["f1", "accuracy"])
def test_a_winners_value_is_scikit_learns_score_of_all_fresh_folds_rows_together(tmp_path, metric):
    options = {"dataset": "demo", "model": TINY, "set": {"encoder.epochs": 1}, "trials": 1, "metric": metric}
    work_here(seeds=0, out=tmp_path, **options)
    (winner,), plan = stored(tmp_path, "winners"), make_plan(SearchRequest.of(options))
    settings, workbench = Settings.model_validate_json(winner["params"]), Workbench(plan.inputs, Hardware.of("cpu"))
    labels, predicted, weights = [], [], []
    for (fold,) in plan.searches[0].deal(plan.searches[0].protocols(plan.inputs), "confirmation"):
        model, known = fit(settings, fold.split, 0, workbench), fold.split.intents
        held, unknown = ([row for row in fold.held_out if (row.label in known) == kind] for kind in (True, False))
        for rows in (held, unknown):
            labels += [row.label if row.label in known else "?" for row in rows]
            predicted += [prediction.intent or "?" for prediction in as_whole(model).predict(row.text for row in rows)]
            weights += [len(held) / len(rows)] * len(rows)
    f1 = f1_score(labels, predicted, average="macro", sample_weight=weights)
    expected = f1 if metric == "f1" else accuracy_score(labels, predicted, sample_weight=weights)
    assert winner["value"] == pytest.approx(100 * expected)


def test_per_seed_searches_inside_each_seeds_intents(tmp_path):
    options = {"dataset": "demo", "known_ratio": 0.25, "set": {"encoder.epochs": 1}, "out": tmp_path}
    work_here(trials=1, seeds=2, per_seed=True, **options)
    runs = stored(tmp_path, "runs")
    assert {run["search_id"] for run in runs} == {trial["search_id"] for trial in stored(tmp_path, "trials")}
    assert [len({run[name] for run in runs}) for name in ("search_id", "params", "group_id")] == [2, 1, 1]


def test_a_users_own_loss_and_detector_are_searched_only_when_allowed(bot_file, tmp_path, refused):
    options = {
        "dataset": bot_file,
        "method": "tests.own_parts:Smoothed+tests.own_parts:TopLogit",
        "set": {"encoder.epochs": 1, "encoder.options.smoothing": {"low": 0.2, "high": 0.3}},
        "out": tmp_path / "out",
    }
    assert "--allow-import tests.own_parts" in refused(work_here, trials=1, seeds=1, **options)
    work_here(trials=1, seeds=1, allow_import="tests.own_parts", **options)
    (run,) = stored(tmp_path / "out", "runs")
    assert 0.2 <= json.loads(run["params"])["encoder"]["options"]["smoothing"] <= 0.3


def test_runs_that_share_weights_but_not_words_get_features_of_their_own():
    plans = [
        make_plan(
            RunRequest.of(
                {"dataset": "demo", "model": TINY, "seeds": 1, "set": {"encoder.epochs": 0, "encoder.words": w}}
            )
        )
        for w in (0, 0.5)
    ]
    runs, workbench = [plan.runs[0] for plan in plans], Workbench(plans[0].inputs, Hardware.of("cpu"))
    assert runs[0].encoder_id == runs[1].encoder_id
    together = [result.row["f1_all"] for result in RunsJob(tuple(runs)).steps(workbench)]
    assert together == [next(RunsJob((run,)).steps(workbench)).row["f1_all"] for run in runs]
    assert together[0] != together[1]
