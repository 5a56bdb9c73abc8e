"""`study predict` on files of any size, and its `--output`."""

import csv
import gc
import gzip
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import study
from study.data.readers.columns import Columns
from study.data.readers.reading import read_texts
from study.model.model import Model
from study.model.streaming.texts import read_input
from tests.support import ROOT, run_study, write_csv

MODEL = ROOT / "tests/releases/format1/model"
TEXTS = ["wake me at six", "=SUM(A1)", "", "Grüße, 我的卡", "two\nlines"]
NAMES = ["a.csv", "a.tsv", "a.jsonl", "a.parquet", "a.txt", "a.csv.gz", "a.jsonl.gz", "a.txt.gz"]


def write_messages(path, rows):
    """Write distinct texts in the format that the name says. A table also has distinct ids, under `label`."""
    records = [{"label": f"id{number}", "text": f"message number {number}"} for number in range(rows)]
    suffix = path.suffixes[0]
    if suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
        return path
    lines = {
        ".csv": ["label,text", *(",".join(record.values()) for record in records)],
        ".tsv": ["label\ttext", *("\t".join(record.values()) for record in records)],
        ".jsonl": map(json.dumps, records),
        ".txt": (record["text"] for record in records),
    }[suffix]
    content = "".join(f"{line}\n" for line in lines).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def streamed(path, **columns):
    return [text for texts, _ in read_input(path, Columns(**columns), False).batches for text in texts]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_beyond_the_limits_is_read_to_its_end(tmp_path, monkeypatch, refused, name):
    path = write_messages(tmp_path / name, 1100)
    expected = read_texts(path, Columns())
    monkeypatch.setattr("study.data.readers.limits.MOST_ROWS", 1000)
    monkeypatch.setattr("study.data.readers.sheets.json_tables.MOST_ROWS", 1000)
    monkeypatch.setattr("study.data.readers.limits.MOST_BYTES", 1000)
    assert "Take a sample" in refused(read_texts, path, Columns())
    assert streamed(path) == expected


def test_a_large_file_that_cannot_be_streamed_is_refused_with_the_formats_that_can(tmp_path, monkeypatch, refused):
    (path := tmp_path / "a.json").write_text(json.dumps([{"text": "a"}] * 3))
    monkeypatch.setattr("study.data.readers.limits.MOST_ROWS", 2)
    assert "CSV, JSON Lines or Parquet, which may have any size" in refused(streamed, path)


@pytest.mark.parametrize(
    ("name", "output"), [("a.csv", "b.parquet"), ("a.jsonl.gz", "b.csv"), ("a.parquet", "b.jsonl")]
)
def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch, name, output):
    """All buffers are made small, so that a few rows fill them. `python -m benchmarks streaming` has two million."""
    monkeypatch.setattr("study.model.streaming.texts._BATCH", 100)
    monkeypatch.setattr("study.model.streaming.parquet._BYTES_IN_A_ROW_GROUP", 1)
    monkeypatch.setattr("study.data.readers.strays._MOST_KEPT", 50)
    (answer,) = study.load(MODEL).predict("hello")
    objects = []

    def answer_and_count_objects(_, texts, **__):
        gc.collect()
        objects.append(sys.getallocatedblocks())
        return [answer] * len(texts)

    def most_objects(rows):
        arguments = ["--input", write_messages(tmp_path / name, rows), "--keep-columns", "--output", tmp_path / output]
        objects.clear()
        assert run_study("predict", MODEL, *arguments).returncode == 0
        return max(objects)

    monkeypatch.setattr(Model, "predict", answer_and_count_objects)
    # The collector then skips all that other tests have left.
    gc.freeze()
    few = most_objects(500)
    # Anything that is held for each row would add 2,000 objects.
    assert most_objects(2500) - few < 1000
    if output.endswith(".parquet"):
        assert pq.read_metadata(tmp_path / output).num_row_groups == 25


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_encoding_is_found_after_any_amount_of_ascii(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr("study.data.readers.source._BYTES_TO_DETECT_FROM", 512)
    texts = ["plain words here"] * 64 + ["Grüße aus Köln, schönes Frühstück für Müller"] * 40
    (path := tmp_path / "a.txt").write_text("\r\n".join(texts), encoding)
    assert streamed(path) == texts


@pytest.fixture
def messages(tmp_path):
    rows = [(f"00{number}", text, "@me") for number, text in enumerate(TEXTS)]
    return write_csv(tmp_path / "messages.csv", rows, header=("id", "text", "intent"))


def predict_to(output, messages, *options):
    return run_study("predict", MODEL, "--input", messages, "--output", output, *options)


def test_each_format_has_the_answers_and_the_kept_columns(tmp_path, messages):
    for name in ("a.jsonl", "a.parquet", "a.csv"):
        ended = predict_to(tmp_path / name, messages, "--keep-columns", "--explain")
        assert (ended.returncode, ended.stdout) == (0, "")
    expected = [prediction.as_dict() for prediction in study.load(MODEL).predict(TEXTS, explain=True)]
    ids = ["000", "001", "002", "003", "004"]
    pairs = list(zip(expected, ids, strict=True))
    lines = (tmp_path / "a.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [row | {"columns": {"id": id, "intent": "@me"}} for row, id in pairs]
    table = pq.read_table(tmp_path / "a.parquet")
    assert table.to_pylist() == [row | {"id": id, "input_intent": "@me"} for row, id in pairs]
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == [TEXTS[0], "'=SUM(A1)", *TEXTS[2:]]
    assert [(row["id"], row["input_intent"]) for row in rows] == [(id, "'@me") for id in ids]
    assert [float(row["score"]) for row in rows] == [row["score"] for row in expected]


def test_parquet_takes_half_a_character_and_an_empty_input(tmp_path):
    assert run_study("predict", MODEL, "caf\udce9", "--output", tmp_path / "a.parquet").returncode == 0
    assert pq.read_table(tmp_path / "a.parquet")["text"].to_pylist() == ["caf?"]
    assert run_study("predict", MODEL, "--output", tmp_path / "a.parquet").returncode == 0
    assert pq.read_metadata(tmp_path / "a.parquet").num_rows == 0


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_a_failed_run_leaves_the_last_answers(tmp_path, messages, monkeypatch, name):
    predict_to(tmp_path / name, messages)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    predict = Model.predict

    def predict_until_the_disk_is_full(model, texts, **options):
        if TEXTS[-1] in texts:
            raise OSError(28, "No space left on device")
        return predict(model, texts, **options)

    monkeypatch.setattr("study.model.streaming.texts._BATCH", 2)
    monkeypatch.setattr(Model, "predict", predict_until_the_disk_is_full)
    ended = predict_to(tmp_path / name, messages, "--keep-columns")
    assert ended.returncode == 1
    assert "No space left" in ended.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_fault_in_the_last_row_is_refused_before_any_answer(tmp_path):
    path = write_messages(tmp_path / "a.csv", 600)
    with path.open("a") as file:
        file.write('id,"not closed\n')
    ended = run_study("predict", MODEL, "--input", path)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "Row 602 has a quotation mark" in ended.stderr
    packed = write_messages(tmp_path / "a.csv.gz", 600)
    packed.write_bytes(packed.read_bytes()[:-30])
    assert "not a whole archive" in run_study("predict", MODEL, "--input", packed).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "mine.csv"], "was not written by `study`"),
        (["--output", "messages.csv"], "is the file of --input"),
        (["--output", "a.xlsx"], "End its name in .parquet, .csv or .jsonl"),
        (["--output", "a.csv", "--format", "jsonl"], "Leave out --format"),
        (["--format", "parquet"], "Parquet needs a file"),
        (["--device", "gpu"], "'cpu' or 'cuda'"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(tmp_path, messages, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("a week of labelling")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    ended = run_study("predict", MODEL, "--input", messages, *options)
    assert ended.returncode == 2
    assert message in ended.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
