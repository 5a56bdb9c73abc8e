"""AutoIntent's JSON: numbered intents, and a list of utterances for each split. One with no label is out of scope."""

import re
from collections import defaultdict
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from study.data.dataset import Row, Splits, split_named
from study.data.readers.class_names import are_bare_numbers, as_number
from study.data.readers.documents import Number
from study.data.readers.layouts.shapes import refuse_stray_label, shaped
from study.data.readers.source import Source
from study.text import quoted
from trainers.errors import BadInput

# Early versions had one list, and then a split of its own for what is out of scope.
_TRAINING_KEYS = ("utterances", "oos")


class _Intent(BaseModel):
    id: str
    name: str | None = None


class _Sample(BaseModel, extra="allow"):
    text: str = Field(validation_alias=AliasChoices("utterance", "text"))
    label: str | list[Any] | None = None


def read(source: Source) -> Splits | None:
    """Return the rows of AutoIntent's JSON by split, or None if the source is not that."""
    content = source.json_object
    lists = {key: items for key, items in content.items() if _split_of(key) and isinstance(items, list)}
    all_items = [item for items in lists.values() for item in items]
    if source.is_asked_as_a_table or not _is_autointents(content, all_items):
        return None
    intents = shaped(list[_Intent], content.get("intents") or [], "intents")
    names = {intent.id: intent.name or intent.id for intent in intents}
    if not are_bare_numbers(source, names):
        names = {number: number for number in names}
    splits: dict[str, list[Row]] = defaultdict(list)
    for key, items in lists.items():
        samples = shaped(list[_Sample], items, key)
        splits[str(_split_of(key))] += [Row(sample.text, _label(sample, names)) for sample in samples]
    return splits


def _split_of(key: str) -> str | None:
    """Name a key's split. AutoIntent halves a split into train_0 and train_1."""
    name = re.sub(r"_\d$", "", key)
    return "train" if name in _TRAINING_KEYS else split_named(name)


def _is_autointents(content: dict[str, Any], items: list[Any]) -> bool:
    """Tell whether JSON is AutoIntent's: it has numbered intents, or only utterances with numbers as labels."""
    samples = [item for item in items if isinstance(item, dict) and item.get("label") is not None]
    match content.get("intents"):
        case [{"id": str(number)}, *_] if as_number(number):
            return bool(samples)
    are_numbered = all(isinstance(sample["label"], Number) for sample in samples)
    return bool(samples) and are_numbered and all(sample.keys() == {"utterance", "label"} for sample in samples)


def _label(sample: _Sample, names: dict[str, str]) -> str | None:
    """Return the name of a sample's intent, or None if it is out of scope."""
    if sample.label is None:
        refuse_stray_label(sample.text, sample.model_extra, "label")
        return None
    if isinstance(sample.label, list):
        raise BadInput(f"{quoted(sample.text)} has a list of labels. Give each row one label.")
    if names and sample.label == "-1":
        return None
    if names and sample.label not in names:
        raise BadInput(f"{quoted(sample.text)} has the label {sample.label}, which `intents` lacks. Add it there.")
    return names.get(sample.label, sample.label)
