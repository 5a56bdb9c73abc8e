"""Writing rows of text and label in each format and layout that is read. A label of None is out of scope."""

import csv
import gzip
import io
import json
import tarfile
import zipfile
from itertools import zip_longest

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import yaml


def by_label(rows):
    return {label: [text for text, other in rows if other == label] for _, label in rows}


def as_csv(rows, delimiter=","):
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(rows)
    return file.getvalue().encode()


def as_json(content):
    return json.dumps(content).encode()


def as_zip(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def as_tgz(files):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(file.getvalue(), mtime=0)


def as_jsonl(items):
    return b"".join(as_json(item) + b"\n" for item in items)


def as_parquet(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def as_workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_xlsx(rows, merged=(), **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    for place, value in cells.items():
        book.active[place] = value
    book.save(file := io.BytesIO())
    return file.getvalue()


def headed(rows):
    return [("text", "label"), *rows]


def objects(rows, label="label"):
    return [{"text": text, label: name} for text, name in rows]


def row_groups(rows):
    texts, labels = zip(*rows, strict=True)
    return as_parquet(pa.table({"text": texts, "label": pa.array(labels).dictionary_encode()}), row_group_size=5)


def class_labels(rows):
    names = list(by_label(rows))
    described = {"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}
    table = pa.Table.from_pylist(objects((text, names.index(label)) for text, label in rows))
    return as_parquet(table.replace_schema_metadata({"huggingface": json.dumps(described)}))


def numbered(rows, text="text"):
    """Give the intents' names, and the rows as objects whose label is a place among those."""
    names = [label for label in by_label(rows) if label]
    return names, [{text: words, "label": names.index(label) if label else None} for words, label in rows]


def label_text(rows):
    names, items = numbered(marked(rows, "oos"))
    return [item | {"label_text": names[item["label"]]} for item in items]


def shards(rows, split="train", folder="data"):
    """Write two files, whose class numbers differ."""
    halves = enumerate((rows[:2], rows[2:]))
    return {f"{folder}/{split}-0000{n}-of-00002-9af3.parquet": class_labels(marked(half, "oos")) for n, half in halves}


def with_a_card(rows):
    names, items = numbered(marked(rows, "oos"))
    label = {"name": "label", "dtype": {"class_label": {"names": {str(n): name for n, name in enumerate(names)}}}}
    front = yaml.safe_dump({"dataset_info": {"features": [{"name": "text", "dtype": "string"}, label]}})
    return {"README.md": f"---\n{front}---\n# A dataset\n".encode(), "data/train.jsonl": as_jsonl(items)}


def autointent(rows):
    names, items = numbered(rows, "utterance")
    intents = [{"id": number, "name": name, "tags": []} for number, name in enumerate(names)]
    return as_json({"intents": intents, "train_0": items[:2], "train_1": items[2:]})


def autointent_shards(rows):
    names, items = numbered(rows, "utterance")
    return {
        "data/train-00000-of-00001.parquet": as_parquet(pa.Table.from_pylist(items)),
        "intents/intents-00000-of-00001.parquet": as_parquet(pa.table({"id": range(len(names)), "name": names})),
    }


def merged_labels(rows):
    lines, spans = [(None, "label", "text")], []
    for label, texts in by_label(rows).items():
        spans.append(f"B{len(lines) + 2}:B{len(lines) + len(texts) + 1}")
        lines += [(None, None if place else label, text) for place, text in enumerate(texts)]
    return as_xlsx([(), *lines], spans)


def columns_of_intents(rows):
    return as_csv([by_label(rows), *zip_longest(*by_label(rows).values(), fillvalue="")])


def rasa(rows, listed=False):
    def examples(texts):
        return [{"text": f"{text}\n"} for text in texts] if listed else "".join(f"- {text}\n" for text in texts)

    entries = [{"intent": name or "out_of_scope", "examples": examples(t)} for name, t in by_label(rows).items()]
    others = [{kind: "x", "examples": "- never read\n"} for kind in ("synonym", "regex", "lookup")]
    return yaml.safe_dump({"version": "3.1", "nlu": entries + others}, allow_unicode=True).encode()


def outline(rows, heading):
    sections = (f"{heading}{label}\n" + "".join(f"- {t}\n" for t in texts) for label, texts in by_label(rows).items())
    return "\n".join(sections).encode()


def rasa_markdown(rows):
    others = b"## synonym:x\n- never read\n## regex:x\n- [0-9]+\n## lookup:x\n  data/x.txt\n"
    return b"<!-- a comment\n- never read -->\n" + others + outline(marked(rows, "out_of_scope"), "## intent:")


def lu(rows):
    others = b"> a comment\n@ list x =\n  - never:\n    - never read\n@ phraselist y\n  - never, read\n"
    return others + outline(marked(rows, "None"), "# ")


def wit_utterances(rows):
    items = [
        {"text": text, "entities": [], "traits": []} | ({"intent": label} if label else {}) for text, label in rows
    ]
    return as_json({"utterances": items})


def wit(rows):
    files = {"app.json": b'{"lang": "en"}', "intents/x.json": b'{"name": "x"}', "traits/y.json": b"{}"}
    halves = enumerate((rows[:2], rows[2:]), 1)
    return files | {f"utterances/utterances-{n}.json": wit_utterances(half) for n, half in halves}


def older_wit(rows):
    items = [
        {"text": text, "entities": [{"entity": "intent", "value": f'"{label}"'}] if label else []}
        for text, label in rows
    ]
    return {"app.json": b"{}", "entities/intent.json": b"{}", "expressions.json": as_json({"data": items})}


def botpress(rows, version=12):
    files = {"bot.config.json": as_json({"defaultLanguage": "en"}), "flows/main.flow.json": b"{}"}
    for place, (label, texts) in enumerate(by_label(marked(rows, "none")).items()):
        utterances = {"en": texts} if version == 12 else texts
        files[f"intents/{place}.json"] = as_json({"name": label, "contexts": ["global"], "utterances": utterances})
    return files


def dialogflow(rows):
    files = {"agent.json": as_json({"language": "en"}), "intents/._0.json": b"\0\5"}
    for place, (label, texts) in enumerate(by_label(rows).items()):
        files[f"intents/{place}.json"] = as_json({"name": label or "Default Fallback", "fallbackIntent": not label})
        phrases = [{"data": [{"text": text[:3]}, {"text": text[3:], "meta": "@sys.any"}]} for text in texts]
        files[f"intents/{place}_usersays_en.json"] = as_json(phrases)
    return files


def dialogflow_cx(rows):
    files = {"agent.json": as_json({"defaultLanguageCode": "en"}), "flows/Start/Start.json": b"{}"}
    for place, (label, texts) in enumerate(by_label(rows).items()):
        files[f"intents/{place}/{place}.json"] = as_json({"displayName": label or "Negative", "isFallback": not label})
        phrases = [{"parts": [{"text": text[:3]}, {"text": text[3:], "parameterId": "any"}]} for text in texts]
        files[f"intents/{place}/trainingPhrases/en.json"] = as_json({"trainingPhrases": phrases})
    return files


def lex(rows):
    files = {"Manifest.json": b"{}", "Bot/Bot.json": b"{}"}
    for place, (label, texts) in enumerate(by_label(rows).items()):
        intent = {"name": label or "Other", "parentIntentSignature": None if label else "AMAZON.FallbackIntent"}
        samples = {"sampleUtterances": [{"utterance": text} for text in texts]}
        files[f"Bot/BotLocales/en_US/Intents/{place}/Intent.json"] = as_json(intent | samples)
    return files


def alexa(rows, slots=(), types=()):
    named = by_label(marked(rows, "AMAZON.FallbackIntent"))
    intents = [{"name": label, "samples": texts, "slots": slots} for label, texts in named.items()]
    return as_json(
        {"interactionModel": {"languageModel": {"invocationName": "my bot", "intents": intents, "types": types}}}
    )


def nlpjs(rows, **more):
    intents = by_label(marked(rows, "None")).items()
    return as_json({"data": [{"intent": k, "utterances": v, "answers": ["Here you are"]} for k, v in intents], **more})


def nlpjs_domains(rows):
    halves = (json.loads(nlpjs(half, name="shop", locale="en-US")) for half in (rows[:2], rows[2:]))
    return as_json({"domains": list(halves)})


def watson(rows, actions=False):
    texts = {label: [{"text": text} for text in own] for label, own in by_label(rows).items()}
    skill = {"counterexamples": texts.pop(None, [])}
    ids = {label: f"action_{place}_intent_9" if actions else label for place, label in enumerate(texts)}
    skill["intents"] = [{"intent": ids[label], "examples": own} for label, own in texts.items()]
    if not actions:
        return as_json(skill)
    skill["actions"] = [{"action": "x", "title": label, "condition": {"intent": name}} for label, name in ids.items()]
    return as_json({"type": "action", "workspace": skill})


def marked(rows, mark):
    return [(text, label or mark) for text, label in rows]


def lines(rows):
    texts, labels = zip(*marked(rows, "oos"), strict=True)
    return {"train/seq.in": "\n".join(texts).encode(), "train/label": "\r\n".join([*labels, ""]).encode()}


PLAIN = {
    "plain.csv": lambda rows: as_csv(headed(rows)),
    "plain.tsv": lambda rows: as_csv(headed(rows), "\t"),
    "plain.csv.gz": lambda rows: gzip.compress(as_csv(headed(rows)), mtime=0),
    "plain.zip": lambda rows: as_zip({"bot/plain.csv": as_csv(headed(rows)), "__MACOSX/._plain.csv": b"\0"}),
    "plain.json": lambda rows: as_json(objects(rows)),
    "plain.jsonl": lambda rows: b"\n".join(map(as_json, objects(rows))),
    "plain.xlsx": lambda rows: as_xlsx(headed(rows)),
    "row-groups.parquet": row_groups,
    "class-labels.parquet": class_labels,
    "merged-labels.xlsx": merged_labels,
    "no-header.csv": as_csv,
    "label-first.csv": lambda rows: as_csv([row[::-1] for row in rows], ";"),
    "for-excel.csv": lambda rows: b"sep=;\r\n" + as_csv(rows, ";"),
    "no-header.xlsx": as_xlsx,
    "pairs.json": as_json,
    "by-intent.csv": columns_of_intents,
    "by-intent.json": lambda rows: as_json(by_label(rows)),
    "patterns.json": lambda rows: as_json({"intents": [{"tag": k, "patterns": v} for k, v in by_label(rows).items()]}),
}
# These have a mark for out of scope.
EXPORTS = {
    "nlu.yml": rasa,
    "mac.yml": lambda rows: rasa(rows).replace(b"nlu:", b"a: b\nnlu:").replace(b"\n", b"\r"),
    "listed.yaml": lambda rows: rasa(rows, listed=True),
    "rasa-project": lambda rows: {
        "data/a.yml": rasa(rows[:5]),
        "data/nlu/b.yml": rasa(rows[5:]),
        "config.yml": b"a: [",
    },
    "agent": dialogflow,
    "agent.zip": lambda rows: as_zip({f"My Agent/{name}": content for name, content in dialogflow(rows).items()}),
    "cx.zip": lambda rows: as_zip(dialogflow_cx(rows)),
    "cx": dialogflow_cx,
    "lex.zip": lambda rows: as_zip(lex(rows)),
    "lex": lex,
    "alexa.json": alexa,
    "skill": lambda rows: {"skill-package/interactionModels/custom/en-GB.json": alexa(rows)},
    "corpus.json": nlpjs,
    "clu.json": lambda rows: as_json({"assets": {"utterances": objects(marked(rows, "None"), "intent")}}),
    "luis.json": lambda rows: as_json({"culture": "en-us", "utterances": objects(marked(rows, "None"), "intent")}),
    "dialog.json": watson,
    "actions.json": lambda rows: watson(rows, actions=True),
    "clinc.json": lambda rows: as_json(
        {"train": [row for row in rows if row[1]], "oos_val": [(text, "oos") for text, label in rows if not label]}
    ),
    "lines": lines,
    "label-text.jsonl": lambda rows: as_jsonl(label_text(rows)),
    "label-text.parquet": lambda rows: as_parquet(pa.Table.from_pylist(label_text(rows))),
    "shards": shards,
    "with-a-card": with_a_card,
    "autointent.json": autointent,
    "autointent": autointent_shards,
    "nlu.md": rasa_markdown,
    "rasa-markdown": lambda rows: {"data/nlu.md": rasa_markdown(rows), "data/stories.md": b"## a\n* hi\n - utter_hi"},
    "bot.lu": lu,
    "lu": lambda rows: {"a.lu": b"[more](more/b.lu)\n", "more/b.lu": lu(rows)},
    "wit": wit,
    "utterances-1.json": wit_utterances,
    "older-wit": older_wit,
    "botpress": botpress,
    "botpress-11.tgz": lambda rows: as_tgz({f"./{name}": file for name, file in botpress(rows, 11).items()}),
    "domains.json": nlpjs_domains,
}


def saved(path, content):
    """A dictionary is a folder."""
    for file, part in (
        ((path / name, part) for name, part in content.items()) if isinstance(content, dict) else [(path, content)]
    ):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(part)
    return path
