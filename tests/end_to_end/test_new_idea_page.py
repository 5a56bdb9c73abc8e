"""The modules and commands of docs/new-idea.md."""

import re
import shlex
import shutil
import subprocess
from collections import Counter
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import study
from study.data.loading import load_dataset
from tests.support import ROOT, TINY, as_whole, code_blocks, run_in_new_process, run_study, stored
from trainers.batches import Batch
from trainers.features import Features

PAGE = (ROOT / "docs/new-idea.md").read_text()
MODULES = code_blocks("new-idea.md", "python")
COMMANDS = [shlex.split(line) for block in code_blocks("new-idea.md", "sh") for line in block.splitlines()]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_page_goes_from_a_detector_to_a_compiled_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(code_blocks("tutorial-research.md", "python")[0])
    run, report, compile_it, remove = COMMANDS[:4]
    quick = ["--model", TINY, "--seeds", 2, "--set", "encoder.epochs=1", "--executor", "process"]
    swept = run_in_new_process(*run[1:], *quick, env={"COLUMNS": "200"})
    assert swept.returncode == 0, swept.stderr
    assert re.search(r"Method +temperature +F1 all +AUROC +FPR95", swept.stdout)
    assert Counter(row["method"] for row in stored("studies/demo", "runs")) == {"adb": 2, "ce+mine:Energy": 6}
    assert Path("studies/demo/figures/sweep.png").stat().st_size > 5000

    assert run_study(*report[1:]).returncode == 0
    assert subprocess.run(compile_it, capture_output=True, input=b"").returncode == 0
    assert Path("table.pdf").exists()
    table = Path("table.tex").read_text()
    assert (table.count("Energy (ours)"), table.count("\\label{"), table.count("not run")) == (6, 2, 0)

    Path("mine.py").write_text(Path("mine.py").read_text() + "# edited\n")
    assert "has changed" in run_study(*run[1:], *quick, "--dry-run").stderr
    assert run_study(*remove[1:]).returncode == 0
    assert "6 runs missing" in run_study(*run[1:], *quick, "--dry-run").stdout


@pytest.mark.slow
def test_the_pages_class_of_synthetic_unknowns_reaches_its_detector_and_the_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("spliced.py").write_text(MODULES[-1])
    run, export, predict = (command[1:] for command in COMMANDS[4:])
    quick = ["--model", TINY, "--seeds", 1, "--set", "encoder.learning_rate=2e-3", "--executor", "process"]
    ended = run_study(*run, *quick)
    assert ended.returncode == 0, ended.stderr
    ended = run_in_new_process(*export)
    assert ended.returncode == 0, ended.stderr
    assert "Peru" in run_in_new_process(*predict).stdout
    model, (row,) = study.load("model", allow_import=["spliced"]), stored("spliced", "runs")
    texts = [each.text for each in load_dataset("demo").test]
    scores = {each["row"]: each["score"] for each in stored("spliced", "predictions")}
    assert [each.score for each in as_whole(model).predict(texts)] == pytest.approx(
        [*map(scores.get, range(len(texts)))], abs=0.1
    )
    # It starts at random, which in 128 dimensions is a cosine of about 0.1.
    unknown = model.boundary.detector.learned["unknown"]
    assert (model.embed(texts) @ unknown).mean() > 0.3 * np.linalg.norm(unknown)
    assert row["auroc"] > 55


def test_the_page_has_every_field_that_a_part_is_handed():
    assert all(f"| `{field.name}` |" in PAGE for kind in (Features, Batch) for field in fields(kind))
