"""Writing rows of text and label in each format and layout that is read. A label of None is out of scope."""

import csv
import gzip
import io
import json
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
}


def saved(path, content):
    """A dictionary is a folder."""
    for file, part in (
        ((path / name, part) for name, part in content.items()) if isinstance(content, dict) else [(path, content)]
    ):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(part)
    return path
