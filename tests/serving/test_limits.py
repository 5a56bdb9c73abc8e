"""What no text, client or disk can do to a server. All in this process."""

import asyncio
import json
import random
import resource
import string
import threading
import tracemalloc
import unicodedata
import weakref
from contextlib import asynccontextmanager
from types import SimpleNamespace

import emoji
import uvicorn

import study
from study.data.readers.columns import Columns
from study.data.readers.reading import read_texts
from study.data.readers.spelling import clean
from study.model.prediction import Prediction
from study.serving import connections
from study.serving.message_log import message_log
from study.serving.served import FIRST_TEXT, Served
from study.serving.server import bound_socket, configured
from tests.gpu.support import without_collector
from tests.support import ROOT
from trainers.errors import BadInput
from trainers.views.characters import CharacterNgrams
from trainers.views.spelling import Respeller, with_emoji_named

JOINER = "\u200d"


def calls_of(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def test_the_two_quadratic_library_calls_get_bounded_pieces(monkeypatch):
    named, normalized = calls_of(monkeypatch, emoji, "replace_emoji"), calls_of(monkeypatch, unicodedata, "normalize")
    assert with_emoji_named(f"👍{JOINER}" * 3000) == "thumbs up"
    assert max(piece.count(JOINER) for piece, _ in named) <= 64
    assert len(clean("x" + "\u0301\u0316" * 3000)) == 6001
    assert max(len(piece) for _, piece in normalized) <= 201


def test_pieces_give_what_the_whole_text_gives():
    chance, emojis = random.Random(0), sorted(emoji.EMOJI_DATA)
    words = [
        "cafe\u0301",
        "\u1112\u1161\u11ab",
        "\u0995\u09c7\u09be",
        "a\u0323\u0302",
        f"\u0915\u094d{JOINER}\u0937",
        "打开",
    ]
    for _ in range(30):
        parts = chance.choices([*words, *chance.sample(emojis, 6), " ", " ", "\n", "?"], k=300)
        assert clean(text := "".join(parts)) == unicodedata.normalize("NFC", text)
    for each in chance.sample([each for each in emojis if JOINER in each], 30):
        assert with_emoji_named(f"{each} " * 70) == with_emoji_named(each)


def test_long_words_leave_nothing_in_the_caches():
    chance, view, respell = random.Random(0), CharacterNgrams.fitted(["a word"]), Respeller(["a word"], bool)
    tracemalloc.start()
    try:
        for _ in range(20):
            view.vectors([respell("".join(chance.choices(string.ascii_lowercase, k=5000)))])
        assert tracemalloc.get_traced_memory()[0] < 30_000
    finally:
        tracemalloc.stop()


def answered(texts):
    return [Prediction(text, None, "greet", 1.0, ()) for text in texts]


def test_a_full_disk_leaves_the_log_whole_and_private(tmp_path, caplog):
    log = message_log(path := tmp_path / "log.jsonl")
    log(answered(["first"]), "")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        log(answered(["fits", "x" * 500_000]), "")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    log(answered(["last"]), "")
    assert [json.loads(line)["text"] for line in path.read_text().splitlines()] == ["first", "last"]
    assert "Cannot write" in caplog.text
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_log_that_was_torn_anywhere_is_read_and_the_line_is_named(tmp_path, caplog, refused):
    message_log(path := tmp_path / "log.jsonl")(answered(["first", 'a {"time": " b', "last"]), "9f2c")
    first, second, last = path.read_text().splitlines(keepends=True)
    assert json.loads(first)["model"] == "9f2c"
    for end in range(1, len(second) - 1):
        path.write_text(first + second[:end] + last + second[:end])
        message_log(path)(answered(["new"]), "")
        assert read_texts(path, Columns()) == ["first", "last", "new"]
        assert "half written is left out, on line 2, 3" in caplog.messages[-1]
    path.write_text(first + '{"text": "typed by hand}\n')
    assert "Line 2 is not valid JSON" in refused(read_texts, path, Columns())


@asynccontextmanager
async def listening(predict=answered, served=None):
    """Gives a function that connects and sends."""
    model = SimpleNamespace(predict=lambda texts, **_: predict(texts), digest="", intents=[])
    server, writers = uvicorn.Server(configured(served or Served(model, None, len), message_log(None))), []

    async def connect(content=b""):
        reader, writer = await asyncio.open_connection(*bound.getsockname())
        writer.write(content)
        writers.append(writer)
        return reader, writer

    with bound_socket("127.0.0.1", 0, False) as bound:
        bound.listen()
        serving = asyncio.create_task(server.serve([bound]))
        try:
            async with asyncio.timeout(120):
                yield connect, server.server_state.connections
        finally:
            for writer in writers:
                writer.close()
            server.should_exit = True
            await serving


def post(*texts, **question):
    body = json.dumps({"texts": texts, **question}).encode()
    return b"POST /predict HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(body) + body


HEALTH, OK = b"GET /health HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n"


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_idle_clients_are_dropped_and_one_that_waits_for_a_slow_answer_is_not(monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.2)
    released = threading.Event()

    async def clients():
        async with listening(lambda texts: released.wait(120) and answered(texts)) as (connect, open_ones):
            patient, _ = await connect(post("slow"))
            for content in (b"", post("hi")[:20], post("hi")[:-3], HEALTH + b"GET"):
                await (await connect(content))[0].read()
            _, trickling = await connect(b"GET /")
            while not trickling.is_closing():
                trickling.write(b"a")
                await asyncio.sleep(0.02)
            assert await (await connect(HEALTH))[0].readline() == OK
            released.set()
            assert await patient.readline() == OK
            _, deaf = await connect(post("é" * 160_000) * 12)
            deaf.transport.pause_reading()
            await asyncio.sleep(0.05)
            await until(lambda: not open_ones)
            deaf.transport.abort()

    asyncio.run(clients())


def test_idle_clients_make_room_when_it_is_full_and_endless_headers_are_refused(monkeypatch):
    for name, value in {"MOST_CONNECTIONS": 5, "IDLE_SECONDS": 600, "IDLE_SECONDS_WHEN_FULL": 0.05}.items():
        monkeypatch.setattr(connections, name, value)

    async def clients():
        async with listening() as (connect, open_ones):
            idle = [await connect() for _ in range(8)]
            await until(lambda: len(open_ones) == 8)
            await asyncio.sleep(0.1)
            assert await (await connect(HEALTH))[0].readline() == OK
            assert [await reader.read() for reader, _ in idle] == [b""] * 8
            assert b"headers have over" in await (await connect(b"GET /" + b"a" * 65_532))[0].read()

    asyncio.run(clients())


def test_a_replaced_model_and_a_failed_one_are_freed_without_the_collector():
    featurizers, told = [], []

    def load():
        model = study.load(ROOT / "tests/releases/format2/trained")
        featurizers.append(weakref.ref(model.featurizer))
        if len(featurizers) == 2:
            raise BadInput("This one fails late.")
        return model

    async def clients():
        served = Served(load(), load, told.append)
        async with listening(served=served) as (connect, _):
            for request, status in ((post(*[FIRST_TEXT] * 20), b"200"), (post("hi", allowed=["nothing"]), b"422")):
                reader, _ = await connect(request)
                assert status in await reader.readline()
            served.reload_soon()
            await until(lambda: len(featurizers) == 2)
            served.reload_soon()
            await until(lambda: told)
            return [featurizer() is not None for featurizer in featurizers]

    with without_collector():
        assert asyncio.run(clients()) == [False, False, True]
