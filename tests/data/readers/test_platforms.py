"""What is particular to the files of Rasa, LUIS, Wit, Botpress and NLP.js."""

from collections import Counter

import pytest

from study.data.readers.columns import Columns
from study.data.readers.reading import read_contents
from tests.data.readers.writers import as_json, as_tgz, botpress, lu, nlpjs, rasa, rasa_markdown, saved, wit

ROWS = [("wake me", "alarm"), ("play jazz", "music"), ("ring at six", "alarm")]
SAME_INTENTS = [("some soul", "music"), ("up at five", "alarm")]
LAB = [("book a blood test", "book_test"), ("are my results in", "results/blood")]
DOMAIN = b"intents:\n- alarm\n- music\n- book_test: {use_entities: []}\n- results\n"


@pytest.fixture
def read(tmp_path):
    def contents(content, name="bot", within="", **columns):
        path = saved(tmp_path / name, content.encode() if isinstance(content, str) else content)
        return read_contents(path / within, Columns(**columns))

    return contents


def pairs(contents):
    return [row[:2] for row in contents.rows]


def sizes(contents):
    return {split: len(rows) for split, rows in contents.splits.items()}


@pytest.mark.parametrize(
    ("name", "rows", "domain"),
    [
        ("data/nlu_test.yml", LAB, DOMAIN),
        ("data/nlu_test.yml", SAME_INTENTS, DOMAIN),
        ("data/nlu/test_nlu.yml", [LAB[0], SAME_INTENTS[0]], None),
        ("data/test.yml", [LAB[1], SAME_INTENTS[0]], DOMAIN),
        ("data/tests/blood.yml", LAB, None),
        ("data/test_data.yml", LAB, DOMAIN),
        ("data/dev.yml", LAB, DOMAIN),
    ],
)
def test_rasas_training_data_is_learnt_from_whatever_it_is_called(read, name, rows, domain):
    contents = read({"data/nlu.yml": rasa(ROWS), name: rasa(rows)} | ({"domain.yml": domain} if domain else {}))
    assert sizes(contents) == {"train": 5}
    assert f"{name} is learnt from" in contents.warnings[0]


@pytest.mark.parametrize(
    ("name", "rows", "domain"),
    [
        ("tests/nlu_test.yml", LAB, DOMAIN),
        ("data/test_data.yml", SAME_INTENTS, DOMAIN),
        ("data/test/nlu.yml", [LAB[0], SAME_INTENTS[0]], None),
        ("data/test_data.yml", LAB, b"intents: [alarm, music]"),
    ],
)
def test_a_real_test_of_a_rasa_project_stays_the_test(read, name, rows, domain):
    contents = read({"data/nlu.yml": rasa(ROWS), name: rasa(rows)} | ({"domain.yml": domain} if domain else {}))
    assert sizes(contents) == {"train": 3, "test": 2}


def test_rasas_markdown_loses_its_markup_and_names_what_is_no_sentence(read):
    contents = read(
        "## intent: faq/pay <!-- new -->\r\n"
        "- pay [my card](account:credit)\r\n"
        "# asked less often\r\n"
        '  * pay at [noon]{"entity": "time"} <!-- why -->\r\n'
        "+pay now\r\n"
        "forgot the bullet\r\n"
        "---\r\n"
        "## synonym:credit\r\n- my card\r\n"
        "## intent greet\r\n- hello\r\n"
        "## Intent:out_of_scope\r\n- who won\r\n",
        "nlu.md",
    )
    assert pairs(contents) == [(text, "faq/pay") for text in ("pay my card", "pay at noon", "pay now")] + [
        ("who won", None)
    ]
    assert contents.warnings[0].endswith("'asked less often', 'forgot the bullet', 'hello'.")
    assert (contents.left_out, contents.out_of_scope_intent) == (("entities",), "out_of_scope")


def test_markdown_beside_its_conversion_is_read_once(read):
    contents = read({"data/nlu.md": rasa_markdown(ROWS + LAB), "data/nlu_converted.yml": rasa(ROWS)})
    assert Counter(pairs(contents)) == Counter(ROWS + LAB)


def test_other_markdown_is_refused_with_the_form_that_is_read(read, refused):
    assert "`## intent:NAME`" in refused(read, "# Notes\n- buy milk\n", "notes.md")


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("fly to {@city = Oslo}", "fly to Oslo"),
        ("fly {trip={city:from=Oslo} to {city:to = Lima}} now", "fly Oslo to Lima now"),
        ("fly from {city:from} to {@city} on {travelDate}", "fly from Rome to Kyiv on travel date"),
        ("wear {colour}", "wear red"),
        ("[please] (book|get) a flight [to {city}][?]", "please book a flight to Rome?"),
        (r"a \{brace\} and \[more\] (soon)", "a {brace} and [more] (soon)"),
    ],
)
def test_a_lu_sentence_or_pattern_becomes_plain_words(read, line, text):
    lists = "@ list city from, to =\n  - Rome :\n    - Roma\n  - Kyiv:\n$colour:red=\n- crimson\n"
    contents = read(f"# fly\n- {line}\n{lists}", "a.lu")
    assert (pairs(contents), contents.warnings) == ([(text, "fly")], [])


def test_a_lu_file_has_more_than_sentences(read):
    contents = read(
        "> !# @app.name = shop\n"
        "## order\n"
        "> - commented out\n"
        "- two teas\n"
        "    - {@amount = two} teas\n"
        "    - two {@drink = teas}\n"
        "* a coffee\n"
        "@ intent order usesFeature drinks\n"
        "@ ml drink\n    - @ ml size\n"
        "@ phraselist drinks(interchangeable) =\n    - tea, coffee\n"
        "@ regex code = /[0-9]{3}/\n"
        "- after an entity\n"
        "# ? when are you open\n- opening hours\n```markdown\n# Hours\n- from nine\n```\n"
        "## None\n+ who won\n",
        "a.lu",
    )
    assert pairs(contents) == [("two teas", "order"), ("a coffee", "order"), ("who won", None)]
    assert contents.warnings[0].endswith("'after an entity', 'when are you open', 'opening hours'.")


@pytest.mark.parametrize(
    ("settings", "intent"),
    [
        ("", "tea"),
        ("> !# @enableSections = true\n", "order"),
        ("> !# @enableSections = true\n> !# @enableMergeIntents = false\n", "order/tea"),
    ],
)
def test_a_nested_heading_is_named_as_the_files_settings_say(read, settings, intent):
    assert pairs(read(f"{settings}# order\n## tea\n- one tea\n", "a.lu")) == [("one tea", intent)]


def test_references_are_followed_once_and_only_within_the_folder(read):
    files = {
        "app/main.lu": b"[all](./More/*)\n[up](../other.lu)\n# None\n- [talk](talk.lu#chat*utterances*)\n"
        b"- [lost](talk.lu#gone)\n# greet\n- [all](talk.lu#*patterns*)\n",
        "app/more/a.lu": b"[back](../main.lu)\n[again](a.lu)\n# alarm\n- wake me\n",
        "app/talk.lu": b"# chat\n- who won\n- hi {name}\n# thanks\n- thank you\n",
        "other.lu": lu(LAB),
    }
    contents = read(files, within="app/main.lu")
    assert pairs(contents) == [("who won", None), ("hi name", "greet"), ("wake me", "alarm")]
    assert contents.warnings[0].endswith("'../other.lu', 'talk.lu#gone'.")


def question(name, enabled=True, **by_language):
    return {"id": name, "data": {"questions": by_language, "answers": {"en": ["From nine"]}, "enabled": enabled}}


ENGLISH, SPANISH = [("hello", "greet")], [("hola", "greet")]
IN_TWO_LANGUAGES = {
    "composer": {
        "lu/en-us/bot.en-us.lu": b"[import](common.lu)\n",
        "common/common.en-us.lu": lu(ENGLISH),
        "lu/es-es/bot.lu": lu(SPANISH),
    },
    "translations": {"en/bot.lu": lu(ENGLISH), "es/bot.lu": lu(SPANISH)},
    "botpress": {"intents/greet.json": as_json({"utterances": {"es": ["hola"], "en": ["hello"], "fr": []}})},
    "domains.json": b'{"domains": [%s, %s]}' % (nlpjs(SPANISH, locale="es-ES"), nlpjs(ENGLISH, locale="en-US")),
    "corpora": {"corpus-en.json": nlpjs(ENGLISH, locale="en-US"), "corpus-es.json": nlpjs(SPANISH, locale="es")},
}


@pytest.mark.parametrize("name", IN_TWO_LANGUAGES)
def test_one_language_is_read_and_the_other_is_named(read, refused, name):
    contents = read(IN_TWO_LANGUAGES[name], name)
    assert pairs(contents) == ENGLISH
    assert ["--language chooses es" in warning for warning in contents.warnings] == [True]
    assert pairs(read(IN_TWO_LANGUAGES[name], name, language="es")) == SPANISH
    assert "Unknown --language" in refused(read, IN_TWO_LANGUAGES[name], name, language="fr")


def test_nlpjs_domains_share_the_entities_of_their_language(read):
    def domain(text, locale, **entities):
        values = {name: {"options": {value: [value]}} for name, value in entities.items()}
        return {"locale": locale, "entities": values, "data": [{"intent": "fly", "utterances": [text]}]}

    corpus = {
        "entities": {
            "day": {"options": {"1": ["Monday"]}},
            "seat": {"locale": "es", "options": {"1": ["pasillo"]}},
            "code": "/[0-9]+/",
        },
        "domains": [
            domain("a @city", "es-ES", city="Londres"),
            domain("to @city on @day", "en-US"),
            domain("a @seat to @city", "en-GB", city="London"),
        ],
    }
    contents = read(as_json(corpus), "corpus.json")
    assert [row.text for row in contents.rows] == ["to London on Monday", "a seat to London"]
    assert contents.left_out == ("entities",)


def test_botpress_gives_its_own_language_without_slots_and_each_question_once(read):
    intent = {"name": "fly", "contexts": ["travel"], "utterances": {"en": ["fly"], "es": ["vuela a [Lima](city)"]}}
    files = {
        "bot.config.json": as_json({"defaultLanguage": "es"}),
        "intents/fly.json": as_json(intent),
        "intents/__qna__hours.json": as_json({"name": "__qna__hours", "utterances": {"es": ["horario"]}}),
        "qna/hours.json": as_json(question("hours", es=["horario"])),
        "qna/old.json": as_json(question("old", enabled=False, es=["antiguo"])),
    }
    contents = read({f"data/bots/shop/{name}": file for name, file in files.items()})
    assert pairs(contents) == [("vuela a Lima", "fly"), ("horario", "__qna__hours")]
    assert contents.warnings[1].endswith("switched them off: '__qna__old'.")
    assert contents.left_out == ("contexts", "entities")


def test_botpress_10_has_a_text_file_for_each_intent(read):
    files = {"intents/fly.json": b'{"entities": []}', "intents/fly.utterances.txt": b"to [Lima](city)\r\n\r\nfly\r\n"}
    contents = read({f"generated/{name}": file for name, file in files.items()})
    assert (pairs(contents), contents.warnings) == ([("to Lima", "fly"), ("fly", "fly")], [])


def test_an_export_of_botpresss_questions_is_read(read):
    contents = read(as_json({"qnas": [question("hours", en=["when are you open"])]}), "qna.json")
    assert (pairs(contents), contents.warnings) == ([("when are you open", "__qna__hours")], [])


def test_several_bots_are_not_mixed(read, refused):
    files = {f"{bot}/{name}": file for bot in "ab" for name, file in botpress(ROWS).items()}
    assert "several Botpress bots: a, b" in refused(read, files)


def test_a_tgz_writes_nothing_outside_its_folder(read, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    strays = {"../outside.json": b"{}", str(scratch / "absolute.json"): b"{}"}
    assert len(read(as_tgz(botpress(ROWS) | strays), "bot.tar.gz").rows) == 3
    assert list(scratch.iterdir()) == []


def test_wits_list_from_its_api_names_each_intent_in_an_object(read):
    listed = [
        {"text": "to Lima", "intent": {"id": "1", "name": "fly"}, "entities": [{"name": "city"}], "traits": []},
        {"text": "who won", "entities": [], "traits": []},
    ]
    contents = read(as_json(listed), "a.json")
    assert (pairs(contents), contents.left_out) == ([("to Lima", "fly"), ("who won", None)], ("entities",))


def test_a_misspelt_key_does_not_make_a_row_of_wit_out_of_scope(read, refused):
    files = {name: file.replace(b'"intent"', b'"intnet"') for name, file in wit(ROWS).items()}
    assert "'wake me' has 'intnet'" in refused(read, files)


@pytest.mark.parametrize(
    ("name", "splits", "out_of_scope", "more_intents"),
    [
        ("hf-shards", {"train": 12, "test": 3}, 1, set()),
        ("label-text", {"train": 14}, 2, set()),
        ("rasa-test-named", {"train": 18}, 0, {"book_test", "test_results"}),
        ("rasa-markdown", {"train": 12}, 0, set()),
        ("luis.lu", {"train": 12}, 0, set()),
        ("botpress", {"train": 12}, 0, set()),
        ("wit", {"train": 14}, 2, set()),
        ("autointent.json", {"train": 14, "test": 2}, 3, set()),
    ],
)
def test_a_file_that_was_misread_gives_its_counts(benchmarks, name, splits, out_of_scope, more_intents):
    if not (path := benchmarks / "faults" / name).exists():
        pytest.skip("the file is absent")
    contents = read_contents(path, Columns())
    labels = Counter(row.label for row in contents.rows)
    assert (sizes(contents), labels.pop(None, 0)) == (splits, out_of_scope)
    assert set(labels) == {"order_status", "refund", "opening_hours", "greet"} | more_intents
