"""Rasa's training data: a YAML file, a project's folder, or the older JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from study.data.dataset import SPLIT_OF_NAME, Row, Splits
from study.data.readers.archives import is_clutter
from study.data.readers.layouts.shapes import shaped
from study.data.readers.source import Source
from study.text import quoted
from trainers.common.yaml_limits import refuse_endless_yaml
from trainers.errors import BadInput

SUFFIXES = (".yml", ".yaml")
_OUT_OF_SCOPE = ("out_of_scope", "nlu_fallback")
_HAS_NLU = re.compile(r"""(^ *|[\r{,] *)["']?nlu["']? *:""", re.MULTILINE)
# [text](entity), [text]{"entity": …} and [text][{…}, {…}].
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\}\s*\])")


class _Example(BaseModel):
    text: str
    intent: str = ""


class _Entry(BaseModel):
    """Synonyms, regexes and lookups have no intent."""

    intent: str | None = None
    examples: str | list[_Example | str] = ""


def read(source: Source) -> Splits | None:
    if isinstance(older := source.json_object.get("rasa_nlu_data"), dict):
        examples = shaped(list[_Example], older.get("common_examples"), "common_examples")
        return {"train": [Row(example.text, _label(example.intent)) for example in examples if example.intent]}
    if source.suffix in SUFFIXES:
        if not (rows := list(_rows(source))):
            raise BadInput("It has no `nlu:` with intents and examples, as Rasa's data has. Name the file that does.")
        return {"train": rows}
    if not source.path.is_dir():
        return None
    splits: dict[str, list[Row]] = defaultdict(list)
    data = source.path / "data"
    for path in sorted((data if data.is_dir() else source.path).rglob("*.y*ml")):
        if path.suffix in SUFFIXES and not is_clutter(name := path.relative_to(source.path)):
            with source.inside(path) as file:
                splits[_split_of(name)] += _rows(file)
    return splits if splits["train"] else None


def _split_of(name: Path) -> str:
    """`rasa data split nlu` writes test_data.yml. But covid_test.yml may be an intent's."""
    if {*name.parts[:-1], name.stem} & {"test", "tests", "test_data", "nlu_test", "test_nlu"}:
        return "test"
    return SPLIT_OF_NAME.get(name.stem, "train")


def _rows(source: Source) -> Iterator[Row]:
    if not _HAS_NLU.search(source.text):
        return
    try:
        refuse_endless_yaml(source.text)
        # This loader leaves all values text, so that the intent `no` is not False.
        content: Any = yaml.load(source.text, yaml.CBaseLoader)
    except yaml.YAMLError as error:
        raise BadInput(f"It is not valid YAML: {' '.join(str(error).split())}. Correct it.") from None
    for entry in shaped(list[_Entry], (isinstance(content, dict) and content.get("nlu")) or [], "nlu"):
        for text in _texts(entry, source) if entry.intent is not None else ():
            yield Row(_ENTITY.sub(r"\1", text), _label(entry.intent or ""))


def _texts(entry: _Entry, source: Source) -> list[str]:
    if not isinstance(entry.examples, str):
        return [example if isinstance(example, str) else example.text for example in entry.examples]
    lines = [line.strip() for line in entry.examples.split("\n") if line.strip()]
    if strays := [line for line in lines if not line.startswith(("-", "#"))]:
        source.warnings.append(f"{quoted(strays[0])} under {entry.intent} does not start with '- ', so it is skipped.")
    return [line[1:] for line in lines if line.startswith("-")]


def _label(intent: str) -> str | None:
    """A retrieval intent, such as faq/prices, keeps its whole name."""
    return None if intent.strip().split("/")[0] in _OUT_OF_SCOPE else intent
