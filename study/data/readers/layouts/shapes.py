"""Checking that a part of an export has the shape that its reader expects."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from trainers.errors import BadInput

Shape = TypeVar("Shape")

_adapter = cache(TypeAdapter)


def shaped(kind: type[Shape], content: Any, where: str = "") -> Shape:
    try:
        return _adapter(kind).validate_python(content)  # type: ignore[arg-type]
    except ValidationError as error:
        fault = error.errors()[0]
        path = ".".join(map(str, filter(lambda part: part != "", [where, *fault["loc"]]))) or "the top"
        cause = "it is missing" if fault["type"] == "missing" else "it has another kind of value"
        raise BadInput(f"Cannot read {path[:120]}: {cause}. Correct it, or export it again.") from None
