"""`study update`, and the test of whether a new model is worse."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.kernel_ridge import KernelRidge

import study
from study.analysis.regressions import regressions
from study.data.dataset import Row
from study.model import editing
from study.model.corrections import key_of_copies
from tests.support import ROOT, TINY, blobs, demo_rows, run_study, write_csv
from trainers.detectors import Edit, kernel
from trainers.detectors.geometry import unit_length
from trainers.detectors.marked_rows import marked_vote
from trainers.detectors.neighbours import Neighbours, NeighboursSettings

pytestmark = pytest.mark.slow

ALARM = "Wake me up at half past six"
GOATS = [(text, "feed_goats") for text in ("feed the goats", "give the goats hay", "the goats are hungry, feed them")]


def table(rows):
    return {"text": [text for text, _ in rows], "label": [label for _, label in rows]}


def test_a_new_intent_a_correction_and_an_unknown_row_take_effect_and_other_answers_stay(live_folder, tmp_path):
    rows = [*GOATS, (ALARM, "welcome"), (ALARM.upper(), "Play music"), ("put on some jazz", "oos")]
    done = run_study("update", live_folder, write_csv(tmp_path / "more.csv", rows), "--to", tmp_path / "new")
    assert done.returncode == 0, done.stderr
    assert "New intents: feed_goats." in done.stderr, done.stderr
    old, new = study.load(live_folder), study.load(tmp_path / "new")
    answers = new.predict(["please feed the goats", f"Hi! {ALARM}, thanks", "put on some jazz"])
    assert [each.intent for each in answers] == ["feed_goats", "play_music", None]
    assert new.intents == [*old.intents, "feed_goats"]
    assert new.digest != old.digest
    others = [text for text, _ in demo_rows(8)[1::3]]
    assert np.mean([a.intent == b.intent for a, b in zip(old.predict(others), new.predict(others), strict=True)]) > 0.9
    assert not any(b"goats are" in path.read_bytes() for path in (tmp_path / "new").iterdir())
    again = study.update(
        tmp_path / "new", table([(ALARM, "set_alarm"), *((text, "oos") for text, _ in GOATS)]), tmp_path / "new"
    )
    assert again.intents == old.intents
    assert [each.intent for each in again.predict([ALARM, GOATS[0][0]])] == [
        "set_alarm",
        None,
    ]


@pytest.mark.parametrize("folder", ["format1/model", "format2/model"])
def test_a_stored_model_is_updated_and_still_reads_as_it_did(folder, tmp_path):
    old = study.load(ROOT / "tests/releases" / folder)
    new = study.update(ROOT / "tests/releases" / folder, table(GOATS), tmp_path / "new")
    assert new.predict(GOATS[0][0])[0].intent == "feed_goats"
    assert np.array_equal(new.embed([ALARM]), old.embed([ALARM]))


@pytest.mark.parametrize("detector", ["adbes", "neighbours", "msp"])
def test_a_detector_takes_a_new_intent_or_says_that_it_cannot(detector, tmp_path, refused):
    study.OpenIntentClassifier(TINY, method=f"ce+{detector}").fit(*table(demo_rows(4)).values()).save(tmp_path / "old")
    if detector == "msp":
        assert "--add" in refused(study.update, tmp_path / "old", table(GOATS), tmp_path / "new")
        assert not (tmp_path / "new").exists()
    else:
        new = study.update(tmp_path / "old", table(GOATS), tmp_path / "new")
        assert new.predict("please feed the goats")[0].intent == "feed_goats"
        assert replace(new, corrections={}).predict("please feed the goats")[0].intent == "feed_goats"


def intents_of(model, rows):
    return [
        (text, each.intent or "oos") for (text, _), each in zip(rows, model.predict(table(rows)["text"]), strict=True)
    ]


def test_texts_that_differ_in_a_symbol_are_different_rows(live_folder, live_model, tmp_path):
    texts = ["swap £ for ¥", "swap ¥ for £", "heat +", "heat -", "so 😀", "so 😡", "a book on F#", "a book on C++"]
    rows = [(text, f"intent_{number}") for number, text in enumerate(texts)]
    new = study.update(live_folder, table(rows), tmp_path / "new")
    assert len(new.intents) == len(live_model.intents) + 8
    assert intents_of(new, rows) == rows


def test_the_same_words_in_another_order_replace_no_row(live_folder, tmp_path):
    sentence = "I would be very glad if you could move all of the money from my {} account to my {} account today"
    rows = [(sentence.format("private", "business"), "inward"), (sentence.format("business", "private"), "outward")]
    study.update(live_folder, table(rows[:1]), tmp_path / "new")
    new = study.update(tmp_path / "new", table(rows[1:]), tmp_path / "new")
    first, second = new.embed(table(rows)["text"])
    assert first @ second > 0.999 * np.linalg.norm(first) * np.linalg.norm(second)
    assert intents_of(new, rows) == rows


def test_a_correction_holds_after_a_later_update_has_taught_one_of_its_rare_words(live_folder, tmp_path):
    first, second = ("hello ocelot", "play_music"), ("feed the ocelot", "feed_ocelot")
    study.update(live_folder, table([first]), tmp_path / "new")
    new = study.update(tmp_path / "new", table([second]), tmp_path / "new")
    assert intents_of(replace(new, corrections={}), [first]) != [first]
    assert intents_of(new, [first, second]) == [first, second]


def test_no_correction_is_thinned_out_of_a_large_model(live_folder, live_model, tmp_path, monkeypatch):
    monkeypatch.setattr(kernel, "MOST_ROWS", 40)
    rows = [(f"ring the {thing} bell", "set_alarm") for thing in ("big", "small", "old", "new", "loud", "quiet")]
    study.update(live_folder, table([*rows[:3], ("sell the house", "oos")]), tmp_path / "new")
    new = study.update(tmp_path / "new", table(rows[3:]), tmp_path / "new")
    for held in (new.boundary.state["rows"], new.boundary.marked["rows"]):
        assert len(held) <= 40
        assert (held @ unit_length(new.examples.features.vectors[-6:]).T).max(0) == pytest.approx(1, abs=1e-5)


def plain_votes(vectors, targets, asked, sharpness, ridge):
    regression = KernelRidge(ridge, kernel="rbf", gamma=sharpness / 2)
    return regression.fit(unit_length(vectors).astype(float), targets).predict(unit_length(asked))


@pytest.mark.parametrize("case", ["new", "corrected", "out of scope", "own row out of scope", "intent removed"])
def test_an_edited_model_votes_as_a_plain_refit_on_its_rows_does(live_model, case):
    own = [row for row in live_model.examples.rows if row.text]
    given = {
        "new": [Row(*row) for row in GOATS],
        "corrected": [own[place]._replace(label="welcome") for place in (0, 1, 40)],
        "out of scope": [Row("sell the house", None)],
        "own row out of scope": [own[40]._replace(label=None)],
        "intent removed": [row._replace(label=None) for row in own if row.label == "welcome"],
    }[case]
    new = editing.edited(live_model, editing.lessons_from(live_model, given, are_own=True))
    # Each row keeps its own vector, wherever it has moved.
    places = [place for place, row in enumerate(new.examples.rows) if row.text]
    held = new.examples.features
    again = new.embed([new.examples.rows[place].text for place in places])
    assert (unit_length(held.vectors[places]) * unit_length(again)).sum(1).min() > 0.99

    asked = new.features([text for text, _ in demo_rows(8)[1::9]] + [row.text for row in given])
    settings = new.settings.boundary
    members = np.eye(len(new.intents))[held.labels]
    expected = plain_votes(held.vectors, members, asked.vectors, settings.sharpness, settings.ridge)
    assert new.boundary.detector.votes(new.boundary.state, asked) == pytest.approx(expected, abs=1e-4)
    assert (new.boundary.state is live_model.boundary.state) == (case == "out of scope")
    if given[0].label is None:
        assert new.marked_vectors == pytest.approx(unit_length(asked.vectors[-len(given) :]), abs=0.01)
        vectors = np.concatenate([held.vectors, new.marked_vectors])
        expected = plain_votes(vectors, np.arange(len(vectors)) >= len(held), asked.vectors, 2, 0.1)
        assert marked_vote(new.boundary.marked, asked) == pytest.approx(expected, abs=1e-4)


def test_too_many_rows_for_a_large_model_are_refused(live_folder, tmp_path, monkeypatch, refused):
    monkeypatch.setattr(editing, "MOST_ROWS", 40)
    monkeypatch.setattr(editing, "MOST_KEPT", 2)
    assert "takes 2 in an update" in refused(study.update, live_folder, table(GOATS), tmp_path / "new")


def test_a_row_in_an_unreadable_script_is_corrected_or_named_as_not_learnt(live_folder, tmp_path, caplog, refused):
    known, unknown = ("ยกเลิกคำสั่งซื้อ", "set_alarm"), ("ሙዚቃ አጫውት", "play_music")
    assert "--own-sentences" in refused(study.update, live_folder, table([unknown]), tmp_path / "new")
    new = study.update(live_folder, table([known, unknown]), tmp_path / "new")
    assert intents_of(new, [known]) == [known]
    assert "Not learnt: 1 row with nothing but" in caplog.text
    assert "has learnt 1 different row." in (tmp_path / "new/README.md").read_text()
    new = study.update(live_folder, table([unknown]), tmp_path / "new", own_sentences=True)
    assert intents_of(new, [unknown]) == [unknown]


def test_rows_that_only_a_number_tells_apart_must_be_the_bots_own(live_folder, tmp_path, caplog):
    rows = [("press 1", "set_alarm"), ("press 2", "play_music")]
    study.update(live_folder, table(rows), tmp_path / "new")
    assert "later row with another label: 'press 1'" in caplog.text
    assert intents_of(study.update(live_folder, table(rows), tmp_path / "new", own_sentences=True), rows) == rows


def test_a_message_with_a_name_does_not_overrule_the_same_words_without_one(live_folder, tmp_path):
    new = study.update(live_folder, table([("hello Zorblat", "oos")]), tmp_path / "new")
    rows = [("hello Zorblat", "oos"), ("hello", "welcome")]
    assert intents_of(new, rows) == rows


def test_a_correction_that_release_3_stored_holds_until_it_is_corrected_again(live_model):
    stored = replace(live_model, corrections={key_of_copies("call Zorblat on 4821"): "welcome"})
    assert stored.predict("Call Zorblat on 4821!")[0].intent == "welcome"
    new = editing.edited(stored, editing.lessons_from(stored, [Row("call Zorblat on 4821", None)], are_own=False))
    assert new.corrections.keys().isdisjoint(stored.corrections)
    assert new.predict("call Zorblat on 4821")[0].intent is None


def test_an_edit_evens_out_an_intent_that_has_grown_very_large():
    detector, before, after = Neighbours(NeighboursSettings()), blobs([10, 10, 10]), blobs([200, 10, 10])
    edit = Edit(after, np.arange(3), np.ones(3, bool), np.zeros(len(after), bool))
    states = detector.edited(detector.fit(before, before), edit), detector.fit(after, after)
    assert np.array_equal(*(detector.judge(state, before).distances for state in states))


def test_a_model_that_lost_an_intent_fails_the_comparison(live_folder, tmp_path):
    rows = demo_rows(2)
    study.update(live_folder, table([(text, "oos") for text, _ in rows[:12]]), tmp_path / "new")
    asked = [write_csv(tmp_path / "test.csv", rows), "--fail-if-worse", "--format", "json", "--against"]
    worse, better = (
        run_study("evaluate", a, *asked, b)
        for a, b in ((tmp_path / "new", live_folder), (live_folder, tmp_path / "new"))
    )
    assert (worse.returncode, better.returncode) == (1, 0)
    assert rows[0][1] in worse.stderr.splitlines()[-1]
    assert [each["what"] for each in json.loads(worse.stdout)["against"]["worse"]] == ["accuracy", "intent"]


def test_one_intent_or_the_false_accepts_are_worse_though_the_accuracy_is_better():
    truths = ["a"] * 7 + [None] * 8 + ["b"] * 40 + [f"small {index}" for index in range(50)]
    now = np.array([False] * 15 + [True] * 40 + [False, True] * 25)
    found = regressions(truths, now, ~now)
    assert [(each["what"], each["intent"]) for each in found] == [("false_accepts", None), ("intent", "a")]
    assert found[1]["p"] == pytest.approx(binomtest(0, 7, alternative="less").pvalue)


def test_two_equally_good_models_seldom_fail():
    random = np.random.default_rng(0)
    truths = [None] * 300 + [str(index % 30) for index in range(900)]
    assert np.mean([bool(regressions(truths, *(random.random((2, 1200)) < 0.85))) for _ in range(100)]) <= 0.1
