"""Rasa's training data: a YAML file, a project's folder, or the older JSON."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from study.data.dataset import SPLIT_OF_NAME, Row, Splits
from study.data.readers.documents import parse_yaml
from study.data.readers.layouts.shapes import shaped
from study.data.readers.ledger import data_files
from study.data.readers.source import Source
from study.text import quoted
from trainers.errors import BadInput

SUFFIXES = (".yml", ".yaml")
_NO_INTENTS = {"synonym", "regex", "lookup"}
_HAS_SENTENCES = re.compile(r"""(^[ -]*|[{,] *)["']?(nlu|examples|user)["']? *:""", re.MULTILINE)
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
    if not source.path.is_dir():
        rows = _rows(source)
        if not rows and source.suffix in SUFFIXES:
            raise BadInput("It has no `nlu:` with intents and examples, as Rasa's data has. Name the file that does.")
        return None if rows is None else {"train": rows}
    splits: dict[str, list[Row]] = defaultdict(list)
    has_data = (source.path / "data").is_dir()
    for path in data_files(source.path):
        name = path.relative_to(source.path)
        if path.suffix.lower() in (*SUFFIXES, ".json") and (not has_data or name.parts[0] in ("data", "test", "tests")):
            with source.inside(path) as file:
                is_ours = file.suffix in SUFFIXES or "rasa_nlu_data" in file.text
                if is_ours and (rows := _rows(file)) is not None:
                    splits[_split_of(name)] += rows
                    source.ledger.settle_files([path])
    return splits if splits["train"] else None


def _split_of(name: Path) -> str:
    """`rasa data split nlu` writes test_data.yml. But covid_test.yml may be an intent's."""
    if {part.lower() for part in (*name.parts[:-1], name.stem)} & {
        "test",
        "tests",
        "test_data",
        "nlu_test",
        "test_nlu",
    }:
        return "test"
    return SPLIT_OF_NAME.get(name.stem, "train")


def _rows(source: Source) -> list[Row] | None:
    if isinstance(older := source.json_object.get("rasa_nlu_data"), dict):
        examples = shaped(list[_Example], older.get("common_examples"), "common_examples")
        source.notice(entities=any(example.entities for example in examples))
        return [Row(example.text, _label(example.intent)) for example in examples if example.intent]
    if source.suffix not in SUFFIXES:
        return None
    if not _HAS_SENTENCES.search(text := re.sub("\r\n?", "\n", source.text)):
        return []
    source.ledger.enter_document(source.path, content := parse_yaml(_FOLDED.sub(r"\1|", text)))
    rows = []
    for entry in shaped(list[_Entry], content.get("nlu") or [], "nlu"):
        if entry.intent is None and not _NO_INTENTS & (entry.model_extra or {}).keys():
            keys = ", ".join(entry.model_extra or ["examples"])
            raise BadInput(f"An entry under `nlu:` has {quoted(keys)}, but no `intent:`. Give it one.")
        source.ledger.settle_texts(texts := _texts(entry, source))
        if entry.intent is not None:
            source.notice(entities=any(map(_ENTITY.search, texts)))
            rows += [Row(_ENTITY.sub(r"\1", text), _label(entry.intent)) for text in texts]
    return rows


def _texts(entry: _Entry, source: Source) -> list[str]:
    if entry.intent is not None and not entry.examples:
        _refuse_examples_under_another_key(entry.intent, entry.model_extra or {})
    if not isinstance(entry.examples, str):
        return [example if isinstance(example, str) else example.text for example in entry.examples]
    lines = [line.strip() for line in entry.examples.split("\n") if line.strip()]
    source.ledger.settle_texts(line for line in lines if line.startswith("#") or entry.intent is None)
    strays = [line for line in lines if not line.startswith(("-", "#"))]
    # In quotes, lines are folded too.
    strays += [entry.examples] * ("\n" not in entry.examples and entry.examples.count(" - ") > 0)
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
    """A retrieval intent, such as faq/prices, keeps its whole name."""
    return "out_of_scope" if intent.strip().startswith("out_of_scope/") else intent
