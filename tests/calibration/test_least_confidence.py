"""`export --least-confidence` holds wherever a model answers."""

import asyncio
import json

import numpy as np
import pytest

import study
from study.serving.served import Served
from tests.serving.test_limits import listening, post
from tests.support import demo_rows, run_study, work_here, write_csv

ROWS = demo_rows(6)
RISKY, OTHER = ROWS[0][1], ROWS[-1][1]
NEW_TEXTS = [text for text, _ in ROWS[1::2]]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Give a folder with a study, and with its model that has no least confidence."""
    root = tmp_path_factory.mktemp("least")
    bot = write_csv(root / "bot.csv", ROWS[::2])
    work_here(dataset=bot, out=root / "out", method="ce+kernel", set={"encoder.epochs": 0}, seeds=1)
    study.export(root / "out", root / "plain")
    return root


@pytest.fixture(scope="module")
def plain(root):
    return study.load(root / "plain").predict(NEW_TEXTS)


@pytest.fixture(scope="module")
def least(plain):
    return round(float(np.median([each.confidence for each in plain if each.intent == RISKY])), 3)


@pytest.fixture(scope="module")
def careful(root, least):
    ended = run_study("export", root / "out", "--to", root / "careful", "--least-confidence", f"{RISKY}={least}")
    assert f"{RISKY} above {least}" in ended.stderr
    return study.load(root / "careful")


def expected_intents(answers, least):
    return [None if each.intent == RISKY and each.confidence <= least else each.intent for each in answers]


def test_only_the_unsure_answers_of_the_risky_intent_become_unknown(plain, least, careful):
    answers = careful.predict(NEW_TEXTS)
    intents = [each.intent for each in answers]
    assert intents == expected_intents(plain, least)
    assert 0 < intents.count(RISKY) < [each.intent for each in plain].count(RISKY)
    assert [each.score > 0 for each in answers] == [intent is None for intent in intents]
    assert [RISKY in each.requests for each in answers if each.nearest == RISKY] == [
        each.intent == RISKY for each in answers if each.nearest == RISKY
    ]


def test_an_unsure_risky_request_is_not_listed_beside_another(root):
    message = f"{ROWS[-2][0]}. {ROWS[0][0]}."
    assert set(study.load(root / "plain").predict(message)[0].requests) == {RISKY, OTHER}
    never = study.export(root / "out", root / "never", least_confidence={RISKY: 0.9999999999})
    assert RISKY not in never.predict(message)[0].requests


def test_the_server_holds_them_back_too(plain, least, careful):
    async def client():
        async with listening(served=Served(careful, None, len)) as (connect, _):
            reader, _ = await connect(post(*NEW_TEXTS).replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
            return json.loads((await reader.read()).partition(b"\r\n\r\n")[2])

    body = asyncio.run(client())
    assert body["model"] == careful.digest
    assert [each["intent"] for each in body["predictions"]] == expected_intents(plain, least)


def test_it_holds_after_an_update(root, least, careful):
    rows = write_csv(root / "more.csv", [ROWS[-1]])
    without = study.update(root / "plain", rows, root / "plain2").predict(NEW_TEXTS)
    updated = study.update(root / "careful", rows, root / "careful2")
    assert updated.least_confidence == {RISKY: least}
    assert [each.intent for each in updated.predict(NEW_TEXTS)] == expected_intents(without, least)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("no_such=0.9", "no_such"),
        (f"{RISKY}=90", "above 0 and below 1"),
        (RISKY, "takes INTENT=P"),
        (f"{RISKY}=0.5,{RISKY}=0.6", "twice"),
    ],
)
def test_a_bad_value_is_refused(root, refused, given, said):
    assert said in refused(study.export, root / "out", root / "bad", least_confidence=given)
    assert not (root / "bad").exists()
