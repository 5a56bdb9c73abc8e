"""A bot of Botpress 10 to 12: a file for each intent, and one for each entry of its Q&A."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from study.data.dataset import Row, Splits
from study.data.readers.documents import parse_json
from study.data.readers.layouts.languages import chosen_language
from study.data.readers.layouts.shapes import shaped
from study.data.readers.ledger import data_files
from study.data.readers.source import Source
from study.text import first_few
from trainers.errors import BadInput

_CONFIG = "bot.config.json"
_PLAIN_LIST = ".utterances.txt"
_SETTINGS = {
    *(_CONFIG, "revisions.json", "flows", "entities", "content-elements", "content", "config", "models"),
    *("actions", "hooks", "media", "libraries"),
}
_SLOT = re.compile(r"\[([^\[\]]+)\]\([\w.:-]+\)")

Sentences = dict[str, list[str]] | list[str]
"""Version 12 has them by language."""


class _Intent(BaseModel):
    name: str | None = None
    utterances: Sentences = []
    contexts: list[str] | None = None


class _Answer(BaseModel):
    questions: Sentences
    enabled: bool = True
    contexts: list[str] | None = None


class _Question(BaseModel):
    id: str
    data: _Answer


class _Config(BaseModel):
    language: str = Field("en", alias="defaultLanguage")


class _Topic(NamedTuple):
    """A topic is an intent, or an entry of the Q&A."""

    name: str
    sentences: dict[str, list[str]]
    """These are by language, which is empty if the bot names none."""
    is_enabled: bool = True


def read(source: Source) -> Splits | None:
    """Return the rows of a Botpress bot or of its exported Q&A, in one language. Return None if it is neither."""
    exported = source.json_object.get("qnas")
    if isinstance(exported, list):
        source.ledger.settle_document(source.path)
        topics = [_of_question(source, item) for item in exported]
        config = None
    elif source.path.is_dir() and (bot := _bot_folder(source)):
        topics = _topics(source, bot)
        config = bot / _CONFIG
    else:
        return None
    offered = sorted({tag for topic in topics for tag, texts in topic.sentences.items() if tag and texts})
    language = chosen_language(source, offered, lambda: _default_language(source, config)) if offered else ""
    rows = []
    untranslated = []
    for topic in topics:
        if not topic.is_enabled:
            continue
        texts = topic.sentences.get(language) or topic.sentences.get("", [])
        if not texts:
            untranslated += [text for in_language in topic.sentences.values() for text in in_language]
        source.notice(entities=any(map(_SLOT.search, texts)))
        rows += [Row(_SLOT.sub(r"\1", text), topic.name) for text in texts if text.strip()]
    source.name_unread(f"their intents have no sentences in '{language}'", untranslated)
    source.name_unread("the bot has switched them off", [topic.name for topic in topics if not topic.is_enabled])
    return {"train": rows}


def _bot_folder(source: Source) -> Path | None:
    """Find the folder that has `intents` or `qna`. A server keeps its bots further down, in data/bots."""
    files = [path for path in data_files(source.path) if path.parent.name in ("intents", "qna")]
    bots = sorted({path.parent.parent for path in files if _shows_a_bot(source, path)})
    if len(bots) > 1:
        names = first_few([bot.name for bot in bots])
        raise BadInput(f"It has several Botpress bots: {names}. Name the folder of one.")
    return bots[0] if bots else None


def _shows_a_bot(source: Source, path: Path) -> bool:
    """Tell whether a file in a folder `intents` or `qna` is Botpress's."""
    if path.name.endswith(_PLAIN_LIST) or (path.parent.parent / _CONFIG).is_file():
        return True
    with source.inside(path) as file:
        return file.suffix == ".json" and bool(re.search(rb'"(utterances|questions)"\s*:', file.bytes()))


def _topics(source: Source, bot: Path) -> list[_Topic]:
    """Read a bot's intents and the entries of its Q&A."""
    # The folder that was named may be the bot's `intents`.
    files = [path for path in data_files(source.path) if path.is_relative_to(bot)]
    source.ledger.settle_files(path for path in files if path.relative_to(bot).parts[0] in _SETTINGS)
    intents = list(_intents(source, [path for path in files if path.parent == bot / "intents"]))
    questions = []
    for path in (path for path in files if path.parent == bot / "qna" and path.suffix == ".json"):
        source.ledger.settle_files([path])
        with source.inside(path) as file:
            questions.append(_of_question(file, parse_json(file.text)))
    # Botpress copies each entry of the Q&A into an intent.
    copies = {question.name.lower() for question in questions}
    return [intent for intent in intents if intent.name.lower() not in copies] + questions


def _intents(source: Source, paths: list[Path]) -> Iterator[_Topic]:
    """Yield a topic for each intent's file, which is JSON or a plain list."""
    for path in (path for path in paths if path.name.endswith((".json", _PLAIN_LIST))):
        source.ledger.settle_files([path])
        with source.inside(path) as file:
            if path.suffix == ".json":
                intent = shaped(_Intent, file.json)
            else:
                intent = _Intent(name=path.name.removesuffix(_PLAIN_LIST), utterances=file.text.splitlines())
        yield _topic(source, intent.name or path.stem, intent.utterances, intent.contexts)


def _of_question(source: Source, content: Any) -> _Topic:
    """Make a topic of one entry of the Q&A."""
    question = shaped(_Question, content)
    topic = _topic(source, f"__qna__{question.id}", question.data.questions, question.data.contexts)
    return topic._replace(is_enabled=question.data.enabled)


def _topic(source: Source, name: str, sentences: Sentences, contexts: list[str] | None) -> _Topic:
    """Make a topic, settle its sentences in the ledger, and note whether it needs a context."""
    by_language = sentences if isinstance(sentences, dict) else {"": sentences}
    source.ledger.settle_texts(text for texts in by_language.values() for text in texts)
    source.notice(contexts=set(contexts or ()) - {"global"})
    return _Topic(name, by_language)


def _default_language(source: Source, config: Path | None) -> str:
    """Read the bot's default language from its configuration. Without one, it is English."""
    if config is None or not config.is_relative_to(source.path) or not config.is_file():
        return "en"
    with source.inside(config) as file:
        return shaped(_Config, parse_json(file.text)).language
