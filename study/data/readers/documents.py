"""Parsing JSON and YAML. Of a key that comes twice, their libraries would keep only the last value."""

import json
from collections.abc import Iterable
from typing import Any

import yaml

from study.text import quoted
from trainers.common.yaml_limits import refuse_endless_yaml
from trainers.errors import BadInput


class Number(str):
    """This is a number in JSON, kept as the text that was typed."""


def parse_json(text: str, lines_before: int = 0) -> Any:
    """Parse JSON, with its numbers as text and the values of a repeated key joined.

    `lines_before` is added to the line's number in an error.
    """
    try:
        return _DECODER.decode(text.rstrip())
    except json.JSONDecodeError as error:
        raise BadInput(
            f"Line {lines_before + error.lineno} is not valid JSON at {quoted(text[error.pos :].strip(), 20)}: "
            f"{error.msg}. Remove any comment or last comma. A .json file has one list; "
            "if it has one object a line, name it .jsonl."
        ) from None


def as_json(value: Any) -> str:
    """Write a parsed value as JSON again, with its numbers as they were typed."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_json(key)}: {as_json(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_json, value))}]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False, default=str)


def parse_yaml(text: str) -> dict[str, Any]:
    """Parse YAML, and return all its documents as one mapping."""
    try:
        refuse_endless_yaml(text)
        documents = [part if isinstance(part, dict) else {"": [part]} for part in yaml.load_all(text, _Loader)]
    except yaml.YAMLError as error:
        raise BadInput(f"It is not valid YAML: {' '.join(str(error).split())}. Correct it.") from None
    return _joined(pair for document in documents for pair in document.items())


class _Loader(yaml.CBaseLoader):
    """This loader leaves all values text, so that the intent `no` is not False."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        return _joined((str(key), value) for key, value in self.construct_pairs(node, deep))


def _joined(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Make a dictionary of the pairs. Join a repeated key's lists or dictionaries, and refuse other conflicts."""
    joined: dict[str, Any] = {}
    for key, value in pairs:
        first = joined.setdefault(key, value)
        if first is value or key == "version":
            continue
        if isinstance(first, list) and isinstance(value, list):
            joined[key] = first + value
        elif isinstance(first, dict) and isinstance(value, dict):
            joined[key] = _joined([*first.items(), *value.items()])
        elif first != value:
            raise BadInput(
                f"One entry has {quoted(key)} twice, as {quoted(str(first), 30)} and as {quoted(str(value), 30)}. "
                "Remove one, or start a new entry between them: in YAML with '- ', and in JSON with '}, {'."
            )
    return joined


_DECODER = json.JSONDecoder(
    object_pairs_hook=_joined, parse_int=Number, parse_float=Number, parse_constant=lambda _: None
)
