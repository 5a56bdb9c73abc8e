"""Release 2's studies and models, and the scores that new studies had in it."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import study
from tests.releases.release2 import (  # noqa: F401
    EXPORTS,
    FINISHED,
    FORMAT2,
    NEW,
    OF_AUTO,
    STOPPED,
    STUDIES,
    answers_of,
    assert_holds,
    in_a_copy,
    outcome_of,
    output_of,
    pinned,
)
from tests.support import stored, work_here

COLUMNS, OUTCOMES, ANSWERS = pinned("columns"), pinned("outcomes"), pinned("answers")


def cut(rows, columns):
    """For comparing rows in any order, without the columns that later releases add."""
    return sorted(json.dumps({name: row.get(name) for name in columns}) for row in rows)


def assert_same_rows(found, expected):
    columns = expected[0] if expected else ()
    assert cut(found, columns) == cut(expected, columns)


def rows_in(*folders):
    return {name: cut([row for each in folders for row in stored(each, name)], COLUMNS[name]) for name in COLUMNS}


def assert_keeps_its_rows(folder):
    then, now = rows_in(FORMAT2 / folder), rows_in(folder)
    for table in COLUMNS:
        assert set(then[table]) <= set(now[table]), table


@pytest.mark.parametrize("folder", STUDIES)
def test_results_has_every_run(folder):
    assert_same_rows(study.results(folder).to_pylist(), stored(FORMAT2 / folder, "runs"))


def figures_of(cell):
    """A cell of JSON and a row of CSV come out equal."""

    def read(text):
        try:
            return round(float(text), 6)
        except ValueError:
            return text

    # Release 2 tested a difference over the seeds alone, which is wrong where they share their test rows.
    left_out = ("low", "high", "p", "p_holm", "significant") if cell["kind"] == "comparison" else ()
    return {name: read(str(value)) for name, value in cell.items() if value not in (None, "") and name not in left_out}


def assert_reports(name, *arguments):
    """Later releases may add cells, and fields to a cell."""
    expected = list(map(figures_of, csv.DictReader(Path(f"reports/{name}.csv").read_text().splitlines())))
    rows = csv.DictReader(output_of("report", *arguments, "--format", "csv").splitlines())
    tables = json.loads(output_of("report", *arguments, "--format", "json"))["tables"]
    for cells in (rows, [cell for table in tables for cell in table["cells"]]):
        found = list(map(figures_of, cells))
        assert [then for then in expected if not any(then.items() <= now.items() for now in found)] == []
        assert sum(cell["kind"] == "measured" for cell in found) == sum(cell["kind"] == "measured" for cell in expected)


@pytest.mark.parametrize("folder", STUDIES)
def test_a_report_has_its_figures_and_labels(folder):
    assert_reports(Path(folder).name, folder)


def test_a_report_compares_as_it_did():
    assert_reports("grid-compared", "studies/grid", "--against", "clab", "--scores", "auroc,f1_all")


@pytest.mark.parametrize("folder", STUDIES)
def test_status_tells_how_far_a_study_is(folder):
    shown = output_of("status", folder)
    assert f"{folder}: {'stopped' if folder in STOPPED else 'finished'}" in shown
    assert all(f" {len(stored(folder, f'{kind}s'))} {kind}" in shown for kind in ("run", "trial"))


@pytest.mark.parametrize("folder", STUDIES)
def test_a_merged_study_has_every_row_and_reports_the_same(folder):
    output_of("merge", folder, "--to", "merged")
    for table in COLUMNS:
        assert_same_rows(stored("merged", table), stored(FORMAT2 / folder, table))
    assert_reports(Path(folder).name, "merged")


def test_studies_merge_into_one_in_which_no_command_repeats_anything():
    folders = ["studies/auto", "studies/default-space", "studies/per-seed", "studies/grid"]
    output_of("merge", *folders, "--to", "merged")
    then, now = rows_in(*(FORMAT2 / folder for folder in folders)), rows_in("merged")
    # Studies of one file share its copy.
    assert now == then | {"data": now["data"]}
    assert set(now["data"]) == set(then["data"])
    assert [work_here(out="merged", **STUDIES[folder]) for folder in folders[1:]] == [0] * 3


@pytest.mark.parametrize(
    ("option", "column", "value"),
    [
        ("--method", "method", "clab"),
        ("--recipe", "recipe", EXPORTS["grid"]["recipe"]),
        ("--run", "run_id", stored(FORMAT2 / "studies/grid", "runs")[0]["run_id"]),
    ],
)
def test_remove_takes_out_the_runs_named_and_the_same_command_makes_them_again(option, column, value):
    folder = "studies/grid"
    runs = stored(folder, "runs")
    kept = {run["run_id"] for run in runs if run[column] != value}
    output_of("remove", folder, option, value, "--yes")
    for table in ("runs", "predictions", "curves"):
        assert_same_rows(stored(folder, table), [r for r in stored(FORMAT2 / folder, table) if r["run_id"] in kept])
    assert work_here(out=folder, **STUDIES[folder]) == len(runs) - len(kept) > 0
    assert set(study.results(folder)["run_id"].to_pylist()) == {run["run_id"] for run in runs}


@pytest.mark.parametrize("folder", ["studies/per-seed", "studies/stopped-in-runs"])
def test_remove_takes_out_a_search_and_frees_its_spaces_name(folder):
    output_of("remove", folder, "--search", "frozen-space", "--yes")
    assert not any(rows_in(folder).values())
    edit("frozen-space.yaml", "0.63", "0.65")
    work_here(out=folder, **STUDIES[folder])
    assert len(study.results(folder)) == 2


@pytest.mark.parametrize("folder", FINISHED)
def test_the_same_command_repeats_nothing(folder):
    assert work_here(out=folder, **FINISHED[folder]) == 0
    assert rows_in(folder) == rows_in(FORMAT2 / folder)
    assert_reports(Path(folder).name, folder)


@pytest.mark.parametrize("folder", FINISHED)
def test_one_more_seed_joins_each_group(folder):
    options, groups = FINISHED[folder], {run["group_id"] for run in stored(folder, "runs")}
    steps = work_here(out=folder, **options | {"seeds": options["seeds"] + 1})
    assert steps == len(groups) or "per_seed" in options
    found = sorted((run["group_id"], run["seed"]) for run in study.results(folder).to_pylist())
    assert found == sorted((group, seed) for group in groups for seed in range(options["seeds"] + 1))
    assert_keeps_its_rows(folder)


@pytest.mark.parametrize("folder", OF_AUTO)
def test_todays_auto_stands_beside_release_2s_and_is_the_one_exported(folder):
    before = {run["run_id"] for run in stored(folder, "runs")}
    work_here(out=folder, **OF_AUTO[folder])
    assert_keeps_its_rows(folder)
    assert len({winner["search_id"] for winner in stored(folder, "winners")}) == 2
    study.export(folder, "again")
    assert json.loads(Path("again/model.json").read_text())["run_id"] not in before


def test_more_trials_extend_the_same_search():
    folder = "studies/default-space"
    work_here(out=folder, **FINISHED[folder] | {"trials": 3})
    (search,) = {trial["search_id"] for trial in stored(FORMAT2 / folder, "trials")}
    assert sorted((t["search_id"], t["number"]) for t in stored(folder, "trials")) == [(search, n) for n in range(3)]
    assert_keeps_its_rows(folder)


def assert_same_outcome(folder, expected):
    """Where seeds are cross-validated, the confirmation now has their folds, and so other scores."""
    if expected["runs"][0]["cross_validated"]:
        expected = expected | {"winners": [{"number": winner["number"]} for winner in expected["winners"]]}
    assert_holds(outcome_of(folder), expected)


@pytest.mark.parametrize("folder", STOPPED)
def test_a_stopped_search_ends_as_an_undisturbed_one_did(folder):
    assert work_here(out=folder, **STOPPED[folder]) > 0
    assert_same_outcome(folder, OUTCOMES[folder])
    assert_keeps_its_rows(folder)
    assert work_here(out=folder, **STOPPED[folder]) == 0


def test_a_winners_recipe_names_the_runs_that_its_search_made():
    (recipe,) = Path("studies/auto/recipes").iterdir()
    assert work_here(dataset="bot", recipe=recipe, model=None, seeds=2, out="studies/auto") == 0


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


@pytest.mark.parametrize(
    ("folder", "change", "named"),
    [
        ("studies/grid", ("parts.yaml", "epochs: 2", "epochs: 3"), "epochs"),
        ("studies/grid", ("parts.py", "max(1)", "min(1)"), "parts"),
        ("studies/grid", ("encoder/vocab.txt", "yellow", "purple"), "encoder"),
        ("studies/grid", ("intents.csv", "jazz", "soul"), "intents"),
        ("studies/auto", ("bot/test.csv", "piano", "organ"), "bot"),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else value,
)
def test_a_change_under_the_same_name_is_refused(folder, change, named):
    edit(*change)
    with pytest.raises(study.BadInput, match=named):
        work_here(out=folder, **STUDIES[folder])
    assert rows_in(folder) == rows_in(FORMAT2 / folder)


@pytest.mark.parametrize(
    ("folder", "old", "new"),
    [("per-seed", "0.63", "0.65"), ("stopped-in-a-trial", "0.1,", "0.2,"), ("stopped-in-runs", "0.63", "0.65")],
)
def test_after_a_range_is_edited_the_search_goes_on_and_keeps_its_rows(folder, old, new):
    edit("frozen-space.yaml", old, new)
    folder = f"studies/{folder}"
    assert work_here(out=folder, **STUDIES[folder]) > 0
    assert_keeps_its_rows(folder)
    assert any(
        entry.get("revisions") for entry in json.loads(Path(folder, "study.json").read_text())["searches"].values()
    )


def test_after_an_edit_the_study_moves_aside_whole_and_its_winner_is_reused():
    folder = "studies/auto"
    edit("bot/train.csv", "jazz", "soul")
    work_here(out=folder, reuse=True, **OF_AUTO[folder])
    assert rows_in(f"{folder}.v1") == rows_in(FORMAT2 / folder)
    then, now = (json.loads(study.results(each)["settings"][0].as_py()) for each in (f"{folder}.v1", folder))
    assert len(stored(folder, "trials")) == 1
    used = {name: then["encoder"][name] for name in ("trained_layers", "epochs", "words", "characters", "views")}
    assert_holds(now, {"method": then["method"], "model": then["model"], "encoder": used}, tolerance=0)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_exported_model_gives_release_2s_answers(name):
    expected = pinned("exports")[name]
    # A study has its own copy of the rows.
    for path in ("intents.csv", "bot/train.csv"):
        Path(path).unlink()
    for model in (study.export(to="again", **EXPORTS[name]), study.load("again", allow_import="parts")):
        assert_holds(answers_of(model, [answer["text"] for answer in expected]), expected, tolerance=5e-3)


def test_a_study_with_out_of_scope_rows_exports():
    assert study.export("study", "again").intents == study.load("model").intents


@pytest.mark.parametrize("name", ANSWERS)
def test_a_stored_model_gives_the_same_answers(name):
    shutil.rmtree("encoder")
    model, expected = study.load(name), ANSWERS[name]
    texts, features = [answer["text"] for answer in expected], np.load("features.npz")[name]
    lines = list(map(json.loads, output_of("predict", name, *texts, "--explain", "--format", "jsonl").splitlines()))
    # CPUs differ in how they multiply whole numbers, enough to reorder what is near.
    tolerance = 0.05 if name == "int8" else 2e-3
    if name == "int8":
        expected = [answer | {"candidates": [{}] * 3, "examples": [{}] * 3} for answer in expected]
    assert_holds(answers_of(model, texts), expected, tolerance)
    assert_holds(lines, expected, tolerance)
    np.testing.assert_allclose(model.embed(texts), features, atol=tolerance)


# In release 2, these searches' folds learnt from more shots than the model, so their scores are no longer right.
WITH_OTHER_FOLDS = ["search with shots, intents.csv, split", "search with shots, bot, split"]


@pytest.mark.parametrize("name", [name for name in NEW if name not in WITH_OTHER_FOLDS])
def test_a_new_study_has_release_2s_ids_and_scores(name):
    work_here(out="new", **NEW[name])
    assert_same_outcome("new", OUTCOMES[name])


@pytest.mark.parametrize("name", WITH_OTHER_FOLDS)
def test_a_new_search_with_shots_has_release_2s_id_and_test_rows(name):
    work_here(out="new", **NEW[name])
    columns = ("search_id", "seed", "known_classes", "row", "label")
    runs = [{column: run[column] for column in columns} for run in OUTCOMES[name]["runs"]]
    assert_holds(outcome_of("new")["runs"], runs)
