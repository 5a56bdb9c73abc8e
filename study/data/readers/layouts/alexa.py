"""An Alexa skill's interaction model: its JSON, or a skill's folder with one for each language."""

from pydantic import BaseModel

from study.data.dataset import Row, Splits
from study.data.readers.documents import parse_json
from study.data.readers.layouts.languages import chosen_language
from study.data.readers.layouts.shapes import refuse_stray_sentences, shaped
from study.data.readers.layouts.slots import SlotFiller, name_slot_answers
from study.data.readers.ledger import data_files
from study.data.readers.source import Source
from study.text import first_few

_MODELS = "interactionModels/custom/*.json"
_SETTINGS = ("skill.json", "ask-resources.json")


class _Slot(BaseModel):
    name: str
    type: str = ""
    samples: list[str] | None = None
    """These answer a question for this slot, and name no intent."""


class _Intent(BaseModel, extra="allow"):
    name: str
    samples: list[str] | None = None
    slots: list[_Slot] | None = None


class _Name(BaseModel):
    value: str


class _Value(BaseModel):
    name: _Name


class _Type(BaseModel):
    name: str
    values: list[_Value] | None = None


class _LanguageModel(BaseModel):
    intents: list[_Intent]
    types: list[_Type] | None = None


def read(source: Source) -> Splits | None:
    """Return the rows of an Alexa model, or of a skill's folder in one language. Return None if it is neither."""
    if not source.path.is_dir():
        return _rows(source, source.json_object)
    files = data_files(source.path)
    # The first version of Alexa's command line kept them in `models`.
    is_first_version = (source.path / "models").is_dir() and (source.path / "skill.json").is_file()
    pattern = "models/*.json" if is_first_version else _MODELS
    by_tag = {path.stem: path for path in files if path.match(pattern)}
    if not by_tag:
        return None
    source.ledger.settle_files([*by_tag.values(), *(path for path in files if path.name in _SETTINGS)])
    with source.inside(by_tag[chosen_language(source, sorted(by_tag), lambda: "en-US")]) as file:
        return _rows(file, parse_json(file.text))


def _rows(source: Source, content: object) -> Splits | None:
    """Return a row for each sample of an interaction model, with its slots filled, or None for any other JSON."""
    match content:
        case {"interactionModel": {"languageModel": language_model}} | {"languageModel": language_model}:
            model = shaped(_LanguageModel, language_model, "languageModel")
        case _:
            return None
    # Beside the samples it has only slots' values and the skill's own prompts.
    source.ledger.settle_document(source.path)
    kinds = {kind.name: [value.name.value for value in kind.values or ()] for kind in model.types or ()}
    rows = []
    filler = SlotFiller(source)
    for intent in model.intents:
        refuse_stray_sentences(intent.name, intent.model_extra, "samples")
        slots = {slot.name: kinds.get(slot.type, []) for slot in intent.slots or ()}
        rows += [Row(filler.filled(text, slots), intent.name) for text in intent.samples or ()]
    empty = [intent.name for intent in model.intents if not intent.samples and intent.name != "AMAZON.FallbackIntent"]
    if empty:
        source.warnings.append(f"Not read, as they have no samples of their own: {first_few(empty)}.")
    name_slot_answers(source, [slot.name for intent in model.intents for slot in intent.slots or () if slot.samples])
    return {"train": rows}
