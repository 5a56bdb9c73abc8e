"""Settings that were stored before a later one was added. tests/format1/study has no `encoder.words`."""

import json
import shutil
from pathlib import Path

import pytest

import study
from study.cli import app
from study.store.trials import origin
from study.store.writer import open_for_writing
from tests.release1 import in_a_copy  # noqa: F401
from tests.support import ROOT, stored, work_here

OLD_SEARCH = {"dataset": "intents.csv", "space": "space.yaml", "model": None, "trials": 2, "out": "study"}


def test_a_seed_added_to_an_older_search_keeps_its_winner(capfd):
    work_here(seeds=3, **OLD_SEARCH)
    winner = max((t for t in stored("study", "trials") if t["state"] == "COMPLETE"), key=lambda t: t["value"])
    (added,) = (run for run in stored("study", "runs") if run["seed"] == 2)
    assert added["settings"] != winner["params"]
    estimate = f"the search estimated F1 at {winner['value']:.2f}"
    study.export("study", "again", seed=2)
    assert estimate in Path("again/README.md").read_text()
    # A report asks about one seed of the series.
    for run in stored("study", "runs"):
        if run["seed"] != 2:
            Path("study/runs", f"{run['run_id']}.arrow").unlink()
    app(["report", "study", "--format", "markdown"], standalone_mode=False)
    assert estimate in capfd.readouterr().out


@pytest.mark.parametrize(
    ("encoder", "number"),
    [({"epochs": 2, "words": 0}, 0), ({"words": 0.5, "epochs": 2.0}, 1), ({"epochs": 4}, 2), ({"epochs": 3}, None)],
)
def test_a_missing_setting_equals_its_default_and_nothing_else(encoder, number):
    trials = [
        {"search_id": "s", "state": "COMPLETE", "number": index, "params": json.dumps({"encoder": params})}
        for index, params in enumerate([{"epochs": 2}, {"epochs": 2, "words": 0.5}, {}])
    ]
    found = origin({"search_id": "s", "settings": json.dumps({"encoder": encoder})}, [], trials)
    assert (found and found["number"]) == number


def test_the_seeds_of_a_group_are_read_with_one_params(tmp_path):
    def group(runs):
        wanted = {"recipe": "paper", "method": "adb", "dataset": "banking", "known_ratio": 0.25, "labeled_ratio": 1}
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
    assert [run | {"params": None} for run in runs] == [run | added | {"params": None} for run in as_stored]


def test_a_later_setting_that_leaves_its_default_is_a_change(refused):
    space = Path("space.yaml")
    space.write_text(space.read_text().replace("epochs: 2", "epochs: 2\n  words: 0.5"))
    assert "encoder.words was 0.0, and is 0.5" in refused(work_here, seeds=2, **OLD_SEARCH)
