"""A Wit.ai app: its exported folder, or one file of its utterances. One without an intent is out of scope."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from study.data.dataset import Row, Splits
from study.data.readers.layouts.shapes import refuse_stray_label, shaped
from study.data.readers.ledger import data_files
from study.data.readers.source import Source
from trainers.errors import BadInput

_FILE = re.compile(r"(?P<folder>(utterances|expressions)/)?(utterances|expressions)(-(?P<number>\d+))?\.json")
_SETTINGS = {"app.json", "actions.json", "stories.json", "intents", "entities", "traits"}


class _Named(BaseModel):
    name: str


class _Entity(BaseModel):
    entity: str = ""
    value: Any = None


class _Utterance(BaseModel, extra="allow"):
    text: str
    intent: str | _Named | None = None
    entities: list[_Entity] | None = None

    def row(self, source: Source) -> Row:
        source.notice(entities=any(each.entity != "intent" for each in self.entities or ()))
        if self.intent:
            return Row(self.text, self.intent if isinstance(self.intent, str) else self.intent.name)
        # Until 2020 the intent was an entity, whose value had a second pair of quotes.
        for each in self.entities or ():
            if each.entity == "intent":
                return Row(self.text, shaped(str, each.value, "an intent's value").strip('"'))
        refuse_stray_label(self.text, self.model_extra, "intent")
        return Row(self.text, None)


def read(source: Source) -> Splits | None:
    if source.suffix == ".json" and not source.is_asked_as_a_table and any(map(_is_wits, _listed(source) or ())):
        return {"train": _rows(source)}
    if not source.path.is_dir() or not (files := _files(source.path)):
        return None
    settings = (path for path in data_files(source.path) if path.relative_to(source.path).parts[0] in _SETTINGS)
    source.ledger.settle_files([*files, *settings])
    rows = []
    for path in files:
        with source.inside(path) as file:
            rows += _rows(file)
    return {"train": rows}


def _files(folder: Path) -> list[Path]:
    numbered = []
    for path in data_files(folder):
        found = _FILE.fullmatch(path.relative_to(folder).as_posix())
        if found and (found["number"] or (folder / "app.json").is_file()):
            numbered.append((int(found["number"] or 0), path))
    return [path for _, path in sorted(numbered)]


def _listed(source: Source) -> list[Any] | None:
    match source.json:
        case list(items) | {"utterances": list(items)} | {"data": list(items)}:
            return items
    return None


def _is_wits(item: Any) -> bool:
    match item:
        case {"text": _, "entities": list(), "traits": list()}:
            return "label" not in item
        case {"text": _, "entities": list(entities)}:
            return any(isinstance(each, dict) and each.get("entity") == "intent" for each in entities)
    return False


def _rows(source: Source) -> list[Row]:
    if (items := _listed(source)) is None:
        raise BadInput("It has no list of utterances. Export the app again.")
    return [utterance.row(source) for utterance in shaped(list[_Utterance], items, "utterances")]
