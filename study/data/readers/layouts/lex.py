"""An Amazon Lex V2 bot, or one of its locales: a folder for each intent, slot and slot type."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from study.data.dataset import Row, Splits
from study.data.readers.documents import parse_json
from study.data.readers.layouts.languages import chosen_language
from study.data.readers.layouts.shapes import refuse_stray_sentences, shaped
from study.data.readers.layouts.slots import SlotFiller, name_slot_answers
from study.data.readers.ledger import data_files
from study.data.readers.source import Source
from study.text import first_few
from trainers.errors import BadInput

Shape = TypeVar("Shape")
_FILES = {
    *("Manifest.json", "Bot.json", "BotLocale.json", "Intent.json", "Slot.json", "SlotType.json"),
    *("ConversationFlow.json", "CustomVocabulary.tsv"),
}


class _Utterance(BaseModel):
    utterance: str


class _Intent(BaseModel, extra="allow"):
    name: str
    parent: str | None = Field(None, alias="parentIntentSignature")
    utterances: list[_Utterance] | None = Field(None, alias="sampleUtterances")
    contexts: Any = Field(None, alias="inputContexts")


class _Slot(BaseModel):
    name: str
    kind: str | None = Field(None, alias="slotTypeName")
    elicitation: dict[str, Any] | None = Field(None, alias="valueElicitationSetting")


class _Value(BaseModel):
    value: str


class _Entry(BaseModel):
    sample: _Value | None = Field(None, alias="sampleValue")


class _SlotType(BaseModel):
    name: str
    entries: list[_Entry] | None = Field(None, alias="slotTypeValues")


def read(source: Source) -> Splits | None:
    """Return the rows of a Lex V2 bot in one locale, with their slots filled, or None if the source is not one."""
    files = data_files(source.path) if source.path.is_dir() else []
    locales = sorted({path.parents[2] for path in files if path.match("Intents/*/Intent.json")})
    if not locales:
        return None
    bots = sorted({locale.parent.relative_to(source.path) for locale in locales if locale != source.path})
    if len(bots) > 1:
        raise BadInput(f"It has several Lex bots: {first_few(bots)}. Name the folder of one.")
    source.ledger.settle_files(path for path in files if path.name in _FILES)
    by_tag = {locale.name: locale for locale in locales}
    english = min(by_tag, key=lambda tag: (tag != "en_US", not tag.startswith("en")))
    locale = by_tag[chosen_language(source, list(by_tag), lambda: english)]
    kinds = {
        kind.name: [entry.sample.value for entry in kind.entries or () if entry.sample]
        for _, kind in _parsed_files(source, locale, "SlotTypes/*/SlotType.json", _SlotType)
    }
    rows = []
    answered = []
    filler = SlotFiller(source)
    for path, intent in _parsed_files(source, locale, "Intents/*/Intent.json", _Intent):
        intent_slots = [slot for _, slot in _parsed_files(source, path.parent, "Slots/*/Slot.json", _Slot)]
        slots = {slot.name: kinds.get(slot.kind or "", []) for slot in intent_slots}
        answered += [slot.name for slot in intent_slots if (slot.elicitation or {}).get("sampleUtterances")]
        refuse_stray_sentences(intent.name, intent.model_extra, "sampleUtterances")
        label = None if intent.parent == "AMAZON.FallbackIntent" else intent.name
        rows += [Row(filler.filled(sample.utterance, slots), label) for sample in intent.utterances or ()]
        source.notice(contexts=intent.contexts, entities=slots)
    name_slot_answers(source, answered)
    return {"train": rows}


def _parsed_files(source: Source, folder: Path, pattern: str, kind: type[Shape]) -> Iterator[tuple[Path, Shape]]:
    """Yield the path and the checked content of each JSON file in the folder that matches the pattern."""
    for path in sorted(folder.glob(pattern)):
        with source.inside(path) as file:
            content = shaped(kind, parse_json(file.text))
        yield path, content
