"""The docs' notebooks in a real kernel."""

import json
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from tests.support import ROOT, TINY, stored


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
def test_the_colab_notebook_goes_from_its_install_to_an_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    search = "study search --dataset intents.csv --time 90s"
    replacements = {
        "--quiet git+URL": f"--dry-run --no-index --no-build-isolation {ROOT}",
        search: f"{search} --model {TINY} --trials 1 --seeds 1 --folds 2 --executor process",
    }
    installed, *_, answers = executed("colab.ipynb", tmp_path, replacements)
    assert "Would install open-intent-study" in installed["stdout"]
    assert answers["text/plain"].startswith("['set_alarm', ")
    assert len(stored(tmp_path / "studies/intents", "runs")) == 1


@pytest.mark.slow
def test_a_notebook_searches_a_data_frame_with_a_detector_from_a_cell(tmp_path):
    quick = {"trials=8, seeds=2": f"trials=2, seeds=1, folds=2, concurrency=1, model='{TINY}'"}
    *_, trials, report, accepted, groups = executed("python.ipynb", tmp_path, quick)
    assert "COMPLETE" in trials["text/html"]
    assert "encoder.learning_rate" in trials["text/html"]
    page = report["text/html"]
    assert "ce+__main__:Margin" in page
    assert "boundary.options.weight" in page
    assert "<img" in page
    assert "<html" not in page
    assert 0 < float(accepted["text/plain"]) < 100
    assert groups["text/plain"].startswith("[(")
