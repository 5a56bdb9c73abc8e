"""What this version stores must keep opening."""

import json
import shutil

import pytest

import study
from tests.support import ROOT, stored, work_here

FORMAT_2 = ROOT / "tests/format2"
SEARCH = {"dataset": "intents.csv", "add": "marked.csv", "unknown_label": "oos", "model": "encoder", "trials": 2}


@pytest.mark.parametrize(("name", "tolerance"), [("model", 1e-3), ("int8", 0.05)])
def test_a_model_gives_its_stored_answers(name, tolerance):
    expected = json.loads((FORMAT_2 / "answers.json").read_text())[name]
    for then, now in zip(expected, study.load(FORMAT_2 / name).predict(each["text"] for each in expected), strict=True):
        assert (now.intent, now.nearest) == (then["intent"], then["nearest"])
        assert (now.score, now.confidence) == pytest.approx((then["score"], then["confidence"]), abs=tolerance)


@pytest.mark.slow
def test_a_study_resumes_and_exports(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FORMAT_2, tmp_path / "copy"))
    shutil.copytree(ROOT / "tests/format1/encoder", "encoder")
    shutil.copy(ROOT / "tests/format1/intents.csv", ".")
    assert [work_here(seeds=seeds, out="study", **SEARCH) for seeds in (1, 2)] == [0, 1]
    assert len({run["group_id"] for run in stored("study", "runs")}) == 1
    assert study.export("study", "again").intents == study.load("model").intents
