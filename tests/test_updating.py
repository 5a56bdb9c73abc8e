"""`study update`, and the test of whether a new model is worse."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest

import study
from study.model.regressions import regressions
from tests.support import ROOT, TINY, demo_rows, run_study, write_csv

pytestmark = pytest.mark.slow

ALARM = "Wake me up at half past six"
GOATS = [(text, "feed_goats") for text in ("feed the goats", "give the goats hay", "the goats are hungry, feed them")]


def table(rows):
    return {"text": [text for text, _ in rows], "label": [label for _, label in rows]}


def test_a_new_intent_a_correction_and_an_unknown_row_take_effect_and_other_answers_stay(live_folder, tmp_path):
    rows = [*GOATS, (ALARM, "welcome"), (ALARM.upper(), "Play music"), ("put on some jazz", "oos")]
    done = run_study("update", live_folder, write_csv(tmp_path / "more.csv", rows), "--to", tmp_path / "new")
    assert done.returncode == 0 and "New intents: feed_goats." in done.stderr, done.stderr
    old, new = study.load(live_folder), study.load(tmp_path / "new")
    answers = new.predict(["please feed the goats", f"Hi! {ALARM}, thanks", "put on some jazz"])
    assert [each.intent for each in answers] == ["feed_goats", "play_music", None]
    assert new.intents == [*old.intents, "feed_goats"] and new.digest != old.digest
    others = [text for text, _ in demo_rows(8)[1::3]]
    assert np.mean([a.intent == b.intent for a, b in zip(old.predict(others), new.predict(others), strict=True)]) > 0.9
    assert not any(b"goats are" in path.read_bytes() for path in (tmp_path / "new").iterdir())
    again = study.update(
        tmp_path / "new", table([(ALARM, "set_alarm"), *((text, "oos") for text, _ in GOATS)]), tmp_path / "new"
    )
    assert again.intents == old.intents and [each.intent for each in again.predict([ALARM, GOATS[0][0]])] == [
        "set_alarm",
        None,
    ]


@pytest.mark.parametrize("folder", ["format1/model", "format2/model"])
def test_a_stored_model_is_updated_and_still_reads_as_it_did(folder, tmp_path):
    old = study.load(ROOT / "tests" / folder)
    new = study.update(ROOT / "tests" / folder, table(GOATS), tmp_path / "new")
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
        assert new.predict("please feed the goats")[0].intent == "feed_goats" and not new.pinned


def test_a_model_that_lost_an_intent_fails_the_comparison(live_folder, tmp_path):
    rows = demo_rows(2)
    study.update(live_folder, table([(text, "oos") for text, _ in rows[:12]]), tmp_path / "new")
    asked = [write_csv(tmp_path / "test.csv", rows), "--fail-if-worse", "--format", "json", "--against"]
    worse, better = (
        run_study("evaluate", a, *asked, b)
        for a, b in ((tmp_path / "new", live_folder), (live_folder, tmp_path / "new"))
    )
    assert (worse.returncode, better.returncode) == (1, 0) and rows[0][1] in worse.stderr.splitlines()[-1]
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
