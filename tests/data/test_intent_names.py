"""An intent's name as one more row."""

import pytest

import study
from study.data.dataset import Row
from study.data.intent_names import name_as_text, name_rows
from tests.support import TINY, demo_rows, write_csv


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("card_declined", "card declined"),
        ("CANCEL-ORDER", "cancel order"),
        ("AddToPlaylist", "add to playlist"),
        ("faq/opening_hours_2", "faq opening hours"),
        ("退款", "退款"),
        *((name, "") for name in ("intent_17", "Intent17", "42", "Q3", "faq_a", "3f9a1c0e-beef-4cab-9d2e-77aa01")),
    ],
)
def test_a_name_gives_its_words_unless_they_say_nothing(name, text):
    assert name_as_text(name) == text


def test_a_name_adds_no_row_if_another_name_or_a_sentence_says_the_same():
    rows = name_rows(["plan_1", "plan_2", "refund", "new_card"], [Row("Refund!", "new_card")])
    assert rows == [Row("new card", "new_card")]


def test_a_model_learns_its_names_and_never_shows_them_or_keeps_an_intent_for_one(tmp_path):
    rows = [(text, "feed_the_goats" if place < 10 else label) for place, (text, label) in enumerate(demo_rows(5)[::3])]
    answers = {}
    for names in (False, True):
        fitted = study.OpenIntentClassifier(TINY, settings={"encoder.names": names}).fit(*zip(*rows, strict=True))
        model = study.load(fitted.save(tmp_path / "model"))
        (answers[names],) = model.predict("feed the goats", explain=True)
    assert [answers[names].intent for names in (False, True)] == [None, "feed_the_goats"]
    assert {example.text for example in answers[True].examples} <= {text for text, _ in rows}

    moved = write_csv(tmp_path / "moved.csv", [(text, rows[-1][1]) for text, _ in rows[:10]])
    assert "feed_the_goats" not in study.update(tmp_path / "model", moved, tmp_path / "new").intents
