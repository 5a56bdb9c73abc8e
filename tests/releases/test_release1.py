"""Release 1's ids, studies and models."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

import study
from study.cli import app
from study.store.writer import open_for_writing
from tests.releases.release1 import NEW, STOPPED, ids_of, in_a_copy, pinned, table  # noqa: F401
from tests.support import stored, work_here

IDS = pinned("ids")


@pytest.mark.parametrize("name", NEW)
def test_a_new_study_has_release_1s_ids(name):
    work_here(out="new", **NEW[name])
    assert ids_of("new") == IDS["new"][name]


@pytest.mark.parametrize("name", IDS["datasets"])
def test_a_shipped_dataset_has_release_1s_digest(name, request):
    if name != "demo":
        request.getfixturevalue("benchmarks")
    work_here(dataset=name, table="datasets", out="new")
    assert list(json.loads(Path("new/study.json").read_text())["datasets"]) == [IDS["datasets"][name]]


def results_in(folder):
    """A file that is written again gets another inode or time, even with the same bytes."""
    return {path: (path.read_bytes(), path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("*/*.arrow")}


@pytest.mark.parametrize("name", STOPPED)
def test_a_command_in_a_stopped_study_adds_todays_results_beside_the_old_ones(name):
    folder, options = Path("stopped", name), STOPPED[name] | {"seeds": 1}
    before, old_searches = results_in(folder), {trial["search_id"] for trial in stored(folder, "trials")}
    old_trials = len(stored(folder, "trials"))
    work_here(out=folder, **options)
    assert before.items() <= results_in(folder).items()
    assert sum(trial["search_id"] in old_searches for trial in stored(folder, "trials")) == old_trials
    assert work_here(out=folder, **options) == 0

    def scores(study):
        runs = {run["run_id"]: run["settings"] for run in stored(study, "runs")}
        return {(runs[row["run_id"]], row["row"], row["score"]) for row in stored(study, "predictions")}

    if name in ("default-recipe", "per-seed", "default-space-in-a-trial"):
        work_here(out="fresh", **options)
        assert set() < scores("fresh") <= scores(folder)


def test_a_stopped_grid_of_the_users_own_recipe_ends_with_release_1s_ids():
    folder, expected = Path("stopped/own-parts"), IDS["stopped"]["own-parts"]
    missing = len(expected["runs"]) - len(table(folder, "runs"))
    assert work_here(out=folder, **STOPPED["own-parts"]) == missing > 0
    assert ids_of(folder) == expected


def test_shots_in_an_old_folder_tune_on_those_rows_alone_and_auto_applies_its_threshold():
    work_here(dataset="intents.csv", model="encoder", trials=1, shots=3, seeds=1, out="study")
    (winner,), (run,) = stored("study", "winners"), (run for run in study.results("study").to_pylist() if run["shots"])
    assert winner["shots"] == 3
    assert json.loads(run["settings"])["boundary"]["shift"] != 0


def test_reading_changes_nothing_and_the_first_write_keeps_the_report(capfd):
    def report():
        capfd.readouterr()
        app(["report", "study", "--format", "json"], standalone_mode=False)
        return capfd.readouterr().out

    manifest = Path("study/study.json")
    stored_text, before = manifest.read_text(), report()
    assert manifest.read_text() == stored_text
    with open_for_writing(Path("study")) as store:
        store.save_manifest()
    assert json.loads(manifest.read_text())["format"] == 2
    assert report() == before


def test_a_winners_recipe_names_the_runs_that_its_search_made():
    (recipe,) = Path("study/recipes").iterdir()
    assert work_here(dataset="intents.csv", recipe=recipe, model=None, seeds=2, out="study") == 0


def test_an_old_winner_can_be_reused():
    best = max((t for t in stored("study", "trials") if t["state"] == "COMPLETE"), key=lambda t: t["value"])
    work_here(dataset="intents.csv", space="space.yaml", model=None, reuse=True, seeds=0, out="study")
    (winner,) = stored("study", "winners")
    assert json.loads(best["params"])["encoder"].items() <= json.loads(winner["params"])["encoder"].items()


def test_a_model_exported_from_release_1s_study_has_release_1s_id():
    folder = "stopped/own-parts"
    work_here(out=folder, **STOPPED["own-parts"])
    study.export(folder, "again", method="parts:Smoothed+parts:TopLogit", seed=1, allow_import="parts")
    then, now = (json.loads(Path(name, "model.json").read_text()) for name in ("parts-model", "again"))
    assert (now["run_id"], now["intents"]) == (then["run_id"], then["intents"])


def approximately(expected):
    """A distance near 0 is the root of a rounding error, hence so wide a tolerance."""
    if isinstance(expected, dict):
        return {key: approximately(value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [approximately(value) for value in expected]
    return pytest.approx(expected, abs=2e-3) if isinstance(expected, float) else expected


def cut_to(found, expected):
    """Without the fields that later releases add."""
    if isinstance(expected, dict):
        return {key: cut_to(found[key], value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [cut_to(*pair) for pair in zip(found, expected, strict=True)]
    return found


@pytest.mark.parametrize("model", pinned("answers"))
def test_an_old_model_gives_the_same_answers(model, capfd):
    expected = pinned("answers")[model]
    texts = [answer["text"] for answer in expected]
    predictions = study.load(model, allow_import="parts").predict(texts, explain=True)
    assert cut_to([asdict(prediction) for prediction in predictions], expected) == approximately(expected)
    app(["predict", model, *texts, "--explain", "--format", "jsonl", "--allow-import", "parts"], standalone_mode=False)
    lines = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert cut_to(lines, expected) == approximately(expected)


def test_an_old_models_own_detector_is_imported_only_if_allowed():
    with pytest.raises(study.BadInput, match="--allow-import parts"):
        study.load("parts-model")
