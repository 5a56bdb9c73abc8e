"""What the tests of release 2 share. tests/releases/format2/README.md describes its files.

They use only `import study`, the command line, the documented names of `trainers`, stored files and `work_here`,
so that no change to the inside needs a change to them.
"""

import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from typer.testing import CliRunner

from study.cli import app
from tests.support import stored

FORMAT1, FORMAT2 = (Path(__file__).parent / name for name in ("format1", "format2"))
_FROM_FORMAT1 = ("intents.csv", "defaults.yaml", "recipe.yaml", "parts.yaml", "parts.py", "recording_parts.py")

_INTENTS = {"dataset": "intents.csv", "model": None, "seeds": 2}
_SHIPPED_SPACE = _INTENTS | {"model": "encoder", "trials": 2}
_OWN_SPACE = _INTENTS | {"space": "frozen-space.yaml", "trials": 2}

# The stored studies, by folder. The space of these two has changed since.
OF_AUTO = {
    "study": _SHIPPED_SPACE | {"seeds": 1, "add": "marked.csv", "unknown_label": "oos"},
    "studies/auto": _SHIPPED_SPACE | {"dataset": "bot"},
}
FINISHED = {
    "studies/default-space": _SHIPPED_SPACE | {"space": "default", "method": "clab"},
    "studies/per-seed": _OWN_SPACE | {"per_seed": True},
    "studies/grid": _INTENTS
    | {
        "recipe": "parts.yaml",
        "method": "parts:Smoothed+parts:TopLogit,clab",
        "allow_import": "parts",
        "known_ratio": 0.75,
        "shots": "2,4",
        "set": {"encoder.dropout": 0.2},
        "sweep": {"boundary.options.share": [0.1, 0.3]},
    },
}
STOPPED = {
    "studies/stopped-in-a-trial": _OWN_SPACE | {"set": {"encoder.all_rows": True}},
    "studies/stopped-in-runs": _OWN_SPACE | {"shots": 5},
}
STUDIES = OF_AUTO | FINISHED | STOPPED

EXPORTS = {
    "auto": {"folder": "studies/auto"},
    "auto, for a rate": {"folder": "studies/auto", "max_false_reject": 0.2},
    "default-space": {"folder": "studies/default-space"},
    "default-space, calibrated": {
        "folder": "studies/default-space",
        "calibrate": "bot/test.csv",
        "max_false_reject": 0.25,
    },
    "per-seed": {"folder": "studies/per-seed", "seed": 1},
    "grid": {
        "folder": "studies/grid",
        "method": "parts:Smoothed+parts:TopLogit",
        "recipe": "parts[boundary.options.share=0.3,encoder.dropout=0.2]",
        "shots": 4,
        "allow_import": "parts",
    },
}

# These name their own recipes and spaces, so that a change to a shipped one changes no new study.
_WORK = {
    "run": _INTENTS | {"recipe": "frozen.yaml"},
    "run with shots": _INTENTS | {"recipe": "frozen.yaml", "method": "ce+neighbours", "shots": 3},
    "run with ratios": _INTENTS | {"recipe": "frozen.yaml", "method": "adb", "known_ratio": 0.75, "labeled_ratio": 0.6},
    "trained run": _INTENTS | {"recipe": "recipe.yaml", "method": "clab", "seeds": 1},
    "search": _OWN_SPACE,
    "search with shots": _OWN_SPACE | {"shots": 4, "seeds": 1},
}
NEW = {
    f"{name}, {dataset}, {'all rows' if all_rows else 'split'}": options
    | {"dataset": dataset, "set": {"encoder.all_rows": all_rows}}
    for name, options in _WORK.items()
    for dataset in ("intents.csv", "bot")
    for all_rows in (False, True)
}
# On forty rows, no trial can prove itself better than the start.
NEW["search that gains"] = _OWN_SPACE | {
    "dataset": "demo",
    "known_ratio": 0.4,
    "seeds": 1,
    "set": {"encoder.words": 0.1, "encoder.characters": {"choices": [0.05, 0.8]}},
}


def copy_to(folder):
    shutil.copytree(FORMAT2, folder)
    shutil.copytree(FORMAT1 / "encoder", folder / "encoder")
    for name in _FROM_FORMAT1:
        shutil.copy(FORMAT1 / name, folder)
    shutil.copy(FORMAT1 / "intents.csv", folder / "bot/train.csv")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_to(tmp_path / "format2"))
    # Some CPUs would compute in bf16.
    monkeypatch.setenv("STUDY_FP32", "1")
    # A user's module is imported from the current folder, and the next test has another.
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for module in ("parts", "recording_parts"):
        sys.modules.pop(module, None)


def pinned(name):
    return json.loads((FORMAT2 / f"{name}.json").read_text())


def output_of(*arguments):
    ended = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert ended.exit_code == 0, ended.output
    return ended.stdout


def answers_of(model, texts):
    return [asdict(prediction) for prediction in model.predict(texts, explain=True)]


def outcome_of(folder):
    """A study's ids and scores, without what depends on the clock or the CPU."""
    runs = []
    predictions = stored(folder, "predictions")
    for run in sorted(stored(folder, "runs"), key=lambda run: run["seed"]):
        rows = sorted((p for p in predictions if p["run_id"] == run["run_id"]), key=lambda p: p["row"])
        settings = json.loads(run["settings"])
        # A fitted shift is part of the ids, and its last digit depends on the CPU.
        ids = () if settings["boundary"].get("shift") else ("run_id", "group_id")
        columns = (*ids, "search_id", "recipe", "seed", "known_classes", "cross_validated", "accuracy", "f1_all")
        by_row = {name: [row[name] for row in rows] for name in ("row", "label", "predicted", "distance", "score")}
        runs.append({name: run[name] for name in columns} | by_row)
    trials = sorted(stored(folder, "trials"), key=lambda trial: trial["number"])
    of_winners = ("number", "contender", "start_stays", "value", "start_value", "gain", "gain_low", "gain_high")
    return {
        "runs": runs,
        "trials": [{name: trial[name] for name in ("search_id", "state", "value", "rankings")} for trial in trials],
        "winners": [{name: winner[name] for name in of_winners} for winner in stored(folder, "winners")],
    }


def assert_holds(found, expected, tolerance=2e-3, path="it"):
    """Later releases may add fields. A distance near 0 is the root of a rounding error, hence so wide a tolerance."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, tolerance, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, tolerance, f"{path}[{place}]")
    else:
        wanted = pytest.approx(expected, abs=tolerance) if isinstance(expected, float) else expected
        assert found == wanted, f"{path} is {found!r}, and was {expected!r}"
