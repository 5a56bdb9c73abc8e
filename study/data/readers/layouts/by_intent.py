"""JSON with a list of sentences for each intent: under its name, or in an object beside its name."""

from typing import Any

from study.data.dataset import Row, Splits
from study.data.readers.columns import Columns
from study.data.readers.headerless import has_repeats, names_a_column
from study.data.readers.layouts.shapes import shaped
from study.data.readers.source import Source
from trainers.errors import BadInput

_NAMES = ("intent", "tag", "name", "label")
_LISTS = ("examples", "patterns", "utterances", "samples", "sentences", "texts", "text")


def read(source: Source) -> Splits | None:
    if source.suffix != ".json" or source.columns.text or source.columns.label:
        return None
    content = source.json_object.get("intents", source.json)
    if isinstance(content, list):
        return _of_objects(content)
    if not isinstance(content, dict) or not content or not all(map(_is_sentences, content.values())):
        return None
    if source.is_header(list(content)) and not source.columns.layout:
        return None
    is_table = len(set(map(len, content.values()))) == 1 and not source.columns.layout
    if is_table and (any(map(has_repeats, content.values())) or all(map(names_a_column, content))):
        raise BadInput(
            "Its lists may be columns. If they are, name them with --text-column and --label-column. "
            "If each is an intent's sentences, give --layout by-intent."
        )
    return {"train": [Row(text, intent) for intent, texts in content.items() for text in texts]}


def _is_sentences(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _of_objects(objects: list[Any]) -> Splits | None:
    first = objects[0] if objects and isinstance(objects[0], dict) else {}
    if Columns().places("text", [key for key, value in first.items() if isinstance(value, str)]):
        return None
    name = next((key for key in _NAMES if isinstance(first.get(key), str)), None)
    texts = next((key for key in _LISTS if _is_sentences(first.get(key))), None)
    # Rows of a table may have a list of words in place of a text.
    if not name or not texts or has_repeats([str(each.get(name)) for each in shaped(list[dict[str, Any]], objects)]):
        return None
    return {
        "train": [
            Row(text, shaped(str, each.get(name), f"{place}.{name}"))
            for place, each in enumerate(objects)
            for text in shaped(list[str], each.get(texts, []), f"{place}.{texts}")
        ]
    }
