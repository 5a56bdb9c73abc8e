"""What the tests of release 3 share. tests/releases/format3/README.md describes its files.

They use only `import study`, the command line, the documented names of `trainers`, stored files and `work_here`,
so that no change to the inside needs a change to them.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.releases.release2 import FORMAT1, FORMAT2

FORMAT3 = Path(__file__).parent / "format3"

_INTENTS = {"dataset": "intents.csv", "model": None}
_SEARCH = _INTENTS | {"space": "space.yaml", "trials": 3, "seeds": 2}

# The options of the stored studies, by folder.
FINISHED = {
    "studies/run": _INTENTS
    | {
        "recipe": "trained.yaml",
        "method": "kccl+kernel,knncl,elidecide,later_parts:Reversals+later_parts:ExtraClass,later_parts:Twins+adb",
        "allow_import": "later_parts",
        "known_ratio": 0.75,
        "seeds": 1,
    },
    "studies/search": _SEARCH | {"dataset": "nlu.yml", "space": "bot-space.yaml"},
}
STOPPED = {"studies/stopped": _SEARCH}
STUDIES = FINISHED | STOPPED

# The options with which the stored models were exported, by folder.
EXPORTS = {
    "models/plain": {"folder": "studies/search"},
    "models/trained": {"folder": "studies/run", "method": "kccl+kernel"},
    "models/own-parts": {
        "folder": "studies/run",
        "method": "later_parts:Reversals+later_parts:ExtraClass",
        "allow_import": "later_parts",
    },
}
MODELS = (*EXPORTS, "models/updated")


def copy_to(folder):
    shutil.copytree(FORMAT3, folder)
    shutil.copytree(FORMAT1 / "encoder", folder / "encoder")
    for path in (FORMAT1 / "intents.csv", FORMAT2 / "frozen.yaml", FORMAT2 / "bot/test.csv"):
        shutil.copy(path, folder)
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_to(tmp_path / "format3"))
    # Some CPUs would compute in bf16.
    monkeypatch.setenv("STUDY_FP32", "1")
    # A user's module is imported from the current folder, and the next test has another.
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("later_parts", None)


def pinned(name):
    return json.loads((FORMAT3 / f"{name}.json").read_text())
