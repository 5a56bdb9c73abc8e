"""Datasets as Hugging Face and AutoIntent keep them: labels as numbers, and splits in several files."""

import pyarrow as pa
import pytest

from study.data.readers.columns import Columns
from study.data.readers.reading import read_contents
from tests.data.readers.writers import (
    as_csv,
    as_json,
    as_jsonl,
    as_parquet,
    as_zip,
    autointent,
    class_labels,
    headed,
    label_text,
    saved,
    shards,
    with_a_card,
)

ROWS = [("wake me", "alarm"), ("play jazz", "music"), ("ring at six", "alarm"), ("who won", None)]
MORE = [("some soul", "music"), ("up at five", "alarm"), ("a song", "music")]
TABLE, MORE_TABLE = as_csv(headed(ROWS[:3])), as_csv(headed(MORE))


@pytest.fixture
def read(tmp_path):
    """Gives the rows by split, and the warnings."""

    def rows_and_warnings(content, name="data-set", **columns):
        contents = read_contents(saved(tmp_path / name, content), Columns(**columns))
        return {split: [row[:2] for row in rows] for split, rows in contents.splits.items()}, contents.warnings

    return rows_and_warnings


@pytest.fixture
def labels(read):
    def of_table(text, **columns):
        return [label for _, label in read(text.encode(), "a.csv", **columns)[0]["train"]]

    return of_table


@pytest.mark.parametrize("header", ["label,label_text", "Intent,Intent Name", "category,categoryName"])
def test_numbers_take_the_names_beside_them(labels, header):
    table = f"text,{header}\na,0,alarm\nb,1.0,music\nc,1E+00,\nd,-1,oos\ne,,oos\nf,n/a,alarm\n"
    assert labels(table) == ["alarm", "music", "music", None, None, "alarm"]


@pytest.mark.parametrize(
    ("rows", "columns", "expected"),
    [
        ("a,alarm,Sets an alarm\nb,7,Seven\n", {}, ["alarm", "7"]),
        ("a,0,\nb,1,\n", {}, ["0", "1"]),
        ("a,0,alarm\nb,1,music\n", {"label": "label"}, ["0", "1"]),
        ("a,0,alarm\nb,1,music\n", {"intents": ("0", "1")}, ["0", "1"]),
    ],
    ids=["they are names", "no names", "asked for", "the model knows the numbers"],
)
def test_labels_stay_as_they_are(labels, rows, columns, expected):
    assert labels(f"text,label,label_text\n{rows}", **columns) == expected


@pytest.mark.parametrize(
    ("rows", "cause"), [("a,0,alarm\nb,0,music\n", "--label-column"), ("a,0,alarm\nb,1,\n", "no label in row 3")]
)
def test_a_number_with_two_names_or_none_is_refused(labels, refused, rows, cause):
    assert cause in refused(labels, f"text,label,label_text\n{rows}")


WITH_A_TEST = {
    "shards": shards(ROWS[:3]) | shards(MORE, "test") | {"README.md": b"# A dataset"},
    "at the top": shards(ROWS[:3], folder=".") | shards(MORE, "test", "."),
    "a configuration": shards(ROWS[:3], folder="plus") | shards(MORE, "test", "plus"),
    "folders": {
        "default/train/0000.parquet": class_labels(ROWS[:1]),
        "default/train/0001.parquet": class_labels(ROWS[1:3]),
        "default/test/0000.parquet": class_labels(MORE),
    },
    "named": {"en/bot-train.parquet": class_labels(ROWS[:3]), "en/bot-test.parquet": class_labels(MORE)},
    "plain": {"data/train.csv": TABLE, "data/test.jsonl": as_jsonl(label_text(MORE))},
}


@pytest.mark.parametrize("name", WITH_A_TEST)
def test_each_split_has_its_files_in_order(read, name):
    assert read(WITH_A_TEST[name]) == ({"train": ROWS[:3], "test": MORE}, [])


def test_shards_in_a_zip_have_a_dev_split_and_rows_that_are_numbered_through(tmp_path):
    path = saved(tmp_path / "a.zip", as_zip(shards(ROWS) | shards(MORE, "validation")))
    splits = read_contents(path, Columns()).splits
    assert {split: [row.number for row in rows] for split, rows in splits.items()} == {
        "train": [1, 2, 3, 4],
        "dev": [1, 2, 3],
    }


def test_one_of_several_configurations_is_chosen_and_none_is_mixed_in(read, refused):
    both = shards(ROWS, folder="en") | shards(MORE, folder="de")
    assert "several datasets: de, en" in refused(read, both)
    splits, (warning,) = read(both, language="de")
    assert splits == {"train": MORE}
    assert "--language chooses en" in warning


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"data/train-00000-of-00003.csv": TABLE}, "only 1 of the 3 files of train"),
        ({"data/train.csv": TABLE, "data/extra-00000-of-00001.csv": MORE_TABLE}, "Not read: data/extra-00000"),
        ({"data/train.csv": TABLE, "data/covid-test.csv": MORE_TABLE}, "Not read: data/covid-test.csv"),
    ],
)
def test_a_missing_shard_or_another_file_is_named(read, files, named):
    splits, (warning,) = read(files)
    assert splits == {"train": ROWS[:3]}
    assert named in warning


@pytest.mark.parametrize("other", ["train-00000-of-00001.parquet", "train-00000-of-00002-77.parquet", "train.csv"])
def test_two_copies_of_a_split_are_refused(read, refused, other):
    assert "Keep one of them" in refused(read, shards(ROWS) | {f"data/{other}": b""})


def test_a_dataset_saved_to_disk_is_refused_with_the_fix(read, refused):
    files = {"train/data-00000-of-00001.arrow": b"", "train/state.json": b"{}", "dataset_dict.json": b"{}"}
    assert "to_parquet" in refused(read, files)


def test_the_older_json_names_the_classes_too(read):
    described = {"default": {"features": {"label": {"names": ["alarm", "oos"], "_type": "ClassLabel"}}}}
    files = {"dataset_infos.json": as_json(described), "train.csv": b"text,label\na,0\nb,1\n"}
    assert read(files) == ({"train": [("a", "alarm"), ("b", None)]}, [])


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_a_card_may_have_any_line_ends(read, line_end):
    files = with_a_card(ROWS)
    assert read(files | {"README.md": files["README.md"].replace(b"\n", line_end)}) == ({"train": ROWS}, [])


def test_class_names_that_are_numbers_are_not_looked_up_twice(read):
    rows = [("a", "1"), ("b", "0")]
    files = {"README.md": with_a_card(rows)["README.md"], "train.parquet": class_labels(rows)}
    assert read(files)[0] == {"train": rows}


def test_a_number_that_the_card_lacks_is_refused(read, refused):
    files = with_a_card(ROWS) | {"data/test.parquet": as_parquet(pa.table({"text": ["a"], "label": [9]}))}
    assert "Row 1 has the label 9" in refused(read, files)


def test_autointents_splits_are_kept_and_an_intent_without_a_name_has_its_number(read):
    content = {
        "intents": [{"id": 0, "name": "alarm"}, {"id": 1, "name": None}],
        "train": [{"utterance": "a", "label": 0}, {"utterance": "b", "label": 1}, {"utterance": "c"}],
        "validation_0": [{"utterance": "d", "label": None}],
        "validation_1": [{"utterance": "e", "label": 0}],
        "test": [{"utterance": "f", "label": -1}],
    }
    expected = {
        "train": [("a", "alarm"), ("b", "1"), ("c", None)],
        "dev": [("d", None), ("e", "alarm")],
        "test": [("f", None)],
    }
    assert read(as_json(content), "a.json") == (expected, [])
    assert read(as_json(content).replace(b'"label": 0', b'"label": "0"'), "a.json") == (expected, [])
    del content["intents"]
    assert read(as_json(content), "a.json")[0]["train"] == [("a", "0"), ("b", "1"), ("c", None)]


@pytest.mark.parametrize(
    ("new", "cause"),
    [(b'"label": [0, 1]', "list of labels"), (b'"label": 7', "`intents` lacks"), (b'"lable": 1', "'lable'")],
)
def test_an_unclear_label_of_autointent_is_refused(read, refused, new, cause):
    assert cause in refused(read, autointent(ROWS).replace(b'"label": 1', new), "a.json")
