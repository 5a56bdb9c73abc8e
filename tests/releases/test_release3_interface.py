"""What release 3 added for programs to rely on. test_release1_interface.py pins its options and columns."""

import csv
import http.client
import json
import pickle
import re
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from sklearn.base import clone

import study
from tests.releases.release2 import FORMAT2, assert_holds, output_of
from tests.releases.release3 import in_a_copy, pinned  # noqa: F401
from tests.support import COMMAND, stored, wait_until, work_here

ANSWERS = pinned("answers")
RAIN = "will it rain tomorrow"


def columns_of(name):
    with Path(name).open() as file:
        rows = list(csv.DictReader(file))
    return {column: [row[column] for row in rows] for column in ("text", "label")}


def test_import_study_offers_the_new_names():
    names = {"OpenIntentClassifier", "discover", "evaluate", "report", "trials", "update"}
    assert names <= {name for name in study.__all__ if callable(getattr(study, name))}


def test_the_command_gives_its_version():
    assert re.search(r"\d+\.\d+", output_of("--version"))


def test_a_recipe_that_spells_out_every_default_is_the_same_recipe():
    options = {"dataset": "intents.csv", "recipe": "defaults.yaml", "model": None, "seeds": 1, "out": "new"}
    recipe = {"base": None, "method": "ce+kernel", "model": "encoder", "encoder": {"trained_layers": 0, "epochs": 0}}
    Path("defaults.yaml").write_text(json.dumps(recipe))
    work_here(**options)
    defaults = pinned("settings")
    spelt_out = {"encoder": defaults["encoder"] | recipe["encoder"], "boundary": defaults["boundary"]}
    Path("defaults.yaml").write_text(json.dumps(recipe | spelt_out))
    assert work_here(**options) == 0


def test_search_takes_its_new_keywords():
    keywords = {
        "dataset": "intents.csv,nlu.yml",
        "space": "space.yaml",
        "model": "encoder",
        "trials": 1,
        "seeds": 0,
        "jointly": True,
        "max_predict_ms": 60_000,
        "start_from": "studies/stopped",
        "keep_intent": "set_alarm",
        "encoding": "utf-8",
        "out": "new",
    }
    # With nothing left to do, the call starts no Ray.
    work_here(**keywords)
    assert study.search(**keywords) == Path("new")
    assert [trial["max_predict_ms"] for trial in stored("new", "trials")] == [60_000]


def test_run_takes_a_table_and_a_dictionary():
    recipe = {"base": "frozen.yaml", "encoder": {"words": 0.5}}
    study.run(pa.table(columns_of("intents.csv")), recipe=recipe, seeds=1, executor="process", out="new")
    assert study.results("new")["dataset"].to_pylist() == ["table"]


def test_export_can_leave_out_the_examples():
    study.export("studies/search", "new", no_examples=True)
    assert RAIN not in Path("new/examples.json").read_text()


def test_trials_are_listed_with_their_fields():
    expected = pinned("trials")
    listed = json.loads(output_of("trials", "studies/search", "--format", "json"))
    assert_holds(listed["trials"], expected)
    assert {"setting", "points", "low", "high", "best", "shown"} <= listed["importances"][0].keys()
    columns = {*expected[0], *expected[0]["settings"]}
    assert columns <= set(output_of("trials", "studies/search", "--format", "csv").splitlines()[0].split(","))
    assert columns <= set(study.trials("studies/search").column_names)


def test_a_report_in_python_is_the_commands():
    report = study.report("studies/run", format="csv", method="knncl")
    shown = output_of("report", "studies/run", "--format", "csv", "--method", "knncl")
    assert str(report).split() == shown.split()


def test_evaluate_takes_a_table_and_a_loaded_model():
    found = study.evaluate(study.load("models/plain"), columns_of("test.csv"), against="models/updated")
    assert_holds(found, pinned("evaluation"), tolerance=0.05)


def test_discover_gives_groups_with_their_fields():
    groups = study.discover("models/plain", columns_of("intents.csv")["text"], groups=2, all=True)
    assert [group.number for group in groups] == [1, 2]
    assert sum(group.size for group in groups) == sum(len(group.texts) for group in groups) == 40
    assert all(group.keywords and group.nearest in study.load("models/plain").intents for group in groups)


def test_a_prediction_has_its_new_fields_last():
    prediction = study.Prediction("hi", "greet", "greet", -0.5, (), (), False, 0.9, ("greet",), True)
    assert (prediction.requests, prediction.like_out_of_scope) == (("greet",), True)


def test_predict_takes_allowed_and_top():
    model = study.load("models/plain")
    assert model.aside_intents == ["greet"]
    assert len(model.predict(RAIN, top=5)[0].candidates) == 5
    assert model.predict(RAIN, allowed=["play_music"])[0].intent is None
    line = output_of("predict", "models/plain", RAIN, "--allowed", "faq/weather,greet", "--top", 1, "--format", "jsonl")
    assert_holds(json.loads(line), {"intent": "faq/weather", "requests": ["faq/weather"], "candidates": [{}]})
    header = output_of("predict", "models/plain", RAIN, "--top", 4, "--format", "csv").splitlines()[0]
    assert {"requests", "candidate_4"} <= set(header.split(","))


def test_check_gives_its_fields_and_takes_added_rows():
    found = json.loads(output_of("check", "nlu.yml", "--add", "more.csv", "--format", "json"))
    assert {"layout", "rows", "splits", "out_of_scope", "intents", "warnings"} <= found.keys()
    assert (found["out_of_scope"], found["intents"]["set_alarm"]) == (4, 7)


def test_the_estimator_has_its_parameters_and_methods():
    parameters = {
        "model": "encoder",
        "method": "ce+kernel",
        "recipe": "frozen.yaml",
        "settings": {"encoder.words": 0.3},
        "open_share": 0.4,
        "unknown_label": "oos",
        "keep_intents": ("none",),
        "random_state": 1,
        "threads": 1,
        "allow_import": (),
    }
    texts, labels = columns_of("intents.csv").values()
    classifier = clone(study.OpenIntentClassifier(**parameters)).fit(texts, labels)
    assert parameters.items() <= classifier.get_params().items()
    assert list(classifier.classes_) == sorted(set(labels))
    assert classifier.predict_proba(texts).sum(axis=1) == pytest.approx(np.ones(40))
    assert classifier.score(texts, labels) == np.mean(classifier.predict(texts) == np.array(labels))
    for model in (classifier.model_, pickle.loads(pickle.dumps(classifier)).model_, study.load(classifier.save("new"))):
        assert model.predict(RAIN)[0].intent == "weather_forecast"


class Server:
    def __init__(self, process):
        self.process = process
        self.port = next(int(found[1]) for line in process.stderr if (found := re.search(r"127.0.0.1:(\d+)", line)))

    def ask(self, path, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            headers = {"Content-Type": "application/json"}
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def answer(self, path, body=None):
        return json.loads(self.ask(path, body)[1])


@pytest.fixture
def server(monkeypatch):
    """Serves the updated model through the link `current`."""
    monkeypatch.delenv("STUDY_TOKEN", raising=False)
    Path("current").symlink_to("models/updated")
    with subprocess.Popen([*COMMAND, "serve", "current", "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


@pytest.mark.slow
def test_the_server_has_its_new_fields_and_reloads(server):
    expected = [{name: each[name] for name in each if name != "examples"} for each in ANSWERS["models/updated"]]
    assert_holds(server.answer("/predict", {"texts": [each["text"] for each in expected]}), {"predictions": expected})
    narrowed = server.answer("/predict", {"texts": [RAIN], "allowed": ["play_music"], "top": 1})
    assert_holds(narrowed, {"predictions": [{"intent": None, "candidates": [{}]}]})
    assert server.ask("/predict", {"texts": [RAIN], "alowed": []})[0] == 422

    button = {"intent": {"name": "inform", "confidence": 0.9}, "entities": [{"entity": "city", "value": "Oslo"}]}
    retrieval = {
        "intent": {"name": "faq"},
        "response_selector": {"faq": {"response": {"intent_response_key": "faq/weather"}}},
    }
    assert_holds(server.answer("/model/parse", {"text": '/inform@0.9{"city": "Oslo"}'}), button)
    assert_holds(server.answer("/model/parse", {"text": RAIN}), retrieval)
    assert server.answer("/model/parse", {"text": "start the new album"})["intent"]["name"] == "out_of_scope"

    digest = server.answer("/health")["model"]
    assert digest in server.ask("/metrics")[1]
    Path("current").unlink()
    Path("current").symlink_to(FORMAT2 / "int8")
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: server.answer("/health")["model"] != digest, server.process)
    assert "\nstudy_reloads_total" in server.ask("/metrics")[1]
