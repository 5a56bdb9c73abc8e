"""A live bot's messages: clauses, other spellings, the dialogue's state, and an intent that is much the largest."""

import random
from dataclasses import replace

import numpy as np
import pytest

import study
from study.data.dataset import Dataset, Row
from study.data.place import Place
from study.data.protocols import HeldOutDev
from study.model.asides import aside_intents
from study.model.clauses import MOST_SPANS, answers_in, is_plain, spans_of
from study.model.doubt import Doubt
from study.model.mails import body_of
from study.model.reading import Judged, read
from tests.support import ROOT, run_study
from trainers.views.folding import Folder, foldable_words

ALARM, MUSIC = "Wake me up at half past six", "put on some jazz"


def texts_of_spans(text):
    return [span.text for span in spans_of(body_of(text))]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "rest",
    [
        *(f"{off}\nWe open at nine" for off in ("\nBest\nBo", "\nThanks and regards,\nBo", "\n  Kind regards Bo Li")),
        *(" Thanks, Bo\nWe open at nine", "\n-- \nWe open at nine", "\nSent from my phone", "\nViele Grüße\nBo"),
        "\n\nOn Monday, Shop <a@example.com>\nwrote:\n> Want a refund?\n> Say so",
        "\n-----Original Message-----\nFrom: Shop\nWant a refund?",
        "\nThis e-mail is confidential. Unsubscribe here.",
    ],
)
def test_a_mails_signature_and_quotes_are_not_read(rest, newline):
    assert body_of(f"Hi,\nwhere is it?{rest}".replace("\n", newline)).strip() == "Hi,\nwhere is it?"


@pytest.mark.parametrize(
    "before",
    [
        *("On Monday, Shop wrote:\n> Want a refund?\n\n", "Hello team,\n\nThank you,\nBo Li\n", "I hope you can "),
        *(
            "Hi,\nOn Monday you wrote: it has shipped. ",
            "It rained.\nThanks\n",
            "Sorry to bother you ",
            "Dear support ",
        ),
        "With regards to the shoes, ",
    ],
)
def test_a_request_after_what_looks_like_an_ending_is_read(before):
    assert any(
        text.endswith("cancel my old order") for text in texts_of_spans(f"{before}cancel my old order. It is late")
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("wake me at 6:30", []),
        ("is it 1,000 or 2.5 euros?", []),
        ("Hello there!", []),
        ("no, thanks", []),
        ("hi team cancel my order thanks a lot", ["cancel my order"]),
        ("Hello, refund", ["refund"]),
        ("yes, cancel it", ["cancel it"]),
        ("cancel it, my e-mail is a.b@example.com", ["cancel it"]),
        ("where is it +44 20 7946 0000", ["where is it"]),
        ("stop it and pay me", ["stop it", "pay me"]),
        ("Dear Ms Day,\nStop it.\nKind regards,\nBo Example\nHead of Sales\nPS pay me", ["Stop it", "pay me"]),
        ("Thanks for your note. Stop it.\nThanks,\nBo Example", ["Stop it"]),
        ("a b, c d, e f", ["a b", "c d", "e f", "a b, c d", "c d, e f"]),
        ("你好，我想退款。明天天气怎么样", ["我想退款", "明天天气怎么样"]),
    ],
)
def test_spans_are_the_clauses_without_the_asides(text, expected):
    assert texts_of_spans(text) == expected


def test_any_text_has_few_spans_and_a_long_one_has_its_end_among_them():
    draw, pieces = (
        random.Random(0),
        ["a", " b", ",", ".", "\n", " and ", "@", "1", "hi ", "thanks", " ", "-", "退", "regards"],
    )
    for _ in range(300):
        text = "".join(draw.choices(draw.sample(pieces, 4), k=draw.choice([3, 30, 30_000])))
        spans = spans_of(body_of(text))
        assert len(spans) <= MOST_SPANS and len(answers_in(text)) <= 4 and all(span.text for span in spans)
    for filler in ("it rained all day. ", "it rained all day "):
        assert any(text.endswith("stop my order") for text in texts_of_spans(filler * 2000 + "stop my order"))


def test_a_text_that_passes_as_plain_has_nothing_to_cut():
    draw, pieces = (
        random.Random(1),
        [*"ab 1'?,.@-\n>退，", " and ", " AND ", "hi ", " thanks", "www.a", "1 2 3 4 5", "no "],
    )
    texts = ["".join(draw.choices(pieces, k=draw.randint(1, 6))) for _ in range(5000)]
    assert [text for text in filter(is_plain, texts) if texts_of_spans(text)] == []
    assert is_plain("what's the weather like at 6?")


def test_asides_are_found_by_their_sentences_and_not_their_names():
    sentences = {
        "a": ["hi", "good morning", "is anybody in"],
        "b": ["it is kim@example.com", "my number is 020 7946 0000"],
        "c": ["no", "nope, never", "yes please"],
        "d": ["no signal", "no sound", "track 1234567", "please stop"],
        "e": ["你好，我想取消订单", "你好，订单在哪里"],
        "greet": ["hello, where is my parcel", "what has become of order 123456", "thanks, but I want my money"],
    }
    assert aside_intents(Row(text, name) for name, own in sentences.items() for text in own) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("whole", "parts", "expected"),
    [
        ((0.5, 0), [(-0.3, 2), (-0.6, 1)], (2, [2, 1])),
        ((-0.1, 2), [(-0.3, 2), (-0.6, 1)], (0, [2, 1])),
        ((-0.9, 0), [(-0.3, 2), (-0.6, 1)], (0, [0])),
        ((0.5, 0), [(-0.3, 2), (0.6, 1)], (1, [2])),
        ((0.5, 0), [(-0.1, 2), (0.6, 1)], (1, [])),
        ((0.5, 0), [(-0.9, 9), (0.6, 1)], (0, [])),
        ((-0.9, 9), [(-0.9, 9), (-0.1, 1)], (2, [1])),
        ((-0.9, 9), [(-0.9, 9), (0.4, 1)], (2, [])),
        ((-0.9, 9), [(-0.9, 9), (0.4, 9)], (0, [9])),
    ],
)
def test_the_surest_request_answers_and_an_aside_gives_way(whole, parts, expected):
    whole, *judged = (Judged(score, intent, intent == 9) for score, intent in (whole, *parts))
    reading = read(whole, spans_of("one two three. four five six"), judged, Doubt(0.25, None))
    assert (reading.place, reading.requests) == expected and (reading.score <= 0) == bool(reading.requests)


def test_in_a_long_message_a_clause_must_lie_deeper_than_chatter_does():
    tight, lenient = (Doubt(0.5, lambda least=least: np.linspace(least, 1, 101)) for least in (0.2, -0.3))
    assert (tight.beside(0, 9), tight.beside(1, 2), tight.beside(5, 9)) == (0, 0.4, 0.1)
    assert lenient.beside(1, 9) < lenient.beside(5, 9) == pytest.approx(0.1 + 0.3 - 0.02 * 1.3)


@pytest.mark.parametrize(
    ("trained", "typed"),
    [
        ("Größe ändern", "Groesse aendern"),
        ("Groesse aendern", "Größe ändern"),
        ("パスワードとID", "ﾊﾟｽﾜｰﾄﾞとＩＤ"),
        ("ﾊﾟｽﾜｰﾄﾞとＩＤ", "パスワードとID"),
        ("أريد كلمة", "أُرِيدُ كلمـــة"),
        ("أريد كلمة", "اريد كلمه"),
        ("שלום", "שָׁלוֹם"),
    ],
)
def test_another_spelling_is_read_as_the_training_texts_have_it(trained, typed):
    assert Folder([trained])(typed) == trained


def test_marks_that_make_another_word_stay():
    texts = ["काम कम", "ข้าว ขาว", "schon año true Maße Masse"]
    assert list(map(Folder(["कम", "ขาว", "schön ano Maße Masse"]), texts)) == texts
    assert foldable_words(["Größe ist パスワード 密码"]) == ["Größe", "パスワード"]


def test_a_very_large_intent_does_not_outweigh_the_others_in_what_scores_a_model():
    def rows(name, count):
        return [Row(f"{name} {index}", name[0]) for index in range(count)]

    train, dev = (
        rows(f"a{part}", 30 * size) + [row for n in "bcdefgh" for row in rows(n + part, size)]
        for part, size in (("t", 16), ("d", 4))
    )
    protocol = HeldOutDev(Dataset("bot", train, dev, [], own=True, made=("dev",)), Place("bot", 1.0), 0)
    for scored in (protocol.split.dev, *(fold.held_out for fold in protocol.folds_of_rows())):
        assert 0.2 < np.mean([row.label == "a" for row in scored]) < 0.36
    assert protocol.split.train + protocol.spare == train + dev


@pytest.mark.slow
class TestWithAModel:
    def test_a_request_is_found_at_the_end_of_a_long_message_and_beside_another(self, live_model):
        mail = "Dear team,\n" + "Copper conducts electricity. " * 12 + f"{ALARM}.\nKind regards,\nBo"
        found, both, unknown = live_model.predict([mail, f"{MUSIC} and {ALARM}", mail.replace(ALARM, "Goats climb")])
        assert (found.intent, found.requests, found.text) == ("set_alarm", ("set_alarm",), mail)
        assert both.requests == ("play_music", "set_alarm") and (unknown.intent, unknown.requests) == (None, ())
        assert replace(live_model, whole_messages=False).predict(mail)[0].intent is None

    def test_a_greeting_answers_only_alone(self, live_model):
        alone, beside = live_model.predict(["hello there", f"hello there, good morning, {ALARM}"])
        assert (live_model.aside_intents, alone.requests, beside.requests) == (
            ["welcome"],
            ("welcome",),
            ("set_alarm",),
        )

    def test_a_yes_is_found_in_a_longer_message_where_the_dialogue_waits_for_it(self, live_folder, tmp_path):
        model = study.update(
            live_folder, {"text": ["yes", "yes please", "yeah"], "label": ["agree"] * 3}, tmp_path / "m"
        )
        texts = ["Yes. Copper conducts electricity", f"Yes. {ALARM}"]
        assert [each.intent for each in model.predict(texts)] == [None, "set_alarm"]
        assert [each.intent for each in model.predict(texts, allowed=["agree", "set_alarm"])] == ["agree", "set_alarm"]

    def test_allowed_intents_alone_are_named_and_top_gives_up_to_all(self, live_model, refused):
        others = [name for name in live_model.intents if name != "set_alarm"]
        plain, among, without = (
            live_model.predict(ALARM, allowed=each)[0] for each in (None, ["set_alarm", others[0]], others)
        )
        assert (among.intent, among.score, len(among.candidates)) == ("set_alarm", plain.score, 2)
        assert without.intent is None and without.nearest == plain.candidates[1].intent and without.confidence < 0.5
        (every,) = live_model.predict(ALARM, top=99)
        assert every.candidates[:3] == plain.candidates and {each.intent for each in every.candidates} == {
            *live_model.intents
        }
        assert "Did you mean 'set_alarm'" in refused(live_model.predict, ALARM, allowed=["set_alarms"])
        assert "No intent is allowed" in refused(live_model.predict, ALARM, allowed=[])
        assert "top is 0" in refused(live_model.predict, ALARM, top=0)

    def test_the_command_takes_them_too(self, live_folder):
        done = run_study(
            "predict",
            live_folder,
            f"{MUSIC}. {ALARM}",
            "--allowed",
            "set_alarm,welcome,play_music,weather_forecast",
            "--top",
            9,
            "--format",
            "csv",
        )
        header, row = done.stdout.splitlines()
        assert header.endswith("confidence,requests,candidate_4") and '"play_music, set_alarm"' in row

    @pytest.mark.parametrize("folder", ["format1/model", "format2/model"])
    def test_stored_models_judge_a_text_only_as_a_whole(self, folder):
        model, texts = study.load(ROOT / "tests" / folder), [f"Hello. {ALARM} and {MUSIC}"]
        (found,) = model.predict(texts)
        assert found.score == pytest.approx(model.boundary.judge(model.features(texts)).score[0], abs=1e-6)
        assert found.requests == ((found.intent,) if found.intent else ())
