"""Exports and layouts: each gives back the rows that were written, and damage never gives a traceback."""

import json
import random
import re
import shlex
from collections import Counter
from contextlib import suppress

import pytest

import study
from study.data.facts import facts_of
from study.data.loading import load_dataset
from study.data.readers.columns import Columns
from study.data.readers.reading import read_contents, read_rows, read_texts
from tests.data.readers.writers import EXPORTS, PLAIN, alexa, as_csv, as_json, dialogflow, lex, nlpjs, saved
from tests.support import TINY, work_here
from trainers.errors import BadInput

WRITERS = PLAIN | EXPORTS
WORDS = [
    "où",
    "hasło",
    "€1",
    "日本",
    "👍",
    "it's",
    '"hi"',
    "a,b",
    "x;y",
    "-",
    "#1",
    "no:",
    "007",
    "null",
    "|",
    "<b>",
    "\\n",
]
LABELS = ["no", "007", "faq/prices", "Zażółć gęślą", "1.50", "true"]


def drawn(seed, out_of_scope):
    draw = random.Random(seed)
    labels = draw.sample(LABELS, 4) + [None] * out_of_scope
    rows = [(f"t{n} {' '.join(draw.choices(WORDS, k=draw.randint(3, 6)))}", labels[n % len(labels)]) for n in range(23)]
    return draw.sample(rows, len(rows))


def pairs(path, **columns):
    return Counter(row[:2] for row in read_contents(path, Columns(**columns)).rows)


@pytest.mark.parametrize("name", WRITERS)
def test_rows_come_back_as_they_were_written(tmp_path, name):
    for seed in range(8):
        rows = drawn(seed, name in EXPORTS)
        path = saved(tmp_path / str(seed) / name, WRITERS[name](rows))
        assert pairs(path) == Counter(rows)
        assert not any("Not read" in warning for warning in read_contents(path, Columns()).warnings)
        assert sorted(read_texts(path, Columns())) == sorted(text for text, _ in rows)


def damaged(content, draw):
    if isinstance(content, dict):
        name = draw.choice(list(content))
        return content | {name: damaged(content[name], draw)}
    with suppress(ValueError):
        if (
            (values := list(re.finditer(rb'"(?:[^"\\]|\\.)*"(?!:)|\[\]', content)))
            and json.loads(content)
            and draw.random() < 0.6
        ):
            value = draw.choice(values)
            return (
                content[: value.start()]
                + draw.choice([b"null", b"[]", b"{}", b"[[1]]", b"true", b'""'])
                + content[value.end() :]
            )
    place = draw.randrange(len(content))
    junk = draw.choice([b"", b'"', b",", b"\n", b"\0", b"\xff", b"[", b"&a *a", b": ", draw.randbytes(3)])
    return content[:place] + junk + content[place + draw.choice([0, 1, len(junk), 30, len(content)]) :]


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_gives_rows_or_a_message(tmp_path, name):
    draw, content, outcomes = random.Random(0), WRITERS[name](drawn(0, name in EXPORTS)), Counter()
    for _ in range(60):
        try:
            assert all(text and label != "" for text, label in pairs(saved(tmp_path / name, damaged(content, draw))))
        except BadInput as error:
            outcomes[name in str(error)] += 1
    assert outcomes[True]
    assert not outcomes[False]


def test_rasas_markup_goes_and_a_retrieval_intent_keeps_its_name(tmp_path):
    (path := tmp_path / "nlu.yml").write_text(
        "nlu:\n- intent: faq/pay\n  examples: |\n"
        '    - pay [my card](account:credit) at [noon]{"entity": "time", "role": "x"} [sic]\n'
        '    - to [Oslo][{"entity": "a"}, {"entity": "b"}] (soon)\n'
        "- intent: out_of_scope/other\n  examples:\n  - text: hm\n    metadata: {a: b}\n"
    )
    assert list(pairs(path)) == [("pay my card at noon [sic]", "faq/pay"), ("to Oslo (soon)", "faq/pay"), ("hm", None)]


def test_an_agents_own_language_is_read_unless_another_is_chosen(tmp_path, refused):
    files = dialogflow([("hello", "greet")]) | {"intents/0_usersays_pt-br.json": as_json([{"data": [{"text": "olá"}]}])}
    path = saved(tmp_path / "agent", files)
    assert (list(pairs(path)), list(pairs(path, language="pt"))) == ([("hello", "greet")], [("olá", "greet")])
    assert "--language chooses pt-br" in read_contents(path, Columns()).warnings[0]
    assert "en, pt-br" in refused(pairs, path, language="fr")


CITIES = ["Oslo", "Lima"]
WITH_SLOTS = {
    "alexa.json": alexa(
        [("fly to {city} on {travelDate}", "fly"), ("leave {city}", "fly")],
        [{"name": "city", "type": "City"}, {"name": "travelDate", "type": "AMAZON.DATE"}],
        [{"name": "City", "values": [{"name": {"value": city}} for city in CITIES]}],
    ),
    "lex": lex([("fly to {city} on {travelDate}", "fly"), ("leave {city}", "fly")])
    | {
        "Bot/BotLocales/en_US/Intents/0/Slots/city/Slot.json": as_json({"name": "city", "slotTypeName": "City"}),
        "Bot/BotLocales/en_US/SlotTypes/City/SlotType.json": as_json(
            {"name": "City", "slotTypeValues": [{"sampleValue": {"value": city}} for city in CITIES]}
        ),
    },
    "corpus.json": nlpjs(
        [("fly to @city on @travelDate", "fly"), ("leave @city", "fly")],
        entities={"city": {"options": {city: [city] for city in CITIES}}},
    ),
}


@pytest.mark.parametrize("name", WITH_SLOTS)
def test_a_slot_takes_its_values_in_turn_and_check_says_that_entities_go(tmp_path, name):
    contents = read_contents(saved(tmp_path / name, WITH_SLOTS[name]), Columns())
    assert [row.text for row in contents.rows] == ["fly to Oslo on travel date", "leave Lima"]
    assert not contents.warnings
    assert any("entities are stripped" in each for each in facts_of(contents, TINY)["warnings"])


def test_a_file_with_splits_is_evaluated_on_test_and_calibrated_on_dev(tmp_path):
    content = {split: [[f"{split} {label}", label] for label in "ab"] for split in ("train", "val", "test")}
    path = saved(tmp_path / "splits.json", as_json(content | {"oos_train": [["hm", "oos"]]}))
    assert [read_rows(path, Columns(), split)[0].text for split in ("test", "dev")] == ["test a", "val a"]
    dataset = load_dataset(str(path))
    assert (dataset.made, [row.label for row in dataset.dev]) == ((), [None, "a", "b"])


@pytest.mark.parametrize("header", [[], [("Frage an uns", "Absicht")]])
def test_each_option_that_an_ambiguous_table_names_works(tmp_path, refused, header):
    rows = [("where is my card", "card"), ("what are the fees", "fees"), ("close my account", "close")]
    message = refused(pairs, path := saved(tmp_path / "faq.csv", as_csv(header + rows)))
    assert "If there is no header, give --layout no-header." in message
    _, text, _, label = shlex.split(re.search(r"as in (.*?)\. If", message)[1])
    assert list(pairs(path, text=text, label=label) if header else pairs(path, layout="no-header")) == rows


def test_naming_a_first_rows_cells_as_columns_does_not_drop_that_row(tmp_path, refused):
    path = saved(
        tmp_path / "bot.csv", as_csv([(1, "hi there", "greet"), (2, "hello", "greet"), (3, "bye now", "leave")])
    )
    assert "--layout no-header --text-column 2 --label-column 3" in refused(pairs, path)
    assert "--layout no-header --text-column 2 --label-column 3" in refused(pairs, path, text="hi there", label="greet")
    assert len(pairs(path, layout="no-header", text="2", label="3")) == 3


def test_columns_with_other_names_are_not_taken_for_intents(tmp_path, refused):
    rows = [(f"how do I {n}", f"you just {n} it", f"see page {n} too") for n in range(9)]
    assert "--text-column" in refused(
        pairs, saved(tmp_path / "a.csv", as_csv([("question", "answer", "notes"), *rows]))
    )
    path = saved(tmp_path / "a.json", as_json({"Frage": ["a", "b", "c"], "Art": ["x", "x", "y"]}))
    assert "--layout by-intent" in refused(pairs, path)
    assert (len(pairs(path, text="Frage", label="Art")), pairs(path, layout="by-intent").total()) == (3, 6)


@pytest.fixture
def exports(benchmarks):
    if not (benchmarks / "exports").is_dir():
        pytest.skip("the real exports are absent")
    return benchmarks / "exports"


@pytest.mark.parametrize(
    ("name", "intents", "rows", "out_of_scope"),
    [
        ("rasa-nlu.yml", 16, 578, 23),
        ("dialogflow-weather.zip", 2, 7, 0),
        ("azure-clu.json", 14, 607, 7),
        ("watson-dialog.json", 9, 184, 0),
        ("watson-no-header.csv", 24, 2520, 131),
        ("azure-utterances.json", 2, 491, 169),
        ("dialogflow-ignored.zip", 67, 1268, 2),
        ("clinc-full.json", 150, 23_700, 1200),
        ("hwu64-lines", 64, 2792, 0),
        ("dialogflow-cx.zip", 5, 50, 0),
        ("lex-v2.zip", 2, 4, 0),
        ("alexa.json", 5, 50, 0),
        ("nlpjs-corpus.json", 50, 506, 6),
    ],
)
def test_a_real_export_gives_its_counts(exports, name, intents, rows, out_of_scope):
    labels = Counter(row.label for row in read_contents(exports / name, Columns()).rows)
    assert (labels.total(), labels.pop(None, 0), len(labels)) == (rows, out_of_scope, intents)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "text", "intent"),
    [
        ("rasa-nlu.yml", {"trials": 2}, "I want to pay my credit card bill", "pay_cc"),
        ("dialogflow-weather.zip", {}, "weather forecast", "weather"),
    ],
)
def test_a_real_export_goes_on_to_a_model(exports, tmp_path, name, options, text, intent):
    work_here(dataset=exports / name, seeds=1, out=tmp_path / "out", **options)
    assert study.export(tmp_path / "out", tmp_path / "model").predict(text)[0].intent == intent
