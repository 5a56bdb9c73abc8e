"""A live bot's messages: clauses, other spellings, the dialogue's state, and an intent that is much the largest."""

import csv
import random

import numpy as np
import pytest

import study
from benchmarks.models import MINILM
from study.data.dataset import Dataset, Row
from study.data.place import Place
from study.data.protocols import HeldOutDev
from study.model.messages.answering import parts_of
from study.model.messages.asides import aside_intents
from study.model.messages.clauses import MOST_PARTS, answers_in
from study.model.messages.markup import without_markup
from study.model.messages.reading import JudgedPart, read
from tests.support import ROOT, as_whole, run_study
from trainers.views.folding import Folder, foldable_words

ALARM, MUSIC = "Wake me up at half past six", "put on some jazz"
GREETING = 9


def texts_of_parts(text):
    return parts_of(text).texts()[1:]


@pytest.mark.parametrize(
    "marked",
    [
        '<at id="0">Desk Bot</at>&nbsp;stop it',
        "<@U0123ABC> stop it",
        "<@!4455> <@&66>, stop it",
        "stop it <!here>",
        "<users/778899> stop it",
        "@**Desk Bot** stop it",
        "@desk_bot: stop it",
        "@desk:example.org stop it",
        "<div><p>stop <b>it</b></p></div>",
        "<!DOCTYPE html><head><style>p {margin: 0}</style></head><o:p>stop&#32;it</o:p>",
        "stop it<br>",
    ],
)
def test_mentions_and_html_are_not_read(marked):
    assert without_markup(marked) == "stop it"


@pytest.mark.parametrize(
    "text", ["centre a <div>", "is 2 < 3 and 4 > 1", "send 20 to @kim", "Bo <bo@example.com>", "@kim", "a&b=1&copy=2"]
)
def test_what_only_looks_like_markup_stays(text):
    assert without_markup(text) == text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "before",
    [
        "Hi Bo,\n\nThanks Bo.\n\n",
        "That helped, thank you.\nAlso\n",
        "Hello,\nThis message is confidential.\n",
        "It came today.\nKind regards,\nBo Li\n\n",
        "Item 7\n-- \n",
        "On Monday, Shop wrote:\n> Want a refund?\n\n",
        "Sent from my phone. ",
    ],
)
def test_a_request_after_what_looks_like_an_ending_is_a_part(before, newline):
    assert "stop my old order" in texts_of_parts(f"{before}stop my old order".replace("\n", newline))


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
        ("cancel it @desk_bot", ["cancel it"]),
        ("cancel it, my e-mail is a.b@example.com", ["cancel it"]),
        ("where is it +44 20 7946 0000", ["where is it"]),
        ("stop it and pay me", ["stop it", "pay me"]),
        ("a b, c d. e f", ["a b, c d", "a b", "c d", "e f"]),
        ("I'd like the boys' coats, it's cold", ["I'd like the boys' coats", "it's cold"]),
        ("if you could, stop it", ["if you could", "stop it"]),
        ("你好，我想退款。明天天气怎么样", ["我想退款", "明天天气怎么样"]),
    ],
)
def test_the_parts_are_the_sentences_and_clauses_without_the_asides(text, expected):
    assert texts_of_parts(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "If it rains, stop it. We are away",
        "If you can't come, stop it. We are away",
        "We are away, stop it, unless it has left",
        "Stop it, but only if it is late. We are away",
        "Wenn es regnet, stop it",
    ],
)
def test_a_clause_stays_with_its_condition(text):
    assert "stop it" not in map(str.lower, texts_of_parts(text))


@pytest.mark.parametrize(
    "text",
    [
        'She said, "wait. Stop it now". We left',
        "She said, 'don't wait, stop it'. We left",
        "She said “stop it”. We left",
        "We left\n\nOn Monday, Bo wrote:\n> Wait.\n> Stop it",
        "We left\n\nFrom: Bo\nSent: Monday\n\nStop it",
        "<p>We left</p><blockquote><p>Wait</p><p>Stop it</p></blockquote>",
    ],
)
def test_a_quotation_is_in_the_whole_and_in_no_part(text):
    whole, *parts = (each.lower() for each in parts_of(text).texts())
    assert "stop it" in whole
    assert "we left" in parts
    assert not any("stop it" in part for part in parts)


def test_any_text_has_few_parts_and_a_long_one_has_its_end_among_them():
    draw = random.Random(0)
    pieces = ["a", " b", ",", ".", "\n", " and ", "@", "1", "hi ", "if ", " ", "-", "退", '"', "'", "<a ", "</p>", ">"]
    for _ in range(100):
        text = "".join(draw.choices(draw.sample(pieces, 4), k=draw.choice([3, 30, 30_000])))
        parts = texts_of_parts(text)
        assert len(parts) <= MOST_PARTS
        assert all(parts)
        assert len(answers_in(text)) <= 4
    for filler in ("it rained all day. ", "it rained all day "):
        assert any(text.endswith("stop my order") for text in texts_of_parts(filler * 2000 + "stop my order"))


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


def reading_of(text, verdicts, shift=0.0):
    """Read a text whose whole and parts have these scores and nearest intents, in order."""
    rows = iter(enumerate(verdicts))

    def judged(part):
        row, (score, nearest) = next(rows)
        gives_way = nearest == GREETING or part.is_reply
        return JudgedPart(part, row, score - shift, nearest, gives_way, tuple(map(judged, part.parts)))

    return read(judged(parts_of(text)))


SHORT, MAIL, COMMA = "One two three. Four five six", "One two three\nFour five six", "one two three, four five six"
REPLY = "One two three\n> four five six"
READINGS = {
    "two requests": (SHORT, [(0.5, 0), (-0.3, 2), (-0.6, 1)], [2, 1]),
    "two in an accepted whole": (SHORT, [(-0.1, 2), (-0.3, 2), (-0.6, 1)], [2, 1]),
    "a whole that blends two": (SHORT, [(-0.1, 0), (-0.3, 2), (-0.6, 1)], [2, 1]),
    "a sure whole": (SHORT, [(-0.5, 0), (-0.3, 2), (-0.6, 1)], [0]),
    "a state that explains the request": (SHORT, [(-0.4, 1), (-0.9, 2), (-0.2, 1)], [1]),
    "background before a comma": (COMMA, [(-0.1, 1), (-0.2, 2), (-0.9, 1)], [1]),
    "two across a comma": (COMMA, [(-0.1, 1), (-0.7, 2), (-0.9, 1)], [2, 1]),
    "small talk first": (SHORT, [(0.1, 1), (0.4, 2), (-0.5, 1)], [1]),
    "a weak part": (SHORT, [(0.1, 1), (0.4, 2), (-0.2, 1)], []),
    "something unknown last": (SHORT, [(0.1, 1), (-0.5, 1), (0.4, 2)], []),
    "a whole that leans elsewhere": (SHORT, [(0.1, 2), (0.4, 2), (-0.5, 1)], []),
    "a mail": (MAIL, [(0.3, 2), (-0.2, 1), (0.4, 2)], [1]),
    "a negation": ("do not wait and stop it", [(0.1, 1), (0.2, 2), (-0.9, 1)], []),
    "a negation across lines": ("please don't\nstop it", [(0.1, 1), (0.2, 2), (-0.9, 1)], []),
    "a negation of one word": ("don't, stop it", [(0.1, 1), (0.2, 2), (-0.9, 1)], []),
    "a negation that is a request": ("I can't pay and stop it", [(0.1, 1), (-0.4, 2), (-0.9, 1)], [2, 1]),
    "a signature": ("Stop it\nKind regards\nOpen daily", [(0.2, 1), (-0.4, 1), (0.5, 0), (-0.9, 2)], [1]),
    "a postscript": ("Stop it\nKind regards\nPS pay me", [(0.2, 1), (-0.4, 1), (0.5, 0), (-0.9, 2)], [1, 2]),
    "a reply with a request": (REPLY, [(-0.5, 2), (-0.2, 1)], [1]),
    "a reply with something unknown": (REPLY, [(-0.1, 2), (0.4, 1)], []),
    "a greeting before a request": (SHORT, [(-0.9, GREETING), (-0.9, GREETING), (-0.1, 1)], [1]),
    "a greeting before something unknown": (SHORT, [(-0.2, GREETING), (-0.9, GREETING), (0.4, 1)], []),
    "only a greeting": (SHORT, [(-0.9, GREETING), (-0.9, GREETING), (0.4, GREETING)], [GREETING]),
    "a greeting by name": ("hello bot", [(-0.3, GREETING), (-0.6, 1)], [GREETING]),
}


@pytest.mark.parametrize(("text", "verdicts", "expected"), READINGS.values(), ids=READINGS)
def test_a_part_overrules_the_whole_only_on_strong_evidence(text, verdicts, expected):
    reading = reading_of(text, verdicts)
    assert reading.requests == expected
    assert (reading.score <= 0 and reading.answer.nearest in expected) if expected else reading.score > 0


def test_a_messages_score_moves_with_the_threshold_and_says_whether_it_is_answered():
    draw = random.Random(0)
    texts = [text for text, _, _ in READINGS.values()] + ["Hi Bo\nA b, not c and d e. F g. H i. J k", "hi, stop it"]
    for text in texts * 40:
        verdicts = [(draw.uniform(-1, 1), draw.choice([0, 1, GREETING])) for _ in parts_of(text).texts()]
        shift = draw.uniform(-1, 1)
        moved = reading_of(text, verdicts, shift)
        assert moved.score == pytest.approx(reading_of(text, verdicts).score - shift)
        assert (moved.score <= 0) == (moved.answer.nearest in moved.requests)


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
    protocol = HeldOutDev(Dataset("bot", train, dev, [], is_users_file=True, made=("dev",)), Place("bot", 1.0), 0)
    for scored in (protocol.split.dev, *(fold.held_out for fold in protocol.folds_of_rows())):
        assert 0.2 < np.mean([row.label == "a" for row in scored]) < 0.36
    assert protocol.split.train + protocol.spare == train + dev


@pytest.mark.slow
class TestWithAModel:
    def test_a_request_is_found_at_the_end_of_a_long_message_and_beside_another(self, live_model):
        mail = "Dear team,\n" + "Copper conducts electricity. " * 12 + f"{ALARM}.\nKind regards,\nBo"
        found, both, unknown = live_model.predict([mail, f"{MUSIC} and {ALARM}", mail.replace(ALARM, "Goats climb")])
        assert (found.intent, found.requests, found.text) == ("set_alarm", ("set_alarm",), mail)
        assert both.requests == ("play_music", "set_alarm")
        assert (unknown.intent, unknown.requests) == (None, ())
        assert as_whole(live_model).predict(mail)[0].intent is None

    def test_markup_changes_no_answer(self, live_model):
        texts = ["hello", MUSIC, "goats climb"]
        plain = [each.score for each in live_model.predict(texts)]
        for markup in ("<at>Desk Bot</at> {}", "@desk_bot {}", "<div><p>{}</p></div>"):
            assert [each.score for each in live_model.predict(map(markup.format, texts))] == plain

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
        assert without.intent is None
        assert without.nearest == plain.candidates[1].intent
        assert without.confidence < 0.5
        (every,) = live_model.predict(ALARM, top=99)
        assert every.candidates[:3] == plain.candidates
        assert {each.intent for each in every.candidates} == {*live_model.intents}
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
        assert header.endswith("confidence,requests,candidate_4")
        assert '"play_music, set_alarm"' in row

    @pytest.mark.parametrize("folder", ["format1/model", "format2/model"])
    def test_stored_models_read_a_message_in_parts_too(self, folder):
        model = study.load(ROOT / "tests/releases" / folder)
        row = model.examples.rows[0]
        alone, in_a_mail = model.predict([row.text, f"<@U1> Hi Bo,\n\nThanks Bo.\n\n{row.text}"])
        assert in_a_mail.intent == row.label
        assert in_a_mail.score == pytest.approx(alone.score, abs=0.01)


@pytest.mark.slow
def test_the_shops_messages_are_answered_rightly(benchmarks):
    def rows(name):
        if not (benchmarks / name).exists():
            pytest.skip(f"STUDY_DATA_DIR has no {name}")
        with (benchmarks / name).open(newline="", encoding="utf-8") as file:
            return [(row["text"], row["label"]) for row in csv.DictReader(file)]

    def share_right(name):
        texts, labels = zip(*rows(f"shop/{name}.csv"), strict=True)
        found = [each.requests or ("oos",) for each in model.predict(texts)]
        return np.mean([requests == (label,) for requests, label in zip(found, labels, strict=True)])

    learnt = rows("shop/train.csv") + rows("faults/negations.csv")
    model = study.OpenIntentClassifier(MINILM).fit(*zip(*learnt, strict=True)).model_
    least = {"openings": 0.95, "mentions": 0.95, "conditions": 14 / 16, "mail-early": 0.9, "mail-late": 0.9}
    assert {name: share for name in least if (share := share_right(name)) < least[name]} == {}
