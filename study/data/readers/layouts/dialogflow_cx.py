"""A Dialogflow CX agent as a JSON package: a folder for each intent, with a file of phrases for each language."""

from pathlib import Path

from pydantic import BaseModel, Field

from study.data.dataset import Row, Splits
from study.data.readers.documents import parse_json
from study.data.readers.layouts.languages import chosen_language
from study.data.readers.layouts.shapes import shaped
from study.data.readers.ledger import data_files
from study.data.readers.source import Source
from trainers.errors import BadInput

_SETTINGS = {
    *("agent.json", "flows", "entityTypes", "webhooks", "testCases", "agentTransitionRouteGroups"),
    *("generativeSettings", "generators", "playbooks", "tools", "examples"),
}


class _Part(BaseModel):
    text: str
    entity: str | None = Field(None, alias="parameterId")


class _Phrase(BaseModel):
    parts: list[_Part]


class _Phrases(BaseModel, extra="allow"):
    phrases: list[_Phrase] = Field([], alias="trainingPhrases")


class _Intent(BaseModel):
    name: str = Field(alias="displayName")
    is_fallback: bool = Field(False, alias="isFallback")


class _Agent(BaseModel):
    language: str = Field("en", alias="defaultLanguageCode")


def read(source: Source) -> Splits | None:
    """Return the rows of a Dialogflow CX agent in one language, or None if the source is not one."""
    files = sorted(source.path.glob("intents/[!.]*/trainingPhrases/[!.]*.json"))
    if not files:
        return None
    language = chosen_language(source, sorted({path.stem.lower() for path in files}), lambda: _default_language(source))
    others = (path for path in data_files(source.path) if path.relative_to(source.path).parts[0] in _SETTINGS)
    source.ledger.settle_files([*files, *source.path.glob("intents/*/*.json"), *others])
    rows = []
    for path in files:
        if path.stem.lower() != language:
            continue
        intent = _intent_of(source, path.parent.parent)
        with source.inside(path) as file:
            content = shaped(_Phrases, parse_json(file.text))
            if content.model_extra and not content.phrases:
                raise BadInput("It has no trainingPhrases. Export the agent again.")
        label = None if intent.is_fallback else intent.name
        for phrase in content.phrases:
            source.notice(entities=any(part.entity for part in phrase.parts))
            rows.append(Row("".join(part.text for part in phrase.parts), label))
    # Its pages say which intents are valid.
    source.notice(contexts=any(source.path.glob("flows/*/pages/*.json")))
    return {"train": rows}


def _intent_of(source: Source, folder: Path) -> _Intent:
    """Read the intent that a folder describes. The default negative intent counts as a fallback."""
    files = sorted(folder.glob("[!.]*.json"))
    if len(files) != 1:
        name = folder.relative_to(source.path)
        raise BadInput(f"{name} has phrases, and needs one file beside them that names the intent. Export it again.")
    with source.inside(files[0]) as file:
        intent = shaped(_Intent, parse_json(file.text))
    return intent.model_copy(update={"is_fallback": True}) if intent.name == "Default Negative Intent" else intent


def _default_language(source: Source) -> str:
    """Read the agent's default language from `agent.json`. Without that file, it is English."""
    if not (source.path / "agent.json").is_file():
        return "en"
    with source.inside(source.path / "agent.json") as file:
        return shaped(_Agent, parse_json(file.text)).language.lower()
