"""Release 1's ids, studies and models.

The tests of release 1 use only `import study`, the command line, stored files and `work_here`, so that no change
to the inside needs a change to them.
"""

import json
import shlex
from dataclasses import asdict
from pathlib import Path

import pytest

import study
from study.cli import app
from tests.release1 import NEW, STOPPED_IN_A_TRIAL, STOPPED_IN_RUNS, ids_of, in_a_copy, pinned, table  # noqa: F401
from tests.support import work_here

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


def go_on(folder, options):
    """The number of steps that the study still needed."""
    before = results_in(folder)
    (command,) = json.loads((folder / "study.json").read_text())["commands"]
    steps = work_here(out=folder, **options)
    finished = results_in(folder)
    assert before.items() < finished.items()
    assert work_here(out=folder, **options) == 0
    # With nothing left to do, the command starts no Ray.
    app([*shlex.split(command)[1:], "--out", str(folder)], standalone_mode=False)
    assert results_in(folder) == finished
    return steps


@pytest.mark.parametrize("name", STOPPED_IN_RUNS)
def test_a_study_stopped_among_its_runs_ends_with_release_1s_ids(name):
    folder, expected = Path("stopped", name), IDS["stopped"][name]
    missing = len(expected["runs"]) - len(table(folder, "runs"))
    assert go_on(folder, STOPPED_IN_RUNS[name]) == missing > 0
    assert ids_of(folder) == expected


@pytest.mark.parametrize("name", STOPPED_IN_A_TRIAL)
def test_a_search_stopped_in_a_trial_takes_it_up_and_runs_its_winner(name):
    """Which trial wins depends on the CPU, and the runs' ids with it."""
    folder, expected = Path("stopped", name), IDS["stopped"][name]
    # The trial's three folds, unless it is pruned, and two runs.
    assert 1 + 2 <= go_on(folder, STOPPED_IN_A_TRIAL[name]) <= 3 + 2
    assert {key: ids_of(folder)[key] for key in expected} == expected
    trials = table(folder, "trials").sort_by([("seed", "ascending"), ("number", "ascending")]).to_pylist()
    assert [json.loads(trial["proposal"]) for trial in trials] == IDS["proposals"][name]
    runs = table(folder, "runs").sort_by("seed").to_pylist()
    assert [run["seed"] for run in runs] == [0, 1]
    assert {run["search_id"] for run in runs} == {trial["search_id"] for trial in trials}
    for run in runs:
        rivals = [t for t in trials if (t["search_id"], t["state"]) == (run["search_id"], "COMPLETE")]
        winner = json.loads(max(rivals, key=lambda trial: trial["value"])["params"])
        for section in ("encoder", "boundary"):
            assert {key: json.loads(run["settings"])[section][key] for key in winner[section]} == winner[section]


def test_a_winners_recipe_names_the_runs_that_its_search_made():
    work_here(out="stopped/default-space", **STOPPED_IN_RUNS["default-space"])
    (recipe,) = Path("stopped/default-space/recipes").iterdir()
    assert work_here(dataset="intents.csv", recipe=recipe, model=None, seeds=2, out="stopped/default-space") == 0


def test_a_model_exported_from_release_1s_study_has_release_1s_id():
    folder = "stopped/own-parts"
    work_here(out=folder, **STOPPED_IN_RUNS["own-parts"])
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
