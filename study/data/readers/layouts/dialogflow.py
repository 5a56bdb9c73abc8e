"""A Dialogflow ES agent: a file for each intent, and one for its phrases in each language."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from study.data.dataset import Row, Splits
from study.data.readers.documents import parse_json
from study.data.readers.layouts.languages import chosen_language
from study.data.readers.layouts.shapes import shaped
from study.data.readers.source import Source
from study.text import count, first_few, quoted
from trainers.errors import BadInput

_SETTINGS = ("agent.json", "entities/*.json", "customSmalltalkResponses*.json")
_PHRASES_FILE = re.compile(r"(?P<intent>.*)_usersays_(?P<language>[\w-]+)\.json")


class _Part(BaseModel):
    text: str = ""
    alias: Any = None
    """This names the entity that the part is."""


class _Phrase(BaseModel):
    data: list[_Part]
    is_template: bool = Field(False, alias="isTemplate")

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.data)


class _Intent(BaseModel):
    name: str
    is_fallback: bool = Field(False, alias="fallbackIntent")
    priority: str | None = None
    """Dialogflow ignores an intent whose priority is below 0."""
    contexts: Any = None
    phrases: list[_Phrase] = Field([], alias="userSays")
    """Early exports have them here."""


class _Agent(BaseModel):
    language: str = "en"


def read(source: Source) -> Splits | None:
    """Return the rows of a Dialogflow ES agent in one language, or None if the source is not one."""
    if not (source.path / "intents").is_dir() or not (source.path / "agent.json").is_file():
        return None
    files = sorted(source.path.glob("intents/[!.]*.json"))
    by_language: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in files:
        if match := _PHRASES_FILE.fullmatch(path.name):
            by_language[match["language"].lower()][match["intent"]] = path
    source.ledger.settle_files([*files, *(path for name in _SETTINGS for path in source.path.glob(name))])
    language = chosen_language(source, sorted(by_language), lambda: _default_language(source))
    phrase_files = by_language[language]
    rows = []
    templates = []
    ignored = []
    intent_files = [path for path in files if not _PHRASES_FILE.fullmatch(path.name)]
    for path in intent_files:
        with source.inside(path) as file:
            intent = shaped(_Intent, parse_json(file.text))
        if path.stem in phrase_files:
            with source.inside(phrase_files.pop(path.stem)) as file:
                intent.phrases += shaped(list[_Phrase], parse_json(file.text))
        if (intent.priority or "").startswith("-"):
            if intent.phrases:
                ignored.append(f"{intent.name} ({count(len(intent.phrases), 'phrase')})")
            continue
        label = None if intent.is_fallback else intent.name
        rows += [Row(phrase.text, label) for phrase in intent.phrases if not phrase.is_template]
        has_entities = any(part.alias for phrase in intent.phrases for part in phrase.data)
        source.notice(entities=has_entities, contexts=intent.contexts)
        templates += [quoted(phrase.text, 30) for phrase in intent.phrases if phrase.is_template]
    if phrase_files:
        raise BadInput(f"It has phrases, but no intents/{next(iter(phrase_files))}.json. Export the agent again.")
    if templates:
        source.warnings.append(f"Not read, as templates have @entities in place of words: {first_few(templates, 3)}.")
    if ignored:
        source.warnings.append(f"Not read, as the agent has switched them off: {first_few(ignored)}.")
    return {"train": rows}


def _default_language(source: Source) -> str:
    """Read the agent's default language from `agent.json`."""
    with source.inside(source.path / "agent.json") as file:
        return shaped(_Agent, parse_json(file.text)).language.lower()
