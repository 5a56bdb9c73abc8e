"""Texts as a bot's users type them."""

import json

import numpy as np
import pytest

import study
from study.cli import app
from study.data.readability import unreadable
from tests.support import TINY, demo_rows, stored, work_here, write_csv
from trainers.pretrained.model_files import find_model
from trainers.views.spelling import Respeller, with_emoji_named

TRAINING = [
    "Cancel my order",
    "cancel it",
    "where is my parcel",
    "my cancer pills",
    "a card",
    "打开厨房的灯",
    "ashwagandha",
]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("cancle my ordr!", "cancel my order!"),
        ("Cancell my PARCLE", "Cancel my parcel"),
        ("cancet", "cancel"),
        ("my crd", "my card"),
        ("cancelmyorder", "cancel my order"),
        ("ashwaganda", "ashwagandha"),
        # A word of the vocabulary, one that is far from all, a code, and a script without cases.
        *[(text, text) for text in ("cart", "xylofone", "ordr_12 ordr9", "关开厨房的灯", "ititis", "", "a" * 10**5)],
    ],
    ids=lambda text: text[:20],
)
def test_typos_are_respelled_and_nothing_else(tiny_backbone, typed, read):
    assert Respeller(TRAINING, tiny_backbone.tokenizer(64).has_word)(typed) == read


def test_emoji_get_their_names():
    assert [with_emoji_named(text) for text in ("👍🏽👍", "no👎", "é  é")] == ["thumbs up", "no thumbs down", "é  é"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typing")
    rows = [*demo_rows(3), ("👍", "yes"), ("yes", "yes"), ("👎", "no"), ("no", "no")]
    write_csv(folder / "bot/train.csv", rows)
    write_csv(folder / "bot/test.csv", [("set an alarm", "set_alarm"), ("set an alram", "set_alarm")])
    changes = {"encoder.epochs": 0, "encoder.max_length": 16, "boundary.keep": None, "boundary.scale": 9}
    work_here(dataset=folder / "bot", seeds=1, set=changes, out=folder / "out")
    study.export(folder / "out", folder / "model")
    return folder


def test_runs_and_models_respell_a_users_file(folder):
    right, wrong = (row["score"] for row in stored(folder / "out", "predictions"))
    assert wrong == pytest.approx(right, abs=0.02)
    np.testing.assert_allclose(*study.load(folder / "model").embed(["set an alarm", "setanalarm"]), atol=1e-6)


def test_emoji_are_distinct_and_what_cannot_be_read_is_unknown(folder):
    """This model's boundary is so wide that it accepts all that it can read."""
    answers = study.load(folder / "model").predict(["👍", "👎", "ᚠᚢᚦ", "ᚠᚢᚦ ?!", "\u200b", "ᚠᚢᚦ yes", "?!"])
    assert [answer.intent for answer in answers[:5]] == ["yes", "no", None, None, None]
    assert all(answer.intent for answer in answers[5:])
    assert all(answer.score > 0 for answer in answers[2:5])


def test_a_prediction_says_when_its_text_was_truncated(folder, capfd):
    texts = ["word " * 14, "word " * 15, "word" + " " * 9999 + "more"]
    assert [answer.truncated for answer in study.load(folder / "model").predict(texts)] == [False, True, True]
    lines = {}
    for format in ("text", "csv", "jsonl"):
        app(["predict", str(folder / "model"), *texts[:2], "--format", format], standalone_mode=False)
        lines[format] = capfd.readouterr().out.splitlines()
    assert [line.endswith("(truncated)") for line in lines["text"]] == [False, True]
    assert [line.split(",")[-3] for line in lines["csv"]] == ["truncated", "false", "true"]
    assert [json.loads(line)["truncated"] for line in lines["jsonl"]] == [False, True]


@pytest.mark.slow
def test_a_text_that_is_spelt_letter_by_letter_is_unreadable():
    foreign = ["Πού είναι η παραγγελία μου;", "Где моя посылка?", "أين طلبي من فضلك", "내 주문은 어디에 있나요"]
    readable = ["Où est ma commande ?", "A1-B2-C3-D4 x y z q", "café", "where is my order"]
    assert unreadable(foreign + readable, find_model(TINY).text_tokenizer(64)) == [True] * 4 + [False] * 4
