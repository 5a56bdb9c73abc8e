"""What the tests of release 1 share. tests/releases/format1/README.md describes its files."""

import json
import shutil
import sys
from pathlib import Path

import pyarrow.dataset
import pytest

FORMAT1 = Path(__file__).parent / "format1"

_INTENTS = {"dataset": "intents.csv", "model": None, "seeds": 2}
_OWN_PARTS = _INTENTS | {
    "recipe": "parts.yaml",
    "method": "parts:Smoothed+parts:TopLogit,ce+parts:TopLogit,parts:Smoothed+msp",
    "allow_import": "parts",
}
_ONE_POINT = _INTENTS | {"space": "one-point.yaml", "trials": 1, "folds": 2, "metric": "f1"}

# These name their own recipes, so that a change to a shipped one changes no id of a new study.
NEW = {
    "grid": _INTENTS | {"recipe": "recipe.yaml", "method": "clab,adb", "known_ratio": 0.5, "labeled_ratio": "0.5,1"},
    "changed recipe": _INTENTS | {"recipe": "recipe.yaml", "model": "encoder", "set": {"encoder.dropout": 0.2}},
    "table": _INTENTS | {"recipe": "recipe.yaml", "table": "contrastive", "known_ratio": 0.5, "seeds": 1},
    "search": _ONE_POINT,
    "per-seed search": _ONE_POINT | {"per_seed": True, "open_share": 0.4, "metric": "accuracy"},
    "own parts": _OWN_PARTS,
}

_DEFAULT_SPACE = _INTENTS | {"model": "encoder", "trials": 2}
_PER_SEED = _INTENTS | {"space": "per-seed.yaml", "trials": 2, "per_seed": True}

# The folders under stopped/.
STOPPED = {
    "default-space": _DEFAULT_SPACE,
    "per-seed": _PER_SEED,
    "default-recipe": _INTENTS | {"model": "encoder"},
    "own-parts": _OWN_PARTS,
    "default-space-in-a-trial": _DEFAULT_SPACE,
    "per-seed-in-a-trial": _PER_SEED,
    "default-space-clab": _DEFAULT_SPACE | {"method": "clab", "trials": 1},
}


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FORMAT1, tmp_path / "format1"))
    # A user's module is imported from the current folder, and the next test has another.
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for module in ("parts", "recording_parts"):
        sys.modules.pop(module, None)


def pinned(name):
    return json.loads((FORMAT1 / f"{name}.json").read_text())


def table(folder, name):
    return pyarrow.dataset.dataset(Path(folder, name), format="arrow").to_table()


def ids_of(folder):
    """All in a study that names something. None of it depends on the CPU."""
    columns = {
        "runs": ["run_id", "group_id", "search_id", "method", "recipe", "seed", "data_digest", "model_digest"],
        "trials": ["search_id", "number", "space", "seed", "metric", "open_share"],
    }
    ids = {
        name: sorted(" | ".join(map(str, row.values())) for row in table(folder, name).select(wanted).to_pylist())
        for name, wanted in columns.items()
        if Path(folder, name).exists()
    }
    manifest = json.loads(Path(folder, "study.json").read_text())
    return ids | {
        "digests": {
            f"{kind} '{name}'": digest
            for entry in (*manifest["groups"].values(), *manifest["searches"].values())
            for kind, digests in entry["inputs"].items()
            for name, digest in digests.items()
        },
        "seeds": {group: entry["seeds"] for group, entry in manifest["groups"].items()},
        "recipes": sorted(path.name for path in Path(folder).glob("recipes/*.yaml")),
    }


def parameters_of(command):
    """A command's options by flag, and its arguments by position."""
    found = {}
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        facts = {
            "default": None if parameter.default in ((), []) else parameter.default,
            "takes_value": not getattr(parameter, "is_flag", False),
            "repeats": parameter.multiple or parameter.nargs == -1,
            "required": parameter.required,
        }
        names = [f"argument {arguments.index(parameter) + 1}"] if parameter in arguments else parameter.opts
        found |= dict.fromkeys([*names, *parameter.secondary_opts], facts)
    return found
