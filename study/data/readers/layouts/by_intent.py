"""JSON with a list of sentences for each intent: under its name, or in an object beside its name."""

from collections.abc import Callable
from typing import Any

from study.data.dataset import Row, Splits
from study.data.readers.columns import Columns
from study.data.readers.headerless import has_repeats, names_a_column
from study.data.readers.layouts.shapes import shaped
from study.data.readers.source import Source, UnclearLayout

_NAMES = ("intent", "tag", "name", "label")
_LISTS = ("examples", "patterns", "utterances", "samples", "sentences", "texts", "text")


def read(source: Source) -> Splits | None:
    """Return the rows of JSON that lists sentences by intent, or None if the source is not that."""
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
        raise UnclearLayout(
            "Its lists may be columns. If they are, name them with --text-column and --label-column. "
            "If each is an intent's sentences, give --layout by-intent."
        )
    return {"train": [Row(text, intent) for intent, texts in content.items() for text in texts]}


def _is_sentences(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _of_objects(objects: list[Any]) -> Splits | None:
    """Return the rows of objects that each have an intent's name and its sentences, or None if these are not such."""
    first = next((entry for entry in objects if isinstance(entry, dict) and _key(entry, _LISTS, _has_sentences)), None)
    if not first or Columns().places("text", [key for key, value in first.items() if isinstance(value, str)]):
        return None
    intents = shaped(list[dict[str, Any]], objects)
    name = _key(first, _NAMES, _is_text)
    texts = _key(first, _LISTS, _has_sentences)
    if not name or not texts:
        return None
    # An object may have other keys than the first.
    names = [_key(entry, (name, *_NAMES), _is_text) or name for entry in intents]
    # Rows of a table may have a list of words in place of a text.
    if has_repeats([str(entry.get(key)) for entry, key in zip(intents, names, strict=True)]):
        return None
    rows = []
    for place, (entry, name) in enumerate(zip(intents, names, strict=True)):
        key = texts if entry.get(texts) else _key(entry, _LISTS, bool) or texts
        for text in shaped(list[str], entry.get(key, []), f"{place}.{key}"):
            rows.append(Row(text, shaped(str, entry.get(name), f"{place}.{name}")))
    return {"train": rows}


def _key(entry: dict[str, Any], keys: tuple[str, ...], fits: Callable[[Any], bool]) -> str | None:
    """Return the first of the keys whose value in the entry fits, or None."""
    return next((key for key in keys if fits(entry.get(key))), None)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _has_sentences(value: Any) -> bool:
    return bool(value) and _is_sentences(value)
