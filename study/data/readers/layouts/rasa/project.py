"""Rasa's training data: a file of YAML or Markdown, a project's folder, or the older JSON."""

import re
from collections import defaultdict
from typing import Any

from pydantic import BaseModel

from study.data.dataset import Row, Splits
from study.data.readers.documents import parse_yaml
from study.data.readers.layouts.rasa import markdown as rasa_markdown
from study.data.readers.layouts.rasa.splits import split_of_each
from study.data.readers.layouts.shapes import shaped
from study.data.readers.ledger import data_files, is_about_the_project
from study.data.readers.source import Source
from study.text import quoted
from trainers.errors import BadInput

SUFFIXES = (".yml", ".yaml")
_NO_INTENTS = {"synonym", "regex", "lookup"}
_HAS_SENTENCES = re.compile(r"""(^[ -]*|[{,] *)["']?(nlu|examples|user)["']? *:""", re.MULTILINE)
_MARKDOWN = re.compile(rb"(intent|synonym|regex|lookup)\s*:|(utter|action)_", re.IGNORECASE)
# YAML would fold such a block's sentences into one line.
_FOLDED = re.compile(r"""^([ -]*["']?examples["']? *: +)>(?=[\d+-]* *(#.*)?$)""", re.MULTILINE)
# [text](entity), [text]{"entity": …} and [text][{…}, {…}].
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\}\s*\])")


class _Example(BaseModel):
    text: str
    intent: str = ""
    entities: Any = None


class _Entry(BaseModel, extra="allow"):
    intent: str | None = None
    examples: str | list[_Example | str] = ""


def read(source: Source) -> Splits | None:
    """Return the rows by split of a Rasa file or project, or None if the source is not Rasa's."""
    if source.path.is_dir():
        return _of_project(source)
    rows = _rows(source)
    if not rows and source.suffix in SUFFIXES:
        raise BadInput("It has no `nlu:` with intents and examples, as Rasa's data has. Name the file that does.")
    if not rows and source.suffix == ".md":
        raise BadInput("It has no `## intent:NAME` with bullets, as Rasa's Markdown has. Name the file that does.")
    return None if rows is None else {"train": rows}


def _of_project(source: Source) -> Splits | None:
    """Return the rows of a Rasa project's files by split, or None if it has no training rows."""
    rows_by_file = {}
    has_data = (source.path / "data").is_dir()
    for path in data_files(source.path):
        name = path.relative_to(source.path)
        if not has_data or name.parts[0] in ("data", "test", "tests"):
            with source.inside(path) as file:
                rows = _rows(file) if _may_be_rasas(file) else None
            if rows is not None:
                rows_by_file[name] = rows
    # `rasa data convert` leaves the Markdown beside its YAML.
    converted = set()
    for name, file_rows in rows_by_file.items():
        if name.suffix != ".md":
            converted |= {(row.text.strip(), row.label) for row in file_rows}
    splits: dict[str, list[Row]] = defaultdict(list)
    for name, split in split_of_each(source, rows_by_file).items():
        splits[split] += [
            row for row in rows_by_file[name] if name.suffix != ".md" or (row.text, row.label) not in converted
        ]
    if not splits["train"]:
        return None
    source.ledger.settle_files(source.path / name for name in rows_by_file)
    return splits


def _may_be_rasas(file: Source) -> bool:
    """Tell, without parsing it, whether a file may hold Rasa's training data."""
    if file.suffix == ".json":
        return "rasa_nlu_data" in file.text
    # A page of notes is not decoded, so that its encoding gives no warning.
    if file.suffix == ".md":
        return not is_about_the_project(file.path) and bool(_MARKDOWN.search(file.bytes().replace(b"\0", b"")))
    return file.suffix in SUFFIXES


def _rows(source: Source) -> list[Row] | None:
    """Return the rows of one file of Markdown, JSON or YAML, or None if it is not Rasa's."""
    if source.suffix == ".md":
        pairs = rasa_markdown.examples(source)
        return None if pairs is None else [_row(source, text, intent) for text, intent in pairs]
    older = source.json_object.get("rasa_nlu_data")
    if isinstance(older, dict):
        examples = shaped(list[_Example], older.get("common_examples"), "common_examples")
        source.notice(entities=any(example.entities for example in examples))
        return [Row(example.text, _label(example.intent)) for example in examples if example.intent]
    if source.suffix not in SUFFIXES:
        return None
    text = re.sub("\r\n?", "\n", source.text)
    if not _HAS_SENTENCES.search(text):
        return []
    content = parse_yaml(_FOLDED.sub(r"\1|", text))
    source.ledger.enter_document(source.path, content)
    rows = []
    for entry in shaped(list[_Entry], content.get("nlu") or [], "nlu"):
        if entry.intent is None and not _NO_INTENTS & (entry.model_extra or {}).keys():
            keys = ", ".join(entry.model_extra or ["examples"])
            raise BadInput(f"An entry under `nlu:` has {quoted(keys)}, but no `intent:`. Give it one.")
        texts = _texts(entry, source)
        source.ledger.settle_texts(texts)
        if entry.intent is not None:
            rows += [_row(source, text, entry.intent) for text in texts]
    return rows


def _row(source: Source, text: str, intent: str) -> Row:
    """Make a row of a sentence, without the markup of its entities."""
    plain, entities = _ENTITY.subn(r"\1", text)
    source.notice(entities=entities)
    return Row(plain, _label(intent))


def _texts(entry: _Entry, source: Source) -> list[str]:
    """Return the sentences of an entry under `nlu:`. Refuse an intent's block whose sentences are unclear."""
    if entry.intent is not None and not entry.examples:
        _refuse_examples_under_another_key(entry.intent, entry.model_extra or {})
    if not isinstance(entry.examples, str):
        return [example if isinstance(example, str) else example.text for example in entry.examples]
    lines = [line.strip() for line in entry.examples.split("\n") if line.strip()]
    source.ledger.settle_texts(line for line in lines if line.startswith("#") or entry.intent is None)
    strays = [line for line in lines if not line.startswith(("-", "#"))]
    # In quotes, lines are folded too.
    if "\n" not in entry.examples and " - " in entry.examples:
        strays.append(entry.examples)
    if strays and entry.intent is not None:
        raise BadInput(
            f"Cannot tell which sentences {quoted(strays[0])} holds, under {entry.intent}. "
            "Below `examples: |`, give each one a line that starts with '- '."
        )
    return [line[1:] for line in lines if line.startswith("-")]


def _refuse_examples_under_another_key(intent: str, others: dict[str, Any]) -> None:
    if keys := [key for key, value in others.items() if value and key != "metadata"]:
        raise BadInput(f"The intent {intent} has {quoted(keys[0])}, but no `examples`. Rename that key.")


def _label(intent: str) -> str:
    """Return an intent's label. A retrieval intent such as faq/prices keeps its name, unless it is out of scope."""
    return "out_of_scope" if intent.strip().startswith("out_of_scope/") else intent
