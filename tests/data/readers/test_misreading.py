"""Files that parse, and could still be read wrongly, and files that are far larger than they look."""

import gzip
import random
import subprocess
import sys

import pyarrow as pa
import pytest

from study.data.cutting import cut_splits, near_copies
from study.data.dataset import Row
from study.data.loading import load_dataset, read_own
from study.data.readers.columns import Columns
from study.data.readers.reading import read_contents, read_texts
from study.data.readers.source import Source
from tests.data.readers.writers import as_csv, as_parquet, as_xlsx, as_zip, headed, rasa, saved
from tests.support import demo_rows, stored, work_here, write_csv

ROWS = [(f"sentence {n}", label) for label in ("alarm", "music", "food") for n in range(4)]


@pytest.fixture
def read(tmp_path):
    return lambda text, name="a.csv": read_contents(saved(tmp_path / name, text.encode()), Columns())


@pytest.mark.parametrize(
    "text", ["an extra €1 fee", "é", "£5", "a +AGE- ~{b~}", "\x1b[1m naïve", "a\n" * 150_000 + "ü"], ids=len
)
def test_valid_utf_8_is_read_as_that(tmp_path, text):
    assert read_texts(saved(tmp_path / "a.txt", text.encode()), Columns()) == text.split("\n")


def test_any_short_utf_8_is_read_as_that(tmp_path):
    draw = random.Random(0)
    pieces = [
        *"a[ ,€éłж日👍Ã©\t\x1b\x0c\x7f\ufffd",
        "PK",
        "BM",
        "GIF8",
        "%PDF-",
        '<meta charset="cp1251">',
        "# coding: cp1252",
    ]
    for _ in range(1500):
        text = "".join(draw.choices(pieces, k=draw.randint(1, 6)))
        assert Source(saved(tmp_path / "a.txt", text.encode()), Columns()).text == text


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1250", ["Zapomniałem hasła do konta", "Chcę złożyć reklamację", "Gdzie mogę zapłacić"]),
        ("cp1254", ["Siparişim nerede", "Şifremi unuttum", "Kargom ne zaman ulaşır"]),
        ("cp1252", ["I’d like a refund", "it’s £5"]),
        ("cp874", ["อยากได้ข้าว", "อยากได้ข่าว วันนี้"]),
        ("cp1251", ["Где мой заказ", "Хочу вернуть товар"]),
        ("cp1252", ["Ich möchte die Größe ändern", "Das kostet 5 €"]),
    ],
)
def test_a_windows_code_page_is_read_and_named(tmp_path, encoding, texts):
    content = as_csv(headed((text, "a") for text in texts)).decode().encode(encoding)
    contents = read_contents(saved(tmp_path / "a.csv", content), Columns())
    assert [row.text for row in contents.rows] == texts
    assert encoding[2:] in contents.warnings[0]


@pytest.mark.parametrize("delimiter", ",\t;")
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("last", [2, 9])
def test_two_stray_quotation_marks_are_refused_with_their_row(read, refused, delimiter, order, last):
    rows = [list(row) for row in headed(ROWS)]
    rows[1][0], rows[last][0] = '"wake me', 'a pizza of 12"'
    assert "Row 2 opens a quotation mark" in refused(read, "\n".join(delimiter.join(row[::order]) for row in rows))


def test_real_texts_that_span_lines_are_read_without_a_remark(read):
    rows = [
        *ROWS,
        ("Hi,\nwake me, please\nat 7", "alarm"),
        ("Well, I am hungry\nsend food", "food"),
        ("1,000\nsongs", "music"),
    ]
    contents = read(as_csv(headed(rows)).decode())
    assert [row[:2] for row in contents.rows] == rows
    assert not contents.warnings


def test_an_unquoted_comma_is_noticed_under_a_spare_column(read, refused):
    plain = "".join(f"{text},{label}\n" for text, label in ROWS)
    assert "Row 14 has the label 'wake me'" in refused(read, f"text,label,notes\n{plain}hi, wake me,alarm")
    padded = f"text,label,notes\n{plain.replace(chr(10), ',' + chr(10))}hi, wake me,alarm"
    assert "Row 14 has the label 'wake me'" in refused(read, padded)
    label_first = "".join(f"{label},{text}\n" for text, label in ROWS)
    assert "Row 14 has more cells" in read(f"label,text,notes\n{label_first}alarm,hi, wake me").warnings[0]


def test_a_list_to_predict_loses_no_line_to_a_word_that_could_be_a_header(tmp_path, refused):
    path = saved(tmp_path / "a.csv", b"hello\nquery\nbye\n")
    assert "--layout no-header" in refused(read_texts, path, Columns())
    assert read_texts(path, Columns(layout="no-header")) == ["hello", "query", "bye"]


def test_a_few_rows_without_a_text_are_skipped_and_many_are_refused(read, refused):
    contents = read(as_csv(headed([*ROWS, ("", "food")])).decode())
    assert len(contents.rows) == 12
    assert "without a text: row 14" in contents.warnings[0]
    assert "no text in row 14" in refused(read, as_csv(headed([*ROWS, *[("", "food")] * 4])).decode())


@pytest.mark.parametrize("fronts", [("hi ", "please "), ("", "hi ", "please "), ("hi there ", "could you ")])
def test_no_twin_of_a_large_intent_is_split(fronts):
    draw = random.Random(0)
    sentences = [" ".join(f"w{draw.randrange(500)}" for _ in range(7)) for _ in range(600)]
    cut = cut_splits([Row(front + text, "a") for text in sentences for front in fronts], ("dev", "test"))
    train, dev, test = ({tuple(row.text.split()[-7:]) for row in rows} for rows in cut.values())
    assert len(train) + len(dev) + len(test) == 600
    assert 80 < len(test) < 100


def test_near_copies_are_those_that_a_plain_loop_finds():
    draw = random.Random(0)
    keys, groups = (
        sorted({" ".join(draw.sample("abcdefghijklmnopqrstuvwxyz", draw.randint(6, 9))) for _ in range(250)}),
        [],
    )
    for key in keys:
        words = set(key.split())
        alike = (g for g in groups if len(words & set(g[0].split())) >= len(words | set(g[0].split())) / 2)
        if group := next(alike, None):
            group.append(key)
        else:
            groups.append([key])
    assert near_copies(keys) == groups
    assert len(groups) < 200


@pytest.mark.slow
def test_a_study_keeps_the_rows_that_an_earlier_version_cut(tmp_path, monkeypatch):
    options = {
        "dataset": write_csv(tmp_path / "bot.csv", demo_rows(4)),
        "set": {"encoder.epochs": 0},
        "out": tmp_path / "o",
    }
    with monkeypatch.context() as earlier:
        earlier.setattr("study.data.cutting.HELD_SHARE", 0.3)
        work_here(seeds=1, **options)
    assert work_here(seeds=2, **options) == 1
    (digest,) = {run["data_digest"] for run in stored(tmp_path / "o", "runs")}
    assert digest != load_dataset(str(options["dataset"])).digest


def repeated(encoding):
    texts = pa.DictionaryArray.from_arrays([0] * 60_000, ["a" * 99_995])
    if encoding == "unused":
        return as_parquet(pa.table({"text": ["a"] * 60_000, "label": ["b"] * 60_000, "notes": texts}))
    return as_parquet(pa.table({"text": texts, "label": ["b"] * 60_000}), store_schema=encoding == "typed")


def shared_strings():
    cells = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 60_000))
    return as_zip({"xl/sharedStrings.xml": f"<sst><si><t>{'a' * 99_995}</t></si></sst>", "xl/worksheets/1.xml": cells})


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(10))
HUGE = {
    "stray.xlsx": (lambda: as_xlsx(headed(ROWS), CU999999="x"), "as far as CU999999"),
    "shared.xlsx": (shared_strings, "the limit is 200"),
    "typed.parquet": (lambda: repeated("typed"), "the limit is 200"),
    "plain.parquet": (lambda: repeated("plain"), "the limit is 200"),
    "unused.parquet": (lambda: repeated("unused"), "60000 rows"),
    "aliases.yml": (lambda: f"{ALIASES}nlu: *a10".encode(), "aliases"),
    "space.yaml": (ALIASES.encode, "aliases"),
    "loop-space.yaml": (lambda: b"encoder: &a {options: *a}", "aliases"),
    "deep-space.yaml": (lambda: b"a: " + b"[" * 2000 + b"]" * 2000, "nest"),
    "deep.json": (lambda: b"[" * 2000 + b"]" * 2000, "nested too deeply"),
    "bomb.zip": (lambda: as_zip({"train.csv": bytes(201_000_000)}), "the limit is 200"),
    "bomb.csv.gz": (lambda: gzip.compress(bytes(30_000_000)) * 200, "the limit is 200"),
}
READING = """
import sys, pathlib
from search_spaces.loader import load
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
try:
    name = sys.argv[1]
    print(load(name, "space") if "space" in name else len(read_rows(pathlib.Path(name), Columns())), "rows")
except ValueError as error:
    print(error)
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", HUGE)
def test_a_small_file_cannot_take_a_gigabyte(tmp_path, name):
    make, expected = HUGE[name]
    saved(tmp_path / name, make())
    ended = subprocess.run([sys.executable, "-c", READING, name], cwd=tmp_path, capture_output=True, text=True)
    assert expected in ended.stdout, ended.stderr
    assert int(ended.stdout.split()[-1]) < 1_000_000, ended.stderr


def test_a_list_to_predict_loses_no_line_or_half_line_in_silence(tmp_path, refused):
    path = saved(tmp_path / "a.csv", b"hi\nquery, about my bill\nthanks\n")
    assert "there are texts above it" in refused(read_texts, path, Columns())
    path = saved(tmp_path / "b.csv", b"hello, how are you\nfine thanks\n")
    assert "Name it .txt" in refused(read_texts, path, Columns(layout="no-header"))


def test_json_tables_are_not_taken_for_lists_by_intent(read, refused):
    assert "differ in length" in refused(read, '{"text": ["a", "b"], "label": ["x"]}', "a.json")
    assert read('[{"text": "hi", "intent": "a", "patterns": ["h.*"]}]', "a.json").rows[0].text == "hi"


def test_valid_tables_that_look_odd_are_still_read(tmp_path):
    rows = [*ROWS, ("I have a problem, food\nplease", "food"), ("what is this about", "topic")]
    path = saved(tmp_path / "a.csv", as_csv([("question", "topic", "parent"), *rows, ("a salad", "salad", "food")]))
    assert len(read_contents(path, Columns("question", "topic")).rows) == 15
    folder = saved(tmp_path / "bot", {"train.csv": as_csv(headed(ROWS)), "train.yaml": b"a: 1", "test.yml": b"b: 2"})
    assert list(read_contents(folder, Columns()).splits) == ["train"]


def test_test_rows_stay_out_of_train_in_rasa_folders_and_added_files(tmp_path):
    project = saved(
        tmp_path / "rasa", {"train.yml": rasa(ROWS[:4]), "x.yml": rasa(ROWS[4:9]), "test_data.yml": rasa(ROWS[9:])}
    )
    assert {split: len(rows) for split, rows in read_contents(project, Columns()).splits.items()} == {
        "train": 9,
        "test": 3,
    }
    assert len(read_own(write_csv(tmp_path / "a.csv", ROWS), Columns(), [project]).rows) == 21


def test_added_rows_have_the_named_columns_and_lose_a_spreadsheets_apostrophe(tmp_path, refused):
    first = write_csv(tmp_path / "a.csv", ROWS, ("text", "topic"))
    own = write_csv(tmp_path / "b.csv", [("hi", "x", "food")], ("text", "category", "topic"))
    ours = write_csv(tmp_path / "c.csv", [("'@bot hi", "'-1"), ("not yet labelled", "")])
    rows = read_own(first, Columns(label="topic", unknown_label="-1"), [own, ours]).rows[12:]
    assert [row[:2] for row in rows] == [("hi", "food"), ("@bot hi", None)]
    assert "--unknown-label" in refused(
        read_own, saved(tmp_path / "a.yml", rasa([*ROWS, ("hm", None)])), Columns(unknown_label="-2"), [ours]
    )


def test_only_the_out_of_scope_row_that_an_intent_has_too_is_left_out(tmp_path):
    rows = [*ROWS, ("cancel my order", "food"), *((f"cancel my {what}order", "oos") for what in ("", "gym ", "tv "))]
    rows += [("who are you", "oos"), ("tell a joke", "oos")]
    dataset = load_dataset(str(write_csv(tmp_path / "a.csv", rows)), columns=Columns(unknown_label="oos"))
    assert sum(row.label is None for row in dataset.dev + dataset.test) == 4
    assert "1 out-of-scope row" in dataset.warnings[0]
