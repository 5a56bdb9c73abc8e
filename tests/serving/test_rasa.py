"""Rasa's protocol. `make test-rasa` holds a conversation with a real Rasa 3.6."""

import os
import socket
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest
import yaml

from benchmarks.models import MINILM
from study.model.prediction import Nearby, Prediction
from study.serving.rasa import predicted, pressed
from tests.data.readers.writers import rasa as as_rasa
from tests.end_to_end.test_server import ask, serving
from tests.support import TINY, before_saving, demo_rows, kill_tree, wait_until, work_here

FAQS = {
    "faq/prices": ["how much does it cost", "what is the price", "is it expensive", "what do you charge"],
    "faq/hours": ["when are you open", "what are your opening hours", "when do you close", "are you open on Sunday"],
    None: ["order me a pizza", "I want a pizza with olives", "bring me a burger", "get me some food", "I am hungry"],
}
ROWS = demo_rows(3) + [(text, label) for label, texts in FAQS.items() for text in texts]


@pytest.mark.parametrize(
    ("text", "name", "confidence", "slots"),
    [
        ("/restart", "restart", 1, []),
        (" /affirm@0.9 ", "affirm", 0.9, []),
        ('/inform{"city": "Oslo", "size": [1, 2]}', "inform", 1, [("city", "Oslo"), ("size", 1), ("size", 2)]),
        ('/inform@7 {"city": }', "inform", 1, []),
        ('/inform{"a": 1e999} ok', "inform", 1, []),
        ("/faq/prices", "faq", 1, []),
    ],
)
def test_a_buttons_payload_is_unpacked(text, name, confidence, slots):
    answer = pressed(text)
    assert answer["intent"] == {"name": name, "confidence": confidence}
    assert [(each["entity"], each["value"]) for each in answer["entities"]] == slots


def test_other_texts_are_no_buttons():
    assert not any(map(pressed, ["", "/", "either/or", "/ hello", "/tmp is full", "/a" + " " * 900_000 + "x"]))


def test_a_retrieval_intent_has_its_response_and_out_of_scope_is_not_the_fallback():
    near = (Nearby("faq/prices", 0.1, 0.5), Nearby("greet", 0.2, 0.125), Nearby("faq/hours", 0.3, 0.25))
    answer = predicted(Prediction("a", "faq/prices", "faq/prices", -1, near), None)
    assert answer["intent_ranking"] == [{"name": "faq", "confidence": 0.75}, {"name": "greet", "confidence": 0.125}]
    assert answer["response_selector"]["faq"]["response"]["utter_action"] == "utter_faq/prices"
    for is_like, own, name in ((True, "off", "off"), (True, None, "nlu_fallback"), (False, "off", "nlu_fallback")):
        assert (
            predicted(Prediction("a", None, "greet", 1, near, like_out_of_scope=is_like), own)["intent"]["name"] == name
        )


def exported(folder, model):
    (folder / "data").mkdir()
    (folder / "data/nlu.yml").write_bytes(as_rasa(ROWS))
    work_here(dataset=folder / "data/nlu.yml", model=model, seeds=1, set={"encoder.epochs": 0}, out=folder / "study")
    return before_saving(folder / "study", folder / "model")


@pytest.mark.slow
def test_the_bots_name_for_out_of_scope_reaches_the_model(tmp_path):
    assert exported(tmp_path, TINY).out_of_scope_intent == "out_of_scope"


@pytest.mark.rasa
def test_a_real_rasa_follows_a_button_an_faq_and_both_kinds_of_unknown(tmp_path):
    exported(tmp_path, MINILM)
    said = {name: f"utter_{name}" for name in ("set_alarm", "affirm", "inform", "faq", "out_of_scope", "nlu_fallback")}
    texts = {f"utter_{name}": [{"text": name}] for name in (*said, "faq/prices", "faq/hours") if name != "faq"}
    files = {
        "config.yml": {
            "recipe": "default.v1",
            "assistant_id": "a",
            "language": "en",
            "policies": [{"name": "RulePolicy"}],
        },
        "domain.yml": {
            "intents": [*said, "start_timer", "weather_forecast"],
            "entities": ["city"],
            "slots": {
                "city": {
                    "type": "text",
                    "influence_conversation": False,
                    "mappings": [{"type": "from_entity", "entity": "city"}],
                }
            },
            "responses": texts | {"utter_inform": [{"text": "in {city}"}]},
        },
        "data/rules.yml": {"rules": [{"rule": k, "steps": [{"intent": k}, {"action": v}]} for k, v in said.items()]},
        "credentials.yml": {"rest": None},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(yaml.safe_dump(content))
    options = {"cwd": tmp_path, "env": os.environ | {"RASA_TELEMETRY_ENABLED": "false", "PYTHONPATH": ""}}
    command = os.environ["RASA"]
    subprocess.run([command, "train", "core"], check=True, **options)
    with socket.create_server(("127.0.0.1", 0)) as free:
        bot = SimpleNamespace(port=free.getsockname()[1])

    def is_up():
        with suppress(OSError):
            return ask(bot, "/")[0] == 200

    def answers(text):
        return [each["text"] for each in ask(bot, "/webhooks/rest/webhook", {"sender": "a", "message": text}, {})[1]]

    with serving(model=tmp_path / "model", env={"STUDY_TOKEN": "open-sesame"}) as server:
        endpoints = {"nlu": {"url": f"http://127.0.0.1:{server.port}", "token": "open-sesame"}}
        (tmp_path / "endpoints.yml").write_text(yaml.safe_dump(endpoints))
        process = subprocess.Popen([command, "run", "--interface", "127.0.0.1", "--port", str(bot.port)], **options)
        try:
            wait_until(is_up, process)
            for text, expected in (
                ("please wake me up at seven", ["set_alarm"]),
                ("/affirm", ["affirm"]),
                ('/inform{"city": "Oslo"}', ["in Oslo"]),
                ("how much does this cost", ["faq/prices"]),
                ("what are the opening hours", ["faq/hours"]),
                ("I want to order a pizza", ["out_of_scope"]),
                ("who painted the Sistine Chapel", ["nlu_fallback"]),
                ("/restart", []),
                ("/inform", ["in None"]),
            ):
                assert answers(text) == expected, text
        finally:
            kill_tree(process)
