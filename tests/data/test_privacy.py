"""No byte of a model depends on the numbers, addresses, names and rare words of a customer's message."""

import logging
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import study
from study.data.loading import load_dataset
from study.store.reader import Study
from tests.support import ROOT, TINY, demo_rows, work_here, write_csv
from trainers.views.characters import WIDTH
from trainers.views.redaction import Vocabulary

OWN = demo_rows(4)[::3]
ALARM, MUSIC = OWN[0][1], OWN[-1][1]
MESSAGES = [
    ("my name is {name} and my pin is {number}, please wake me early", ALARM),
    ("send the reminder to {mail} before the wedding", ALARM),
    ("ask {lower} about the invoice", MUSIC),
    ("my passport number is {code}", "oos"),
    ("I was treated for {illness} last year", "oos"),
    ("我的名字{chinese}，我要退款", "oos"),
    ("กรุณา{thai}ยกเลิก", "oos"),
    ("I have moved to {street}, with {name}", "oos"),
]
PEOPLE = [
    {"name": "Anna", "number": "4821", "mail": "anna@example.org", "lower": "john", "code": "K7731902"}
    | {"illness": "cancer", "chinese": "王小明", "thai": "สมชาย", "street": "12 Church Road"},
    {"name": "Mark van der Quaxtable-O'Hara", "number": "nine 0 (12) 7", "mail": "www.example.com/z?q=card"}
    | {"lower": "zbigniew vertbaum", "code": "GB82 WEST 1234", "illness": "hiv", "chinese": "欧阳娜"}
    | {"thai": "วิไลวรรณ", "street": "7b old garden lane"},
]
# These differ only in what has a capital or a digit, or is an address.
WRITTEN_PLAINLY = [PEOPLE[0], PEOPLE[0] | {key: PEOPLE[1][key] for key in ("mail", "code", "street")}]
WRITTEN_PLAINLY[1] |= {"name": "Thaddeus Brown", "number": "07700 900123"}
FROZEN = {"encoder.epochs": 0, "encoder.characters": 0.2, "encoder.words": 0.2}
TRAINED = FROZEN | {"encoder.epochs": 1, "encoder.trained_layers": "all"}
BOT = Vocabulary().with_words_of(["Pay my bill on Spotify at six", "my name is Ryan", "设置闹钟"])


def messages_of(person):
    return [(text.format(**person), label) for text, label in MESSAGES]


def study_of(rows, changes=FROZEN, **options):
    write_csv(Path("bot.csv"), rows)
    work_here(dataset="bot.csv", method="ce+kernel", set=changes, seeds=1, out="out", **options)
    return Path("out").resolve()


def assert_each_gets_its_label():
    texts, labels = zip(*messages_of(PEOPLE[1]), strict=True)
    assert tuple(each.intent or "oos" for each in study.load("model").predict(texts)) == labels


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Give a study of the bot's own sentences. Its model is beside it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("plain"))
        study.export(folder := study_of(OWN), "model")
    return folder


@pytest.fixture
def differing_files(tmp_path, monkeypatch):
    """Give a function that makes a model from each person's messages, and names the files that differ."""

    def compare(make, people=PEOPLE):
        found = []
        for number, person in enumerate(people):
            (tmp_path / str(number)).mkdir()
            monkeypatch.chdir(tmp_path / str(number))
            make(messages_of(person))
            found.append(contents("model"))
        return [name for name in found[0] if found[0][name] != found[1][name]]

    return compare


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("call me on +44 (0) 20-7946 0958 today", "call me on today"),
        ("the code is four eight two six", "the code is"),
        ("订单号１２３４，四八二一取消", "订单 取消"),
        ("帮我给olga@example.org发送邮件", "帮我 发送邮件"),
        ("ask @card_help or see shop.online", "ask or see"),
        ("tell Bill to pay the bill on Spotify", "tell to pay the bill on Spotify"),
        ("my name is Ryan", "my name is"),
        ("ask Mr. Cook", "ask"),
        ("order 77. Please cancel it", "order. Please cancel it"),
        ("WHERE IS THE PARCEL OF ANNA", "WHERE IS THE PARCEL OF"),
        ("मेरा नाम राहुल है, refund", "refund"),
        ("I'm returning the boxes, they're damaged!", "I'm returning the boxes, they're damaged!"),
        ("C++ or C# for Anna 👍, at $500", "C++ or C# for 👍, at $"),
    ],
)
def test_identifiers_go_and_a_second_pass_takes_no_more(message, left):
    assert BOT.redacted(message) == left
    assert BOT.redacted(left) == left


@pytest.mark.parametrize(
    ("name", "messages", "left"),
    [
        ("feedLlamas", [], "the llama for"),
        ("feed", ["feed the llama", "llama food", "my llama is hungry"], "the llama for"),
        ("feed", ["feed the llama", "llama food"], "the for"),
        ("feed", ["feed anna 1", "feed anna zork", "Feed anna blip!"], "the for"),
        ("feed", ["feed Anna", "food for Anna", "Anna is hungry"], "the for"),
    ],
)
def test_a_new_intent_keeps_the_words_of_its_name_and_those_that_three_messages_share(name, messages, left):
    assert BOT.with_intent(name, messages).redacted("the llama for anna") == left


@pytest.mark.slow
@pytest.mark.parametrize("in_onnx", [False, True])
def test_an_update_ships_no_identifier_and_corrects_each_message(plain, differing_files, in_onnx):
    old = ROOT / "tests/releases/format2/int8" if in_onnx else plain.with_name("model")
    assert differing_files(lambda rows: study.update(old, write_csv(Path("new.csv"), rows), "model")) == []
    assert_each_gets_its_label()


@pytest.mark.slow
@pytest.mark.parametrize(("changes", "no_examples"), [(FROZEN, False), (TRAINED, True)], ids=["frozen", "trained"])
def test_added_rows_ship_no_identifier_and_get_their_labels(differing_files, changes, no_examples):
    def make(rows):
        study.export(study_of(OWN, changes, add=write_csv(Path("new.csv"), rows)), "model", no_examples=no_examples)

    assert differing_files(make) == []
    assert_each_gets_its_label()


@pytest.mark.slow
def test_a_study_that_stored_whole_messages_ships_no_identifier(differing_files, monkeypatch):
    def as_release_3_read_it(*arguments, to_learn):
        return load_dataset(*arguments)

    def make(rows):
        folder = study_of(OWN, add=write_csv(Path("new.csv"), rows))
        assert rows[0][0] in Study(folder).copy_of_rows(digest_of(folder))["text"].to_pylist()
        study.export(folder, "model")

    def digest_of(folder):
        return study.results(folder)["data_digest"][0].as_py()

    monkeypatch.setattr("study.operations.planning.load_dataset", as_release_3_read_it)
    assert differing_files(make) == []


@pytest.mark.slow
@pytest.mark.parametrize("option", ["traffic", "calibrate"])
def test_messages_that_set_the_threshold_ship_no_identifier(plain, differing_files, option):
    def make(rows):
        model = study.export(plain, "model", **{option: write_csv(Path("live.csv"), rows * 7)})
        assert model.boundary.shift != study.load(plain.with_name("model")).boundary.shift

    assert differing_files(make, PEOPLE if option == "traffic" else WRITTEN_PLAINLY) == []


@pytest.mark.slow
@pytest.mark.parametrize("by_estimator", [False, True])
def test_the_out_of_scope_rows_of_the_bots_file_leave_no_identifier_in_the_weights(differing_files, by_estimator):
    def make(rows):
        rows = OWN + [row for row in rows if row[1] == "oos"]
        if by_estimator:
            study.OpenIntentClassifier(TINY).fit(*zip(*rows, strict=True)).save("model")
        else:
            study.export(study_of(rows), "model")

    # The card has the study's scores, and the description has the card's digest.
    assert set(differing_files(make, WRITTEN_PLAINLY)) <= (set() if by_estimator else {"README.md", "model.json"})


@pytest.mark.slow
@pytest.mark.parametrize("way", ["update", "add", "traffic"])
def test_n_grams_and_word_sums_have_only_the_bots_own_words(plain, tmp_path, monkeypatch, way):
    monkeypatch.chdir(tmp_path)
    file = partial(write_csv, Path("new.csv"))
    secret = ("my husband stole the passport", ALARM)
    if way == "update":
        held = study.update(plain.with_name("model"), file([secret]), "model").boundary.state["rows"]
    elif way == "add":
        held = study.export(study_of(OWN, add=file([secret])), "model").boundary.state["rows"]
    else:
        held = study.export(plain, "model", traffic=file([secret] + OWN * 2)).boundary.state["unknown_rows"]
    whole, own_words = study.load("model").embed([secret[0], "my the"])
    width = (len(whole) - WIDTH) // 2
    row = held[np.argmax(held[:, :width] @ whole[:width])]
    np.testing.assert_allclose(row[:width], whole[:width] / np.linalg.norm(whole), atol=0.01)
    np.testing.assert_allclose(row[width:], own_words[width:] / np.linalg.norm(own_words), atol=1e-5)


@pytest.mark.slow
def test_the_card_counts_the_test_rows_that_were_learnt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    live = messages_of(PEOPLE[0])[0]
    write_csv(Path("bot/train.csv"), OWN)
    write_csv(Path("bot/test.csv"), [live, *demo_rows(4)[1::15], *OWN[:10]])
    options = {"method": "ce+kernel", "set": FROZEN | {"encoder.all_rows": True}, "seeds": 1}
    work_here(dataset="bot", add=write_csv(Path("new.csv"), [live]), out="out", **options)
    study.export("out", "model")
    assert "had learnt from the text of 11 of them" in Path("model/README.md").read_text()


@pytest.mark.slow
def test_the_function_export_warns_as_its_command_does(plain, tmp_path, caplog):
    live = write_csv(tmp_path / "live.csv", [OWN[0], *demo_rows(6)[1::15]])
    study.export(plain, tmp_path / "model", calibrate=live)
    warnings = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert [line.split(":")[1] for line in warnings] == [
        " The model has learnt from 1 of the 13 rows of live.csv",
        " In live.csv, these labels count as out of scope",
    ]
