"""What release 2 added for programs to rely on. test_release1_interface.py has what both releases share."""

import csv
import http.client
import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import study
from tests.releases.release2 import assert_holds, in_a_copy, output_of, pinned  # noqa: F401
from tests.support import stored, work_here

SETTINGS, ANSWERS = pinned("settings"), pinned("answers")
RUN = {"dataset": "intents.csv", "recipe": "defaults.yaml", "model": None, "seeds": 1, "out": "new"}


def test_own_parts_read_every_setting_at_its_default(tmp_path, monkeypatch):
    # An encoder from the cache would not call the loss.
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    method = "recording_parts:RecordingLoss+recording_parts:RecordingDetector"
    work_here(method=method, allow_import="recording_parts", **RUN)
    loss, detector = (json.loads(Path(name).read_text())["settings"] for name in ("loss.json", "detector.json"))
    assert {"encoder": loss, "boundary": detector} == SETTINGS


def test_a_recipe_that_spells_out_every_default_is_the_same_recipe():
    work_here(**RUN)
    Path("defaults.yaml").write_text(Path("defaults.yaml").read_text() + yaml_of(SETTINGS))
    assert work_here(**RUN) == 0


def yaml_of(sections):
    return "".join(f"{name}: {json.dumps(section)}\n" for name, section in sections.items())


def test_an_own_loss_is_handed_the_training_set_before_each_epoch(tmp_path, monkeypatch):
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    addition = """
class Counting(Smoothed):
    def start_epoch(self, encode):
        with open("epochs.txt", "a") as file:
            print(*(list(each.shape) for each in encode()), file=file)
"""
    Path("parts.py").write_text(Path("parts.py").read_text() + addition)
    work_here(**RUN | {"recipe": "parts.yaml", "method": "parts:Counting+adb", "allow_import": "parts"})
    assert Path("epochs.txt").read_text().splitlines() == ["[24, 16] [24]"] * 2


READING = {"layout": None, "language": None}
OF_SEARCH_AND_RUN = READING | {
    "dataset": "intents.csv",
    "add": "marked.csv",
    "unknown_label": "oos",
    "seed": 1,
    "shots": 5,
    "labeled_ratio": 1,
    "update": True,
    "track": None,
    "model": "encoder",
    "out": "new",
}
KEYWORDS = {
    "search": {
        "space": "frozen-space.yaml",
        "trials": 1,
        "time": "1h",
        "sampler": "grid",
        "metric": "auroc",
        "reuse": False,
    },
    "run": {"recipe": "frozen.yaml", "sweep": {"boundary.keep": [0.7]}, "executor": "process"},
}


@pytest.mark.parametrize("name", KEYWORDS)
def test_search_and_run_take_their_keywords(name):
    keywords = OF_SEARCH_AND_RUN | KEYWORDS[name]
    # With nothing left to do, the call starts no Ray.
    work_here(**keywords)
    assert getattr(study, name)(**keywords) == Path("new")
    assert study.results("new").select(["seed", "shots"]).to_pylist() == [{"seed": 1, "shots": 5}]


def test_export_and_load_take_their_keywords():
    Path("log.txt").write_text("".join(f"wake me at {minute} past six\n" for minute in range(50)))
    keywords = {"shots": 0, "traffic": "log.txt", "open_share": 0.4, "min_precision": None, "onnx": None}
    study.export("studies/per-seed", "again", **keywords, **READING)
    (run,) = (run for run in stored("studies/per-seed", "runs") if run["seed"] == 0)
    model = study.load("again", "parts", device="cpu", threads=2)
    assert model.intents == run["known_classes"]
    # The words are as wide as the encoder.
    assert model.embed(texts="will it rain").shape == (1, 32)


def test_evaluate_gives_its_fields():
    found = output_of("evaluate", "model", "bot/test.csv", "--against", "trained", "--format", "json")
    assert_holds(json.loads(found), pinned("evaluation"), tolerance=0.05)


@pytest.mark.parametrize(
    ("command", "header"),
    [
        (
            "predict model --input bot/test.csv --explain --keep-columns",
            "text intent nearest score second third closest_example truncated confidence label",
        ),
        ("discover model intents.csv --all --groups 2", "text label group times keywords nearest"),
    ],
)
def test_a_csv_has_its_columns(command, header):
    found = next(csv.reader(output_of(*command.split(), "--format", "csv").removeprefix("\ufeff").splitlines()))
    assert [name for name in found if name in header.split()] == header.split()


def test_discover_gives_its_fields():
    lines = output_of("discover", "model", "intents.csv", "--all", "--groups", 2, "--format", "jsonl").splitlines()
    assert len(lines) == 40
    assert all({"text", "group", "size", "keywords", "nearest"} <= json.loads(line).keys() for line in lines)


@pytest.fixture
def ask(monkeypatch):
    monkeypatch.setenv("STUDY_TOKEN", "open-sesame")
    command = [sys.executable, "-P", "-m", "study", "serve", "model", "--port", "0", "--log", "log.jsonl"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:

        def answer(path, body=None, token="open-sesame"):
            headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
                response = connection.getresponse()
                text = response.read().decode()
                return response.status, json.loads(text) if "json" in response.getheader("Content-Type") else text

        try:
            port = next(int(found[1]) for line in server.stderr if (found := re.search(r"127.0.0.1:(\d+)", line)))
            yield answer
        finally:
            server.kill()


@pytest.mark.slow
def test_the_server_has_its_routes_and_fields(ask):
    expected = [{name: value for name, value in each.items() if name != "examples"} for each in ANSWERS["model"]]
    texts = [each["text"] for each in expected]
    assert_holds(ask("/predict", {"texts": texts}), [200, {"predictions": expected}])
    logged = [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]
    assert_holds(
        logged, [{"text": e["text"], "predicted": e["intent"], "confidence": e["confidence"]} for e in expected]
    )
    assert all("time" in line for line in logged)

    for each in expected:
        ranking = [{"name": near["intent"], "confidence": near["confidence"]} for near in each["candidates"]]
        if each["intent"] is None:
            ranking.insert(0, {"name": "nlu_fallback", "confidence": 1 - each["confidence"]})
        parsed = {"text": each["text"], "intent": ranking[0], "entities": [], "intent_ranking": ranking}
        message = {"text": each["text"], "message_id": "1", "token": "open-sesame"}
        assert_holds(ask("/model/parse", message, token=None), [200, parsed])

    assert_holds(ask("/health", token=None), [200, {"status": "ok"}])
    assert ask("/docs", token=None)[0] == 200
    assert [ask("/predict", {"texts": texts}, token=None)[0], ask("/predict", {"texts": 1})[0]] == [401, 422]
    status, metrics = ask("/metrics?token=open-sesame", token=None)
    names = "requests_total request_seconds_count batch_texts_count texts_total unknown_texts_total unknown_share"
    assert status == 200
    assert [name for name in names.split() if f"\nstudy_{name}" not in metrics] == []
