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
        """Return this utterance as a row, which is out of scope if it has no intent."""
        source.notice(entities=any(entity.entity != "intent" for entity in self.entities or ()))
        if self.intent:
            return Row(self.text, self.intent if isinstance(self.intent, str) else self.intent.name)
        # Until 2020 the intent was an entity, whose value had a second pair of quotes.
        for entity in self.entities or ():
            if entity.entity == "intent":
                return Row(self.text, shaped(str, entity.value, "an intent's value").strip('"'))
        refuse_stray_label(self.text, self.model_extra, "intent")
        return Row(self.text, None)


def read(source: Source) -> Splits | None:
    """Return the rows of a Wit app's folder or of one file of its utterances, or None if the source is neither."""
    if source.suffix == ".json" and not source.is_asked_as_a_table and any(map(_is_wits, _listed(source) or ())):
        return {"train": _rows(source)}
    files = _files(source.path) if source.path.is_dir() else []
    if not files:
        return None
    settings = (path for path in data_files(source.path) if path.relative_to(source.path).parts[0] in _SETTINGS)
    source.ledger.settle_files([*files, *settings])
    rows = []
    for path in files:
        with source.inside(path) as file:
            rows += _rows(file)
    return {"train": rows}


def _files(folder: Path) -> list[Path]:
    """Return an exported app's files of utterances, in the order of their numbers."""
    numbered = []
    for path in data_files(folder):
        match = _FILE.fullmatch(path.relative_to(folder).as_posix())
        if match and (match["number"] or (folder / "app.json").is_file()):
            numbered.append((int(match["number"] or 0), path))
    return [path for _, path in sorted(numbered)]


def _listed(source: Source) -> list[Any] | None:
    """Return the list of utterances in a JSON file, or None if it has no such list."""
    match source.json:
        case list(items) | {"utterances": list(items)} | {"data": list(items)}:
            return items
    return None


def _is_wits(item: Any) -> bool:
    """Tell whether an item has the shape of one of Wit's utterances."""
    match item:
        case {"text": _, "entities": list(), "traits": list()}:
            return "label" not in item
        case {"text": _, "entities": list(entities)}:
            return any(isinstance(entity, dict) and entity.get("entity") == "intent" for entity in entities)
    return False


def _rows(source: Source) -> list[Row]:
    """Return a row for each utterance in one file."""
    items = _listed(source)
    if items is None:
        raise BadInput("It has no list of utterances. Export the app again.")
    return [utterance.row(source) for utterance in shaped(list[_Utterance], items, "utterances")]
