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
from tests.conftest import SEARCH
from tests.support import predictions_by_run, run_study, stored, work_here, write_csv

pytestmark = pytest.mark.slow


def test_it_prints_a_table_and_no_library_output(searched):
    assert "±" in searched.stdout
    assert "F1 unknown" in searched.stdout
    assert re.search(r"trial 1 of 6\n.*on new folds: 1 of .*the winner: seed 1 of 2", searched.stderr, re.DOTALL)
    assert "6 of 6 trials and 2 of 2 runs done" in run_study("status", searched.folder).stdout
    log = (searched.folder / "study.log").read_text()
    assert sorted(re.findall(r"Trial (\d) of the search", log)) == list("012345")
    for word in ("Ray", "pid=", "WARNING", "Loading weights", "Traceback", "\x1b"):
        assert word not in searched.stdout + searched.stderr
    assert "Ray" in log


def test_the_confirmed_winner_is_the_recipe_that_was_run(searched):
    trials = sorted(stored(searched.folder, "trials"), key=lambda trial: trial["number"])
    assert all((len(trial["rankings"]) == 6) == (trial["state"] == "COMPLETE") for trial in trials)
    assert json.loads(trials[0]["proposal"])["encoder.learning_rate"] == 2e-4
    (winner,), (path,) = stored(searched.folder, "winners"), (searched.folder / "recipes").iterdir()
    best = max(trial["rankings"][-1] for trial in trials if trial["state"] == "COMPLETE")
    assert trials[winner["contender"]]["rankings"][-1] == best
    assert winner["start_stays"] == (winner["gain"] <= 0)
    assert winner["gain_low"] < winner["gain"] < winner["gain_high"]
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
    assert "(95% interval {gain_low:+.2f} to {gain_high:+.2f})".format(**winner) in " ".join(searched.stdout.split())
    details = run_study("report", searched.folder, "--details").stdout
    assert "{gain:+.2f} [{gain_low:+.2f}, {gain_high:+.2f}]".format(**winner) in details
    runners_up, mattered = details.split("Runners-up")[1].split("What mattered")
    assert re.search(r"^\d +(words|characters) 0\.\d.* \d +[-+]\d+\.\d\d +\d+\.\d$", runners_up, re.MULTILINE)
    assert "boundary.eta" in mattered
    assert "encoder." in mattered


def test_optunas_own_storage_opens_the_study_with_every_searched_setting(searched, tmp_path):
    journal = shutil.copy(searched.folder / "optuna.journal", tmp_path)
    found = optuna.load_study(study_name=None, storage=JournalStorage(JournalFileBackend(str(journal))))
    trials = sorted(stored(searched.folder, "trials"), key=lambda trial: trial["number"])
    assert found.study_name.startswith("bot, 100% known, seed 0: clab in default")
    assert [trial.state.name for trial in found.trials] == [trial["state"] for trial in trials]
    best = trials[found.best_trial.number]
    searched_values = json.loads(best["proposal"]) | json.loads(best["boundary"])
    del searched_values["boundary.open_share"]
    assert found.best_params == searched_values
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
