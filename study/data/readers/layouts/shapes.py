"""Checking that a part of an export has the shape that its reader expects."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from study.text import quoted
from trainers.errors import BadInput

Shape = TypeVar("Shape")

_adapter = cache(TypeAdapter)


def refuse_stray_sentences(intent: str, others: dict[str, Any] | None, wanted: str) -> None:
    """Refuse an intent that has sentences under one of its `others`, the keys that its reader does not know."""
    for key, value in (others or {}).items():
        match value:
            case [str() | {"utterance": _}, *_]:
                raise BadInput(f"The intent {intent} has sentences under {quoted(key)}. Put them under `{wanted}`.")


def refuse_stray_label(text: str, others: dict[str, Any] | None, wanted: str) -> None:
    """Refuse a row whose label may be under another key, as it would count as out of scope."""
    for key, value in (others or {}).items():
        if value and isinstance(value, str) and key != "id":
            raise BadInput(f"{quoted(text)} has {quoted(key)}, but no `{wanted}`. Rename that key, or remove it.")


def shaped(kind: type[Shape], content: Any, where: str = "") -> Shape:
    """Validate content as this type, and return it. If it does not fit, raise `BadInput` with the path of the fault."""
    try:
        return _adapter(kind).validate_python(content)  # type: ignore[arg-type]
    except ValidationError as error:
        fault = error.errors()[0]
        parts = [str(part) for part in (where, *fault["loc"]) if part != ""]
        path = ".".join(parts) or "the top"
        cause = "it is missing" if fault["type"] == "missing" else "it has another kind of value"
        raise BadInput(f"Cannot read {path[:120]}: {cause}. Correct it, or export it again.") from None
