"""What labels mean: marks for out of scope, corrections, look-alikes, and dev rows that train has no intent for."""

import json

import pytest

from study.analysis.discovery import GROUP_FORMATS, MessageGroup
from study.analysis.evaluation import errors_as_csv
from study.cli.check import CheckOptions, check
from study.data.cutting import copy_key
from study.data.loading import load_dataset, read_own
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from study.data.summary import summarise
from study.model.prediction import Example, Prediction
from tests.data.readers.writers import as_csv, as_json, headed, saved
from tests.support import TINY, demo_rows, write_csv
from trainers.pretrained.model_files import find_model

ROWS = [(f"ask {n} for {label}", label) for label in ("alarm", "music", "food") for n in range(3)]


def rows_of(dataset):
    return [row for _, rows in dataset.splits() for row in rows]


@pytest.mark.parametrize("mark", ["oos", "OOS", "out_of_scope", "Out of scope", "None", "(unknown)", "nlu_fallback"])
def test_a_usual_mark_is_out_of_scope_unless_it_is_kept_as_an_intent(tmp_path, mark):
    base, more = write_csv(tmp_path / "a.csv", ROWS), write_csv(tmp_path / "b.csv", [("who won", mark)])
    assert [row.label for row in read_rows(more, Columns())] == [None]
    assert load_dataset(str(base), added=[more]).intents == ["alarm", "food", "music"]
    kept = Columns.of(CheckOptions.of({"file": base, "keep_intent": mark}))
    assert mark in load_dataset(str(base), columns=kept, added=[more]).intents
    assert [row.label for row in read_rows(more, Columns.of(None, [mark]))] == [mark]


@pytest.mark.parametrize(
    ("name", "digest"),
    [("demo", "7f0621bb"), ("banking", "7faf5403"), ("oos", "ccff0422"), ("stackoverflow", "8e2f6008")],
)
def test_a_shipped_dataset_keeps_its_rows(benchmarks, name, digest):
    assert load_dataset(name).digest.startswith(digest)


def test_the_newest_label_wins_everywhere_but_in_a_given_test(tmp_path):
    splits = {"train": [*ROWS, ("hm", "oos")], "dev": [("a tune", "alarm")], "test": [ROWS[0]]}
    base = saved(tmp_path / "bot", {f"{split}.csv": as_csv(headed(rows)) for split, rows in splits.items()})
    first = write_csv(tmp_path / "1.csv", [(ROWS[0][0], "music"), ("A tune!", "music"), ("hm", "food"), ("x", "food")])
    second = write_csv(tmp_path / "2.csv", [(ROWS[0][0].upper(), "oos"), ("x", "alarm"), ("x", "music")])
    dataset = load_dataset(str(base), added=[first, second])
    found = {}
    for row in dataset.train + dataset.dev:
        found.setdefault(copy_key(row.text), []).append((row.label, row.added))
    assert [set(found[key]) for key in (ROWS[0][0], "a tune", "hm", "x")] == [
        {(None, 0), (None, 1), (None, 2)},
        {("music", 0), ("music", 1)},
        {("food", 0), ("food", 1)},
        {("music", 1), ("music", 2)},
    ]
    assert len(rows_of(dataset)) == 19
    assert [row[:2] for row in dataset.test] == [ROWS[0]]


def test_a_text_that_differs_in_a_symbol_is_neither_corrected_nor_dropped(tmp_path):
    base = write_csv(tmp_path / "a.csv", [*ROWS, ("learn c++", "music")])
    dataset = load_dataset(str(base), added=[write_csv(tmp_path / "b.csv", [("learn c#", "oos")])])
    assert {("learn c++", "music"), ("learn c#", None)} <= {row[:2] for row in rows_of(dataset)}


def test_rows_of_errors_and_of_groups_are_picked_and_live_ones_are_not(tmp_path):
    base, live = write_csv(tmp_path / "a.csv", ROWS), write_csv(tmp_path / "live.csv", [("hi", "food"), ("=x", "oos")])
    guess = Prediction("=x", "food", "food", -1.0, (), (Example("a", "food", 0.1),))
    errors = saved(tmp_path / "errors.csv", errors_as_csv(read_rows(live, Columns())[1:], [guess], "oos").encode())
    table = "\n".join(GROUP_FORMATS["csv"]([MessageGroup(1, {"a\ncab": 2}, [], "food")], []))
    groups = saved(tmp_path / "groups.csv", table.replace(",,1", ",taxi,1").encode())
    added = [row for row in rows_of(load_dataset(str(base), added=[live, errors, groups])) if row.added]
    assert sorted((row.added, row.text, row.label, row.picked) for row in added) == [
        (1, "=x", None, False),
        (1, "hi", "food", False),
        (2, "=x", None, True),
        (3, "a\ncab", "taxi", True),
    ]


def test_an_added_file_never_gives_another_column_for_a_blank_one_or_a_models_guesses(tmp_path, refused):
    base, named = write_csv(tmp_path / "a.csv", ROWS, ("text", "truth")), Columns(label="truth")
    blank = write_csv(tmp_path / "b.csv", [("hi", "food", "")], ("text", "intent", "truth"))
    assert "no label in row 2" in refused(read_own, base, named, [blank])
    answer = {"text": "hi", "intent": "food", "nearest": "food", "score": 1}
    assert "guesses" in refused(read_own, base, named, [saved(tmp_path / "c.jsonl", as_json(answer))])
    checked = saved(tmp_path / "d.jsonl", as_json(answer | {"input_intent": "music"}))
    assert read_own(base, named, [checked]).rows[-1][:2] == ("hi", "music")


@pytest.mark.parametrize("pair", [("दिल दो", "दाल दो"), ("ขอไม้", "ขอไม่"), ("பல்", "பால்"), ("عَلَم", "عِلْم")])
def test_words_that_differ_in_a_mark_are_no_copies(tmp_path, pair):
    assert copy_key(pair[0]) != copy_key(pair[1]) == copy_key(f" {pair[1]}! ❤️")
    dataset = load_dataset(str(write_csv(tmp_path / "a.csv", [*ROWS, (pair[0], "food"), (pair[1], "oos")])))
    assert len(rows_of(dataset)) == 11
    assert not dataset.warnings


@pytest.mark.parametrize(
    "label", ["food\u200b", "\ufefffood", "fo\xadod", "\u200efood\u200d", "food\u3000", "Food", "food.", "ｆｏｏｄ"]
)
def test_a_label_that_looks_like_an_intent_is_that_intent(tmp_path, label):
    dataset = load_dataset(str(write_csv(tmp_path / "a.csv", [*ROWS, ("a pie", label), ("x", "می\u200cروم")])))
    assert dataset.intents == ["alarm", "food", "music", "می\u200cروم"]


def test_spellings_of_a_label_are_one_intent_unless_one_is_kept(tmp_path):
    labels = ["set_alarm", "set_alarm", "Set alarm", "set-alarm", "c++", "c#", "1", "-1"]
    path = str(write_csv(tmp_path / "a.csv", [(f"text {n}", label) for n, label in enumerate(labels)]))
    assert load_dataset(path).intents == ["-1", "1", "c#", "c++", "set_alarm"]
    assert {"Set alarm", "set_alarm"} < set(load_dataset(path, columns=Columns(intents=("set_alarm",))).intents)


def test_dev_rows_of_other_intents_are_out_of_scope_and_check_counts_as_run_does(tmp_path, capsys):
    rows = demo_rows(6)
    splits = {"train": rows[:120], "dev": rows[110:150], "test": rows[:5] + rows[170:]}
    base = saved(tmp_path / "bot", {f"{split}.csv": as_csv(headed(own)) for split, own in splits.items()})
    more = write_csv(tmp_path / "more.csv", [("who won", "oos")])
    dataset = load_dataset(str(base), added=[more])
    assert sum(row.label is None for row in dataset.dev) == 31
    assert dataset.has_marked_rows
    check(CheckOptions.of({"file": base, "add": more, "model": TINY, "format": "json"}))
    found = json.loads(capsys.readouterr().out)
    assert (found["rows"], len(found["intents"]), found["out_of_scope"]) == (176, 4, 41)
    assert summarise(dataset, find_model(TINY).text_tokenizer(64))[0].endswith("4 intents, 41 out of scope.")
