"""Files as people save them."""

import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from study.data.readers import limits
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows, read_texts
from study.requests import RemoveRequest, RunRequest

ROWS = [("où est ma carte, s'il vous plaît", "007"), ('say "hi"', "NA"), ("null", "1.50"), ("a café; please", "true")]
CSV = 'text,label\n"où est ma carte, s\'il vous plaît",007\n"say ""hi""",NA\nnull,1.50\na café; please,true\n'
OBJECTS = [{"Utterance": text, "INTENT": label, "extra": [1]} for text, label in ROWS]
SAVED = {
    "clean.csv": CSV.encode(),
    "bom.CSV": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.replace("\n", "\r\n").encode(),
    "utf16.csv": CSV.encode("utf-16"),
    "mac.csv": CSV.replace("\n", "\r").encode(),
    "decomposed.csv": CSV.replace("é", "e\u0301").encode(),
    "hard spaces.csv": CSV.replace("a c", "a\xa0c").encode(),
    "title.csv": f"My bot\n\n{CSV},\n\n".encode(),
    "joined.csv": CSV.replace("null,", "Text,Label\nnull,").encode(),
    "semicolons.csv": "\n".join(
        ["sep=;", "id;Category;Query", *(f'1;{label} ;"{text.replace(chr(34), 2 * chr(34))}"' for text, label in ROWS)]
    ).encode(),
    "raw.tsv": "\n".join(["sentence\tlabel", *map("\t".join, ROWS)]).encode(),
    "list.json": json.dumps(OBJECTS).encode(),
    "wrapped.json": json.dumps({"version": 1, "data": OBJECTS}).encode(),
    "columns.json": json.dumps({"text": [r[0] for r in ROWS], "label": [r[1] for r in ROWS]}).encode(),
    "lines.jsonl": "\r\n\n".join(map(json.dumps, OBJECTS)).replace('"1.50"', "1.50").encode(),
}


def pairs(path, **columns):
    return [row[:2] for row in read_rows(path, Columns(**columns))]


@pytest.mark.parametrize("name", SAVED)
def test_every_form_gives_the_same_rows(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert pairs(tmp_path / name) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman", "cp850", "utf-16", "utf-8"])
def test_a_named_encoding_is_used_whatever_would_be_detected(tmp_path, encoding):
    (path := tmp_path / "a.csv").write_bytes(CSV.encode("utf-8-sig" if encoding == "utf-8" else encoding))
    assert pairs(path, encoding=encoding) == ROWS


def test_a_lone_hard_space_in_a_code_page_is_a_space(tmp_path, refused):
    (path := tmp_path / "a.csv").write_bytes(b"text,label\nplay some jazz,music\nwake me at 7\xa0am,alarm\n")
    assert pairs(path) == [("play some jazz", "music"), ("wake me at 7 am", "alarm")]
    assert "--encoding" in refused(pairs, path, encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"encoding": "latin-99"}, "Unknown --encoding"),
        ({"encoding": "hex"}, "Unknown --encoding"),
        ({"label_column": " "}, "--label-column is empty"),
        *(({name: "x" * 300}, "too long") for name in ("dataset", "add", "model", "recipe", "out", "data_dir")),
        ({"out": "new/" + "x" * 300}, "too long"),
        ({"dataset": "~no-such-user/a.csv"}, "Check the name"),
    ],
)
def test_an_option_that_no_file_can_answer_is_refused(refused, options, cause):
    assert cause in refused(RunRequest.of, options)


def test_a_long_list_with_commas_is_not_taken_for_a_file():
    ids = tuple(f"{number:024}" for number in range(400))
    assert RemoveRequest.of({"folder": "study", "run": ",".join(ids)}).run == ids


def test_parquet_and_xlsx(tmp_path):
    pq.write_table(pa.Table.from_pylist(OBJECTS), tmp_path / "bot.parquet")
    assert pairs(tmp_path / "bot.parquet") == ROWS
    book = openpyxl.Workbook()
    book.active.append(["Notes on this file"])
    sheet = book.create_sheet()
    for row in [[], [None, "Text", "Label"], *([None, *row] for row in ROWS), [None, 911, 7]]:
        sheet.append(row)
    book.save(tmp_path / "bot.xlsx")
    assert pairs(tmp_path / "bot.xlsx") == [*ROWS, ("911", "7")]
    assert read_rows(tmp_path / "bot.xlsx", Columns())[0].number == 3


def test_columns_can_be_named_and_labels_left_out(tmp_path):
    (path := tmp_path / "bot.csv").write_text("Frage,intent,category\nhallo,greet,chat\n,none,chat\n\nFrage\n,,\n")
    assert read_texts(path, Columns(text="frage")) == ["hallo", "", "", "Frage"]
    path.write_text("Frage,intent,category\nhallo,greet,chat\n")
    assert pairs(path, text="frage", label="category") == [("hallo", "chat")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "hello,greet\nbye,leave\n", "--text-column"),
        ("a.csv", "text,tag\nhello,greet\n", "--label-column"),
        ("a.csv", "text,intent,category\na,b,c\n", "Several columns could be the label"),
        ("a.csv", "text,label\nhello, you,greet\n", "Row 2 has 3 cells"),
        ("a.csv", 'text,label\nhi,a\n"hello,greet\nbye,leave\n', "Row 3 has a quotation mark"),
        ("a.csv", "text,label\nhi,a\nhello,\n", "no label in row 3"),
        pytest.param("a.csv", f"text,label\n{'a' * 100_001},b\n", "over 100,000 characters", id="long"),
        ("a.json", '{"text": "a", "label": "b"}\n{"text": "a", "label": "b"}', "name it .jsonl"),
        ("a.json", '[{"text": "a", "label": ["b", "c"]}]', "Row 1 has"),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"text": ', "Line 2 is not valid JSON"),
        ("a.jsonl", '[\n{"text": "a", "label": "b"}\n]', "Name it .json"),
        ("a.parquet", "text,label", "not a whole Parquet file"),
        ("a.xlsx", "text,label", "not a whole workbook"),
        ("a.pdf", "text,label", "Save it as one of"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, refused, name, content, cause):
    (tmp_path / name).write_text(content)
    message = refused(pairs, tmp_path / name)
    assert cause in message
    assert name in message


def test_limits(tmp_path, refused, monkeypatch):
    (path := tmp_path / "bot.csv").write_text(CSV)
    monkeypatch.setattr(limits, "MOST_ROWS", 3)
    assert "over 3 rows" in refused(pairs, path)
    with path.open("wb") as file:
        file.truncate(limits.MOST_BYTES + 1)
    assert "the limit is 200" in refused(pairs, path)
