"""Release 3's studies and models open whole, give the same numbers and answers, and go on."""

import csv
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import study
from tests.releases.release2 import assert_holds, outcome_of, output_of
from tests.releases.release3 import EXPORTS, FINISHED, FORMAT3, MODELS, STOPPED, STUDIES, in_a_copy, pinned  # noqa: F401
from tests.support import stored, work_here

COLUMNS, OUTCOMES, ANSWERS = pinned("columns"), pinned("outcomes"), pinned("answers")


def rows_of(rows, table):
    """Give the rows in a form that ignores their order, and the columns that later releases add."""
    return {json.dumps([row[name] for name in COLUMNS[table]]) for row in rows}


def rows_in(folder):
    return {table: rows_of(stored(folder, table), table) for table in COLUMNS}


def assert_keeps_its_rows(folder):
    then, now = rows_in(FORMAT3 / folder), rows_in(folder)
    for table in COLUMNS:
        assert then[table] <= now[table], table


def scores_in(report):
    """Give a CSV report's measured scores, by method, recipe and the score's name."""
    scores = {}
    for cell in csv.DictReader(report.splitlines()):
        if cell["kind"] in ("measured", "search"):
            name = " ".join(cell[column] for column in ("kind", "dataset", "method", "recipe", "score"))
            scores[name] = [cell[column] and float(cell[column]) for column in ("mean", "std", "seeds")]
    return scores


def assert_reports_as(stored_folder, folder):
    expected = scores_in(Path("reports", f"{Path(stored_folder).name}.csv").read_text())
    assert_holds(scores_in(output_of("report", folder, "--format", "csv")), expected, tolerance=1e-6)


@pytest.mark.parametrize("folder", STUDIES)
def test_a_study_is_read_whole_and_reading_changes_nothing(folder):
    assert rows_of(study.results(folder).to_pylist(), "runs") == rows_in(FORMAT3 / folder)["runs"]
    assert_reports_as(folder, folder)
    assert f"{folder}: {'stopped' if folder in STOPPED else 'finished'}" in output_of("status", folder)
    assert Path(folder, "study.json").read_bytes() == (FORMAT3 / folder / "study.json").read_bytes()


@pytest.mark.parametrize("folder", STUDIES)
def test_a_merged_study_has_every_row_and_reports_the_same(folder):
    output_of("merge", folder, "--to", "merged")
    assert rows_in("merged") == rows_in(FORMAT3 / folder)
    assert_reports_as(folder, "merged")


@pytest.mark.parametrize("folder", FINISHED)
def test_the_same_command_repeats_nothing(folder):
    assert work_here(out=folder, **FINISHED[folder]) == 0
    assert rows_in(folder) == rows_in(FORMAT3 / folder)


def test_one_more_seed_joins_the_winners_runs():
    folder = "studies/search"
    (group,) = {run["group_id"] for run in stored(folder, "runs")}
    assert work_here(out=folder, **FINISHED[folder] | {"seeds": 3}) == 1
    assert sorted((run["group_id"], run["seed"]) for run in stored(folder, "runs")) == [(group, n) for n in range(3)]
    assert_keeps_its_rows(folder)


def test_a_widened_space_goes_on_in_the_same_search():
    folder, space = "studies/search", Path("space.yaml")
    (search,) = {trial["search_id"] for trial in stored(folder, "trials")}
    space.write_text(space.read_text().replace("0.6, 0.3]", "0.6, 0.3, 0.4]"))
    work_here(out=folder, **FINISHED[folder] | {"trials": 4})
    assert sorted((t["search_id"], t["number"]) for t in stored(folder, "trials")) == [(search, n) for n in range(4)]
    assert_keeps_its_rows(folder)


def test_a_stopped_search_has_the_trials_of_an_undisturbed_one_and_ends():
    folder = "studies/stopped"
    work_here(out=folder, **STOPPED[folder])
    assert_holds(outcome_of(folder), OUTCOMES[folder])
    assert sorted(run["seed"] for run in stored(folder, "runs")) == [0, 1]
    assert_keeps_its_rows(folder)


def test_a_winners_recipe_names_the_runs_that_its_search_made():
    (recipe,) = Path("studies/search/recipes").iterdir()
    assert work_here(dataset="nlu.yml", recipe=recipe, model=None, seeds=2, out="studies/search") == 0


@pytest.mark.slow
def test_runs_that_are_made_anew_have_the_same_ids_and_scores():
    work_here(out="new", **FINISHED["studies/run"])
    runs = sorted(outcome_of("new")["runs"], key=lambda run: run["run_id"])
    assert_holds(runs, OUTCOMES["studies/run"]["runs"])


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_gives_the_same_answers(name):
    shutil.rmtree("encoder")
    model, expected = study.load(name, allow_import="later_parts"), ANSWERS[name]
    predictions = model.predict([each["text"] for each in expected], explain=bool(expected[0]["examples"]))
    assert_holds(list(map(asdict, predictions)), expected)


@pytest.mark.parametrize("name", [pytest.param(name, marks=pytest.mark.slow) for name in EXPORTS])
def test_a_study_exports_a_model_that_finds_the_same_nearest_intents(name):
    # A study has its own copy of the rows.
    for path in ("intents.csv", "nlu.yml"):
        Path(path).unlink()
    predictions = study.export(to="again", **EXPORTS[name]).predict([each["text"] for each in ANSWERS[name]])
    assert [each.nearest for each in predictions] == [each["nearest"] for each in ANSWERS[name]]


@pytest.mark.parametrize("name", ["models/plain", "models/trained", "models/updated"])
def test_a_stored_model_learns_a_new_intent_and_keeps_the_others(name):
    texts = ["shuffle my favourite songs", "set a timer for ten minutes"]
    before = study.load(name)
    after = study.update(name, {"text": ["bring me a coat", "I need an umbrella"], "label": ["shop"] * 2}, "new")
    assert sorted(after.intents) == sorted([*before.intents, "shop"])
    assert after.predict("bring me a coat")[0].intent == "shop"
    assert [each.intent for each in after.predict(texts)] == [each.intent for each in before.predict(texts)]


def test_a_second_update_keeps_the_corrections_of_the_first():
    after = study.update("models/updated", {"text": ["bring me a coat"], "label": ["shop"]}, "new")
    with Path("more.csv").open() as file:
        rows = list(csv.DictReader(file))
    answers = after.predict([row["text"] for row in rows])
    assert [each.intent or "oos" for each in answers] == [row["label"] for row in rows]
