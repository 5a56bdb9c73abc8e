"""An NLP.js corpus: each intent has its utterances, and may have tests."""

import re
from typing import Any

from pydantic import BaseModel

from study.data.dataset import Row, Splits
from study.data.readers.layouts.shapes import shaped
from study.data.readers.layouts.slots import SlotFiller
from study.data.readers.source import Source

_ENTITY = re.compile(r"(?<![\w.])(?:@|%(?=[^\W\d]\w*%))([^\W\d]\w*?)(?:_\d+)?(?:%|\b)")


class _Intent(BaseModel):
    intent: str
    utterances: list[str] = []
    tests: list[str] = []


class _Domain(BaseModel):
    data: list[_Intent]


def read(source: Source) -> Splits | None:
    match content := source.json_object:
        case {"data": [{"intent": _} as first, *_] as data} if first.keys() & {"utterances", "tests", "answers"}:
            intents = shaped(list[_Intent], data, "data")
        case {"domains": [{"data": _}, *_] as domains}:
            intents = [each for domain in shaped(list[_Domain], domains, "domains") for each in domain.data]
        case _:
            return None
    entities = content.get("entities")
    values = {name: _values(entity) for name, entity in entities.items()} if isinstance(entities, dict) else {}
    filler, splits = SlotFiller(source, _ENTITY), dict[str, list[Row]](train=[], test=[])
    for each in intents:
        label = None if each.intent == "None" and each.intent not in source.columns.intents else each.intent
        for split, texts in (("train", each.utterances), ("test", each.tests)):
            splits[split] += [Row(filler.filled(text, values), label) for text in texts]
    source.notice(entities=values, contexts=content.get("contextData"))
    return splits


def _values(entity: Any) -> list[str]:
    """It may also be a regular expression, which gives none."""
    options = entity.get("options") if isinstance(entity, dict) else None
    return [texts[0] for texts in shaped(dict[str, list[str]], options, "options").values() if texts] if options else []
