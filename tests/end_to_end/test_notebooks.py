"""The docs' notebooks in a real kernel, and what else Python callers hand over as objects."""

import json
import subprocess
import sys
from pathlib import Path

import datasets
import nbclient
import nbformat
import pandas as pd
import pyarrow as pa
import pytest

import study
from study.operations.in_memory import InMemory
from study.operations.planning import make_plan
from study.requests import RunRequest
from tests.support import ROOT, TINY, demo_rows, stored


def executed(name, folder, replacements):
    """What each code cell gave, by kind."""
    text = (ROOT / "docs" / name).read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, json.dumps(new)[1:-1])
    notebook = nbformat.reads(text, 4)
    # Sockets in a folder, so that nothing listens on a port.
    client = nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(folder)}})
    client.create_kernel_manager().transport = "ipc"
    client.km.ip = str(folder / "kernel")
    client.execute()
    return [
        {"stdout": "".join(output.get("text", "") for output in cell.outputs)}
        | (cell.outputs or [{}])[-1].get("data", {})
        for cell in notebook.cells
        if cell.cell_type == "code"
    ]


@pytest.mark.slow
def test_the_colab_notebook_runs_the_readmes_search(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    search = "study search --dataset intents.csv --time 90s"
    assert search in (ROOT / "README.md").read_text()
    replacements = {
        "--quiet git+URL": f"--dry-run --no-index --no-build-isolation {ROOT}",
        search: f"{search} --model {TINY} --trials 1 --seeds 1 --folds 2",
    }
    installed, *_, answers = executed("colab.ipynb", tmp_path, replacements)
    assert "Would install study" in installed["stdout"]
    assert answers["text/plain"].startswith("['set_alarm', ") and len(stored(tmp_path / "studies/intents", "runs")) == 1


@pytest.mark.slow
def test_a_notebook_searches_a_data_frame_with_a_detector_from_a_cell(tmp_path):
    quick = {"trials=8, seeds=2": f"trials=2, seeds=1, folds=2, concurrency=1, model='{TINY}'"}
    *_, trials, report, accepted, groups = executed("python.ipynb", tmp_path, quick)
    assert "COMPLETE" in trials["text/html"] and "encoder.learning_rate" in trials["text/html"]
    page = report["text/html"]
    assert "ce+__main__:Margin" in page and "boundary.options.weight" in page and "<img" in page and "<html" not in page
    assert 0 < float(accepted["text/plain"]) < 100 and groups["text/plain"].startswith("[(")


def planned(**options):
    in_memory = InMemory.taken_from(options := {"model": TINY, "seeds": 1, "out": "absent"} | options)
    return make_plan(RunRequest.of(options), in_memory)


def test_every_kind_of_table_gives_the_rows_that_a_file_gives(bot_file):
    frame = pd.DataFrame(demo_rows(6), columns=["text", "label"], index=range(500, 320, -1))
    hub = datasets.Dataset.from_pandas(frame).class_encode_column("label")
    expected = planned(dataset=bot_file).inputs.datasets["bot"].digest
    for table in (
        frame.assign(notes=[1, "a", None] * 60),
        frame.astype({"label": "category"}),
        frame.to_dict("list"),
        pa.table(frame),
        hub,
        hub.select(range(179, -1, -1)).select(range(179, -1, -1)),
    ):
        assert planned(dataset=table).inputs.datasets["table"].digest == expected
    splits = planned(dataset=datasets.DatasetDict(train=hub.select(range(120)), test=hub.select(range(120, 180))))
    assert [row.label for row in splits.inputs.datasets["table"].test] == list(frame.label[120:])


def test_two_tables_do_not_share_a_study():
    tables = (pd.DataFrame(demo_rows(intents), columns=["text", "label"]) for intents in (4, 5, 4))
    first, second, again = (planned(dataset=table, out=None).folder for table in tables)
    assert first == again != second


def test_objects_of_the_wrong_kind_get_a_message(refused, bot_file):
    assert "Your table: " in (message := refused(planned, dataset=pd.DataFrame({"a": [1], "b": [2]})))
    assert "/tmp" not in message
    assert "can't be read" in refused(planned, dataset={"text": ["a"], "label": []})
    assert "--dataset is" in refused(planned, dataset=[["a", "b"]])
    assert "'ce+builtins:dict'" in refused(planned, dataset=bot_file, method=dict)
    assert "Run the cell" in refused(planned, dataset=bot_file, method="ce+__main__:Absent")
    assert "encoder.epoch" in refused(planned, dataset=bot_file, recipe={"encoder": {"epoch": 1}})
    assert "has a type as its value" in refused(planned, dataset=bot_file, recipe={"method": dict})
    assert "Give its folder" in refused(study.evaluate, 3, bot_file)


CELL = """
import numpy as np
from study.fitting.cell_code import cell_digest
from trainers.detectors import Detector
SCALE, options, NAMES = np.array([1.5]), "unused", {"a", "b", "c"}
def helper(x):
    return [SCALE * x + 1 for _ in NAMES]
class Own(Detector):
    def judge(self, state, features):
        return helper(super().judge(self.options))
print(cell_digest(Own))
"""


def test_a_cells_digest_outlasts_the_kernel_and_follows_all_that_the_class_uses():
    edits = ("", ""), ("import numpy", "\n\nimport numpy"), ('"unused"', "3"), ("1.5", "2.5"), ("+ 1", "- 1")
    runs = [subprocess.Popen([sys.executable, "-c", CELL.replace(*edit)], stdout=subprocess.PIPE) for edit in edits]
    first, *others = (run.communicate()[0] for run in runs)
    assert first and [digest == first for digest in others] == [True, True, False, False]
