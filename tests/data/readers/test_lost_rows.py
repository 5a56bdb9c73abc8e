"""Every row of the input is read, or named in a message."""

import csv
import gzip
import io
import json
import random
import re

import pyarrow as pa
import pytest

from study.data.readers.columns import Columns
from study.data.readers.layouts import LAYOUTS
from study.data.readers.reading import read_contents, read_texts
from study.model.messages.question import Question
from study.model.prediction import Prediction
from study.model.streaming.lines import write_lines
from study.model.streaming.texts import read_input
from tests.data.readers.writers import (
    EXPORTS,
    PLAIN,
    as_csv,
    as_json,
    as_parquet,
    as_workbook,
    as_zip,
    by_label,
    dialogflow,
    headed,
    lines,
    objects,
    rasa,
    saved,
)
from trainers.errors import BadInput

WRITERS = PLAIN | EXPORTS
_BINARY = (".gz", ".tgz", ".zip", ".xlsx", ".parquet", "shards", "autointent")
ROWS = [(f"ask for {label} number {n}", label) for label in ("alarm", "music", "food") for n in range(3)]
MORE = [(f"ask for taxi number {n}", "taxi") for n in range(3)]
OLDER_RASA = as_json({"rasa_nlu_data": {"common_examples": objects(MORE, "intent")}})


def blocks(rows, key="examples", style="|"):
    return "".join(
        f"- intent: {label}\n  {key}: {style}\n" + "".join(f"    - {text}\n" for text in texts)
        for label, texts in by_label(rows).items()
    ).encode()


def tagged(rows, name="tag", key="patterns"):
    return [{name: label, key: texts} for label, texts in by_label(rows).items()]


def with_splits(column, train, test):
    return [each | {column: train} for each in objects(ROWS)] + [each | {column: test} for each in objects(MORE)]


def read(tmp_path, name, content):
    contents = read_contents(saved(tmp_path / name, content), Columns())
    return {split: sorted(row[:2] for row in rows) for split, rows in contents.splits.items()}, contents.warnings


ALL_TRAIN = {
    "key-twice.json": as_json(by_label(ROWS + MORE[:1]))[:-1] + b", " + as_json(by_label(MORE[1:]))[1:],
    "other-keys.json": as_json({"intents": [{"tag": "empty"}, *tagged(ROWS), *tagged(MORE, "intent", "examples")]}),
    "joined.yml": b"version: '2.0'\nnlu:\n" + blocks(ROWS) + b"version: '3.1'\nnlu:\n" + blocks(MORE),
    "documents.yml": b"nlu:\n" + blocks(ROWS) + b"---\nnlu:\n" + blocks(MORE),
    "folded.yml": b"nlu:\n" + blocks(ROWS, style=">") + blocks(MORE, style=">-"),
    "rasa": {"data/entities/nlu.yml": rasa(ROWS), "data/more.json": OLDER_RASA, "domain.yml": b"intents: [a]"},
    "sorted.csv": as_csv([ROWS[0], *headed(ROWS[1:] + MORE)]),
    "late.xlsx": as_workbook(Sheet=[()] * 30 + headed(ROWS + MORE)),
    "by-index.json": as_json(
        {
            "text": dict(enumerate(text for text, _ in ROWS + MORE)),
            "label": dict(reversed(list(enumerate(label for _, label in ROWS + MORE)))),
        }
    ),
    "other-types.json": as_json(with_splits("type", "faq", "test")),
}
WITH_A_TEST = {
    "packed": {"train.csv": as_csv(headed(ROWS)), "test.csv.gz": gzip.compress(as_csv(headed(MORE)))},
    "rasa": {"data/nlu.yml": rasa(ROWS), "tests/held.yml": rasa(MORE)},
    "partition.jsonl": b"\n".join(map(as_json, with_splits("partition", "train", "test"))),
    "utterances.json": as_json(with_splits("dataset", None, "Test")),
    "split.parquet": as_parquet(pa.Table.from_pylist(with_splits("Split", "training", "testing"))),
    "sheets.xlsx": as_workbook(Testing=headed(MORE), Training=headed(ROWS)),
}


@pytest.mark.parametrize("name", ALL_TRAIN)
def test_rows_in_an_odd_place_are_read(tmp_path, name):
    assert read(tmp_path, name, ALL_TRAIN[name]) == ({"train": sorted(ROWS + MORE)}, [])


@pytest.mark.parametrize("name", WITH_A_TEST)
def test_test_rows_are_read_as_the_test(tmp_path, name):
    assert read(tmp_path, name, WITH_A_TEST[name]) == ({"train": sorted(ROWS), "test": MORE}, [])


AMBIGUOUS = {
    "no-dash.yml": (b"nlu:\n" + blocks(ROWS) + b" " + blocks(MORE)[1:], "'intent' twice, as 'food' and as 'taxi'"),
    "typo.yml": (b"nlu:\n" + blocks(ROWS) + blocks(MORE, "example"), "taxi has 'example'"),
    "no-intent.yml": (b"nlu:\n" + blocks(ROWS).replace(b"intent: food", b"intnet: food"), "'intnet'"),
    "bare-line.yml": (b"nlu:\n" + blocks(ROWS) + b"    a pizza\n", "'a pizza'"),
    "quoted.yml": (b'nlu:\n- intent: a\n  examples: "- one\n    - two"', "'- one - two'"),
    "no-brace.json": (as_json(objects(ROWS)).replace(b"}, {", b", ", 1), "'text' twice"),
    "other-keys.jsonl": (b'{"text": "a", "label": "b"}\n{"said": "call me", "tag": "c"}', "call me"),
    "second.xlsx": (as_workbook(One=headed(ROWS), Two=MORE), "'Two' starts with"),
    "header.xlsx": (as_workbook(train=[("question", "label"), *ROWS], test=headed(MORE)), "'train' starts with"),
    "turned.csv": (as_csv(headed(ROWS) + [row[::-1] for row in headed(MORE)]), "Row 11 is a second header"),
    "split.json": (as_json([*with_splits("split", "train", "test"), *with_splits("split", "x", "")]), "also 'x'"),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_what_is_ambiguous_is_refused(tmp_path, refused, name):
    assert AMBIGUOUS[name][1] in refused(read, tmp_path, name, AMBIGUOUS[name][0])


SWITCHED_OFF = dialogflow(ROWS + MORE) | {"intents/3.json": as_json({"name": "taxi", "priority": -1})}
STORY = b"stories:\n- story: a ride\n  steps:\n  - user: |\n      get me a cab\n    intent: taxi\n"
NAMED = {
    "notes.xlsx": (as_workbook(Data=headed(ROWS), Notes=[("to do",)]), "row 1 ('to do') of the sheet 'Notes'"),
    "title.csv": (as_csv([("My bot",), *headed(ROWS)]), "row 1 ('My bot')"),
    "folder": ({"train.csv": as_csv(headed(ROWS)), "old/train2.csv": b"", "README.md": b""}, "read: old/train2.csv."),
    "rasa": ({"data/nlu.yml": rasa(ROWS), "data/more.md": b"# taxi\n- a cab"}, "data/more.md"),
    "stories": ({"data/nlu.yml": rasa(ROWS), "tests/test_stories.yml": STORY}, "'get me a cab'"),
    "lines": (lines(ROWS) | {"train_5/seq.in": b"a"}, "train_5/seq.in"),
    "clinc.json": (as_json({"train": ROWS, "extra": MORE}), "3 texts under 'extra'"),
    "agent": (SWITCHED_OFF, "switched them off: taxi (3 phrases)"),
}


@pytest.mark.parametrize("name", NAMED)
def test_what_is_left_out_is_named(tmp_path, name):
    splits, (warning,) = read(tmp_path, name, NAMED[name][0])
    assert splits == {"train": sorted(ROWS)}
    assert NAMED[name][1] in warning


def test_what_a_new_reader_overlooks_is_named(tmp_path, monkeypatch):
    def first_intent_alone(source):
        return {"train": list(read_by_intent(source)["train"])[:3]}

    read_by_intent = LAYOUTS["a list for each intent"]
    monkeypatch.setitem(LAYOUTS, "a list for each intent", first_intent_alone)
    assert "6 texts under 'patterns'" in read(tmp_path, "a.json", as_json(tagged(ROWS)))[1][0]


def test_a_copied_action_has_its_own_title_and_fallback_is_an_intent(tmp_path):
    ids = {"TV": "action_1_intent_2", "Internet": "action_1_intent_2-2", "Fallback": "fallback_connect_to_agent"}
    skill = {
        "actions": [
            {"action": action, "title": title, "condition": {"intent": ids[title]}}
            for action, title in zip(("action_1", "action_1-2", "fallback"), ids, strict=True)
        ],
        "intents": [{"intent": name, "examples": [{"text": title}]} for title, name in ids.items()],
    }
    assert read(tmp_path, "a.json", as_json({"workspace": skill}))[0] == {"train": sorted((t, t) for t in ids)}


def edited(content, more, draw):
    """After a slip that people make. `more` is the same kind of file, with other rows."""
    if isinstance(content, dict):
        name, other = draw.choice(sorted(content)), draw.choice(sorted(more))
        if draw.random() < 0.3:
            return content | {draw.choice(["old/", "tests/", "data/", "x"]) + other: more[other]}
        return content | {name: edited(content[name], more.get(name, b""), draw)}
    keys, rows = list(re.finditer(rb'(\w+)"?:', content)), content.splitlines(keepends=True)
    line, key = draw.randrange(len(rows)), draw.choice(keys or [None])
    slips = [
        content + more,
        content + b"\n" + more,
        content[:-1] + b", " + more[1:],
        b"".join(rows[1 : line + 1] + rows[:1] + rows[line + 1 :]),
        b"".join([*rows[:line], draw.choice([b"  ", b""]) + rows[line].lstrip(b" -"), *rows[line + 1 :]]),
        b", ".join(content.split(b"}, {", 1)),
    ]
    if key:
        renamed = draw.choice([key[1][:-1], key[1].upper(), b"samples", b"phrases", b"intent", b"examples", b"text"])
        slips += [content[: key.start(1)] + renamed + content[key.end(1) :]] * 5
    return draw.choice(slips)


def assert_none_vanishes(path, texts):
    """True if the file was read, and False if it was refused."""
    try:
        contents = read_contents(path, Columns())
    except BadInput:
        return False
    found, said = "\n".join(f"{row.text} {row.label}" for row in contents.rows), " ".join(contents.warnings)
    for text, files in texts.items():
        # A record whose text is under another key is named by its number and its label.
        is_numbered = "without a text" in said and f"('{text.split()[-3]}')" in said
        is_named = is_numbered or text in said or any(file in said for file in files)
        assert text in found or is_named, (text, said)
    return True


@pytest.fixture
def naming_all(monkeypatch):
    for module in ("ledger", "row_checks", "source"):
        monkeypatch.setattr(f"study.data.readers.{module}.first_few", lambda items, _=0: ", ".join(map(str, items)))


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(_BINARY)])
def test_no_row_of_an_edited_file_vanishes_unnamed(tmp_path, naming_all, name):
    draw, outcomes = random.Random(0), []
    for case in range(60):
        content = edited(WRITERS[name](ROWS), WRITERS[name](MORE), draw)
        files = content if isinstance(content, dict) else {"": content}
        # Dialogflow's writer cuts a text after three letters.
        holders = {text[4:]: [f for f in files if text[4:].encode() in files[f]] for text, _ in ROWS + MORE}
        texts = {text: list(filter(None, own)) for text, own in holders.items() if own}
        outcomes.append(assert_none_vanishes(saved(tmp_path / str(case) / name, content), texts))
    assert any(outcomes)


def test_no_row_of_any_files_or_sheets_put_together_vanishes_unnamed(tmp_path, naming_all):
    draw, outcomes = random.Random(0), []
    for case in range(150):
        first, second = draw.choices(["train", "test", "Sheet2", "valid", "train_2", "data/nlu"], k=2)
        if case % 3:
            kinds = draw.choices([name for name in WRITERS if "." in name], k=2)
            names = [stem + kind[kind.index(".") :] for stem, kind in zip(("train", second), kinds, strict=True)]
            files = {names[0]: WRITERS[kinds[0]](ROWS), names[1]: WRITERS[kinds[1]](MORE + ROWS[:3])}
            if len(files) < 2:
                continue
            name, content = draw.choice([("bot", files), ("bot.zip", as_zip(files))])
        else:
            header = draw.choice([[], headed([]), [("question", "label")], [("notes",)], [()] * 25])
            sheets = {first.replace("/", ""): headed(ROWS), f"{second.replace('/', '')} ": header + MORE}
            name, content, names = "bot.xlsx", as_workbook(**sheets), ["?", "?"]
        texts = {text: [file] for file, rows in zip(names, (ROWS, MORE), strict=True) for text, _ in rows}
        outcomes.append(assert_none_vanishes(saved(tmp_path / str(case) / name, content), texts))
    assert outcomes.count(True) > 50


def answers(path, format):
    batches, kept_names = read_input(path, Columns(), keep_columns=True)
    answered = (([Prediction(text, "a", "a", -1.0, ()) for text in texts], kept) for texts, kept in batches)
    write_lines(file := io.BytesIO(), answered, format, Question(), kept_names)
    return file.getvalue().decode()


def test_kept_columns_are_all_there_as_they_were(tmp_path):
    header = ["", "text", "note", "note", "amount", "intent", "input_intent"]
    rows = [["7", "two\nlines", " a", "b\tc", "-5.20", "+44 12", "-"], ["8", "", "=1+1", "@x", "-1+2", "\x1b", "c"]]
    path = saved(tmp_path / "a.csv", as_csv([header, *rows]))
    names, first, second = csv.reader(io.StringIO(answers(path, "csv")))
    assert names[-6:] == ["column_1", "note", "note_2", "amount", "input_intent", "input_intent_2"]
    assert [first[-6], first[0], *first[-5:]] == rows[0]
    assert second[-5:-1] == ["'=1+1", "'@x", "'-1+2", "\\x1b"]
    kept = [list(json.loads(line)["columns"].values()) for line in answers(path, "jsonl").splitlines()]
    assert kept == [[row[0], *row[2:]] for row in rows]


def test_every_record_gets_an_answer_in_its_place(tmp_path):
    content = b'{"text": "a", "split": "test"}\n{}\nnull\n{"text": "b", "split": "train", "x": [1.50, true]}\n{}\n'
    assert read_texts(path := saved(tmp_path / "a.jsonl", content), Columns()) == ["a", "", "", "b", ""]
    assert json.loads(answers(path, "jsonl").splitlines()[3])["columns"]["x"] == "[1.50, true]"
