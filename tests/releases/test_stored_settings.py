"""Settings that were stored before a later one was added. tests/releases/format1/study has no `encoder.words`."""

import json
import shutil
from pathlib import Path

import pytest

import study
from study.searching.standings import winner_behind
from study.store.writer import open_for_writing
from tests.releases.release1 import STOPPED, in_a_copy  # noqa: F401
from tests.support import ROOT, stored, work_here


def test_a_later_seed_of_an_older_searchs_winner_joins_its_group_and_keeps_its_estimate():
    work_here(dataset="intents.csv", recipe=next(Path("study/recipes").iterdir()), model=None, seeds=3, out="study")
    runs = study.results("study").to_pylist()
    assert (len(runs), len({run["params"] for run in runs}), len({run["settings"] for run in runs})) == (3, 1, 2)
    winner = max((t for t in stored("study", "trials") if t["state"] == "COMPLETE"), key=lambda t: t["value"])
    study.export("study", "again")
    assert f"the search estimated F1 at {winner['value']:.2f}" in Path("again/README.md").read_text()


@pytest.mark.parametrize(
    ("encoder", "number"),
    [({"epochs": 2, "words": 0}, 0), ({"words": 0.5, "epochs": 2.0}, 1), ({"epochs": 4}, 2), ({"epochs": 3}, None)],
)
def test_a_missing_setting_equals_its_default_and_nothing_else(encoder, number):
    winners = [
        {"search_id": "s", "trials_tried": 3, "number": index, "params": json.dumps({"encoder": params})}
        for index, params in enumerate([{"epochs": 2}, {"epochs": 2, "words": 0.5}, {}])
    ]
    found = winner_behind({"search_id": "s", "settings": json.dumps({"encoder": encoder})}, winners)
    assert (found and found["number"]) == number


def test_the_seeds_of_a_group_are_read_with_one_params(tmp_path):
    def group(runs):
        wanted = {
            "recipe": "default",
            "method": "adb",
            "dataset": "banking",
            "known_ratio": 0.5,
            "labeled_ratio": 1,
        }
        return [run for run in runs if wanted.items() <= run.items()]

    folder = shutil.copytree(ROOT / "docs/results", tmp_path / "mixed")
    as_stored = stored(folder, "runs")
    (fullest,) = {run["params"] for run in group(as_stored)}
    older = json.loads(fullest)
    del older["encoder"]["words"]
    for run in group(as_stored)[::3]:
        run["params"] = json.dumps(older, separators=(",", ":"))
    with open_for_writing(folder) as store:
        store.write("runs", "merged", as_stored)

    runs = study.results(folder).to_pylist()
    assert [run["params"] for run in group(runs)] == [fullest] * 10
    assert {run["params"] for run in group(stored(folder, "runs"))} > {fullest}
    assert len({(run["group_id"], run["params"]) for run in runs}) == len({run["group_id"] for run in runs})
    added = dict.fromkeys(runs[0].keys() - as_stored[0].keys())
    filled = {"params": None, "tuned_on": None, "search_seed": None}
    assert [run | filled for run in runs] == [run | added | filled for run in as_stored]
    assert all((run["tuned_on"] is None) == (run["search_id"] is None) for run in runs)
    assert all(run["search_seed"] == (0 if run["search_id"] else None) for run in runs)


def test_a_later_setting_that_leaves_its_default_is_a_change(refused):
    recipe = Path("parts.yaml")
    recipe.write_text(recipe.read_text() + "encoder.words: 0.5\n")
    assert "encoder.words was 0.0, and is 0.5" in refused(work_here, out="stopped/own-parts", **STOPPED["own-parts"])
