"""`study serve`, as a real server on loopback."""

import http.client
import json
import re
import resource
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import psutil
import pytest

import study
from study.data.readers.columns import Columns
from study.data.readers.reading import read_texts
from study.serving.server import bound_socket
from tests.support import ROOT, demo_rows, kill_tree, start_study, wait_until

pytestmark = pytest.mark.slow

MODEL = ROOT / "tests/releases/format1/model"
TEXTS = [text for text, _ in demo_rows(8)[::4]]
TOKEN = {"Authorization": "Bearer open-sesame"}


@contextmanager
def serving(*options, model=MODEL, **keywords):
    process = start_study("serve", model, "--port", 0, *options, **keywords)
    try:
        process.port = int(re.search(r"127.0.0.1:(\d+)", process.stderr.readline())[1])
        yield process
    finally:
        kill_tree(process)


def ask(server, path, body=None, headers=TOKEN):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        content = json.dumps(body) if isinstance(body, dict) else body
        connection.request(
            "GET" if body is None else "POST", path, content, {"Content-Type": "application/json"} | headers
        )
        response = connection.getresponse()
        text = response.read().decode(errors="replace")
        return response.status, json.loads(text) if "json" in response.getheader("Content-Type") else text


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    log = tmp_path_factory.mktemp("served") / "messages.jsonl"
    usual = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with serving("--log", log, env={"STUDY_TOKEN": "open-sesame"}, preexec_fn=usual) as process:
        process.log = log
        yield process


def test_clients_at_once_get_predicts_answers_which_are_counted_and_logged(server):
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda text: ask(server, "/predict", {"texts": [text]})[1]["predictions"][0], TEXTS))
    for answer, expected in zip(answers, study.load(MODEL).predict(TEXTS), strict=True):
        assert answer.keys() == expected.as_dict().keys()
        assert answer["text"] == expected.text
        assert (answer["intent"], answer["score"]) == (expected.intent, pytest.approx(expected.score, abs=1e-4))
    logged, metrics = read_texts(server.log, Columns()), ask(server, "/metrics")[1]
    assert set(TEXTS) <= set(logged)
    assert f"study_texts_total {len(logged)}.0" in metrics
    assert "study_unknown_share 0." in metrics
    assert 'study_request_seconds_count{route="/predict"}' in metrics


def test_rasas_client_gets_an_intent_or_the_fallback(server):
    known = next(prediction for prediction in study.load(MODEL).predict(TEXTS) if prediction.intent)
    for text, name in ((known.text, known.intent), (None, "nlu_fallback")):
        body = {"token": "open-sesame", "text": text, "message_id": "1", "sender_id": "a", "metadata": {}}
        status, parsed = ask(server, "/model/parse", body, {})
        assert (status, parsed["intent"]["name"], parsed["entities"]) == (200, name, [])
        assert parsed["intent_ranking"][0] == parsed["intent"]
        assert 0 < parsed["intent"]["confidence"] <= 1


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "cause"),
    [
        ("/predict", {"texts": ["hi"]}, {}, 401, "Bearer"),
        ("/model/parse", {"text": "hi", "token": "é"}, {}, 401, "Bearer"),
        ("/metrics?token=wrong", None, {}, 401, "Bearer"),
        ("/predict", {"texts": "hi"}, TOKEN, 422, "body.texts: Input should be a valid list"),
        ("/predict", {"texts": ["hi"], "explain": True}, TOKEN, 422, "Unknown field 'explain'"),
        ("/predict", {"texts": ["hi"], "allowed": ["\ud800"]}, TOKEN, 422, ""),
        ("/predict", {"texts": ["hi"], "allowed": ["nothing"]}, TOKEN, 422, "Unknown allowed intent 'nothing'"),
        ("/predict", {"texts": [], "allowed": ["nothing"]}, TOKEN, 422, "Unknown allowed intent 'nothing'"),
        ("/predict", {"texts": ["hi"], "top": 0}, TOKEN, 422, "body.top"),
        ("/predict", {"text": "hi"}, TOKEN, 422, "Did you mean 'texts'?"),
        ("/predict", {"texts": [""] * 1001}, TOKEN, 422, "at most 1000"),
        ("/predict", b'{"texts": [', TOKEN, 422, "JSON"),
        ("/predict", b"[" * 5000, TOKEN, 400, "parsing the body"),
        ("/predict", b"texts=hi", TOKEN | {"Content-Type": "text/plain"}, 422, "Content-Type"),
        ("/predict", {"texts": ["a" * 1_000_001]}, TOKEN, 413, "1,000,000 bytes"),
    ],
    ids=range(15),
)
def test_a_bad_request_gets_its_cause(server, path, body, headers, status, cause):
    found, content = ask(server, path, body, headers)
    assert found == status
    assert cause in content["detail"]


def test_odd_texts_are_answered_and_the_pages_need_no_token_or_network(server):
    for texts in ([], ["\ud800", "\0", ""]):
        assert [each["text"] for each in ask(server, "/predict", {"texts": texts})[1]["predictions"]] == texts
    assert ask(server, "/health", headers={}) == (200, {"status": "ok", "model": study.load(MODEL).digest})
    links = re.findall(r'(?:src|href)="([^"]+)"', ask(server, "/docs", headers={})[1])
    assert links
    assert all(link.startswith("/") and ask(server, link, headers={})[0] == 200 for link in links)
    assert {"/predict", "/model/parse"} <= set(ask(server, "/openapi.json", headers={})[1]["paths"])


def test_a_load_balancer_may_ask_for_its_health_with_head(server):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("HEAD", "/health")
        assert connection.getresponse().status == 200


def test_it_may_open_as_many_files_as_the_system_allows(server):
    assert ask(server, "/health")[0] == 200
    soft, hard = psutil.Process(server.pid).rlimit(resource.RLIMIT_NOFILE)
    assert soft == hard


def test_sigterm_finishes_a_request_in_flight_and_no_text_is_printed():
    with serving() as server, closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        body = json.dumps({"texts": TEXTS}).encode()
        connection.request(
            "POST", "/predict", body[:9], {"Content-Type": "application/json", "Content-Length": len(body)}
        )
        assert ask(server, "/health")[0] == 200
        server.send_signal(signal.SIGTERM)
        wait_until(lambda: not psutil.Process(server.pid).net_connections()[1:], server)
        connection.send(body[9:])
        assert len(json.load(connection.getresponse())["predictions"]) == len(TEXTS)
        assert (server.wait(), server.stdout.read(), server.stderr.read()) == (0, "", "")


def test_requests_with_other_questions_are_not_mixed(server):
    intents = study.load(MODEL).intents

    def candidates(count):
        body = {"texts": [TEXTS[0]], "allowed": intents[:count], "top": 9}
        return {each["intent"] for each in ask(server, "/predict", body)[1]["predictions"][0]["candidates"]}

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(candidates, [1, 2, 4] * 16)) == [set(intents[:count]) for count in (1, 2, 4)] * 16


def test_32_clients_get_no_error_while_the_model_is_swapped_ten_times_and_a_bad_one_is_left(live_folder, tmp_path):
    (link := tmp_path / "current").symlink_to(MODEL)
    digests, stop = {folder: study.load(folder).digest for folder in (MODEL, live_folder)}, threading.Event()
    (shutil.copytree(live_folder, tmp_path / "bad") / "model.safetensors").write_bytes(b"half")

    def client(text):
        return {ask(server, "/predict", {"texts": [text]})[0] for _ in iter(stop.is_set, True)}

    def swap_to(folder):
        link.unlink()
        link.symlink_to(folder)
        server.send_signal(signal.SIGHUP)
        return server.stderr.readline()

    with serving(model=link) as server, ThreadPoolExecutor(32) as pool:
        statuses = pool.map(client, TEXTS[:32])
        try:
            for folder in [live_folder, MODEL] * 5:
                assert digests[folder] in swap_to(folder)
                assert ask(server, "/health")[1]["model"] == digests[folder]
            assert "damaged" in swap_to(tmp_path / "bad")
            assert ask(server, "/health")[1]["model"] == digests[MODEL]
        finally:
            stop.set()
        assert list(statuses) == [{200}] * 32
        metrics = ask(server, "/metrics")[1]
    assert re.findall(r'study_model_info\{model="(\w+)"', metrics) == [digests[MODEL]]
    assert 'study_reloads_total{result="failed"} 1.0' in metrics
    assert re.search(r'study_intent_texts_total\{intent="set_alarm"\} [1-9]', metrics)


def test_an_open_address_needs_a_token_or_a_flag_and_a_used_port_is_named(server, refused, monkeypatch):
    monkeypatch.delenv("STUDY_TOKEN", raising=False)
    assert "--no-token" in refused(bound_socket, "0.0.0.0", 0, False)
    assert "another --host or --port" in refused(bound_socket, "127.0.0.1", server.port, False)
