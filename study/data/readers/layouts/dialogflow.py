"""A Dialogflow ES agent: a file for each intent, and one for its phrases in each language."""

import re
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, Field

from study.data.dataset import Row, Splits
from study.data.readers.layouts.shapes import shaped
from study.data.readers.source import Source
from study.text import count, first_few
from trainers.errors import BadInput, unknown_name

_PHRASES_FILE = re.compile(r"(?P<intent>.*)_usersays_(?P<language>[\w-]+)\.json")


class _Part(BaseModel):
    text: str = ""


class _Phrase(BaseModel):
    data: list[_Part]
    is_template: bool = Field(False, alias="isTemplate")


class _Intent(BaseModel):
    name: str
    is_fallback: bool = Field(False, alias="fallbackIntent")
    phrases: list[_Phrase] = Field([], alias="userSays")
    """Early exports have them here."""


class _Agent(BaseModel):
    language: str = "en"


def read(source: Source) -> Splits | None:
    if not (source.path / "intents").is_dir() or not (source.path / "agent.json").is_file():
        return None
    files = sorted(source.path.glob("intents/[!.]*.json"))
    by_language: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in files:
        if found := _PHRASES_FILE.fullmatch(path.name):
            by_language[found["language"].lower()][found["intent"]] = path
    phrase_files, rows, templates = by_language[_language(source, sorted(by_language))], [], 0
    for path in (path for path in files if not _PHRASES_FILE.fullmatch(path.name)):
        with source.inside(path) as file:
            intent = shaped(_Intent, file.json)
        if path.stem in phrase_files:
            with source.inside(phrase_files.pop(path.stem)) as file:
                intent.phrases = shaped(list[_Phrase], file.json)
        texts = ["".join(part.text for part in phrase.data) for phrase in intent.phrases if not phrase.is_template]
        rows += [Row(text, None if intent.is_fallback else intent.name) for text in texts]
        templates += len(intent.phrases) - len(texts)
    if phrase_files:
        raise BadInput(f"It has phrases, but no intents/{next(iter(phrase_files))}.json. Export the agent again.")
    if templates:
        source.warnings.append(f"{count(templates, 'template')} with @entities in place of words: skipped.")
    return {"train": rows}


def _language(source: Source, offered: list[str]) -> str:
    if wanted := source.columns.language:
        if not (matching := [tag for tag in offered if source.columns.wants_language(tag)]):
            raise unknown_name("--language", wanted, offered)
        return matching[0]
    with source.inside(source.path / "agent.json") as file:
        own = shaped(_Agent, file.json).language.lower()
    chosen = own if own in offered or not offered else offered[0]
    if others := [tag for tag in offered if tag != chosen]:
        source.warnings.append(f"Only its phrases in '{chosen}' are read. --language chooses {first_few(others)}.")
    return chosen
