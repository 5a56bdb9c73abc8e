"""A digest of a class that a notebook's cell or the running script defines, with all that it uses from there.

It has no file to take a digest of, and its pickle differs each time that the kernel starts.
"""

import dis
import inspect
import pickle
import sys
from functools import cached_property
from types import CodeType
from typing import Any

from trainers.common.keys import key_of
from trainers.settings.methods import CELLS

_BOOKKEEPING = {"__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}


def cell_digest(defined: type) -> str:
    """Return a hash of a class's code, and of all that it uses from the notebook or script."""
    return key_of(_described(defined, set()))


def _described(value: Any, seen: set[int]) -> Any:
    """Describe a value as nested lists of strings that stay the same when the kernel starts again.

    `seen` has the ids of what has been described already, which stops an endless recursion.
    """

    def describe(*parts: Any) -> list[Any]:
        return [_described(part, seen) for part in parts]

    if isinstance(value, str | bytes | int | float | None):
        return repr(value)
    if inspect.ismodule(value):
        return value.__name__
    if isinstance(value, CodeType):
        return describe(value.co_code, value.co_consts, value.co_names)
    if isinstance(value, list | tuple | dict | set | frozenset):
        parts = describe(*(value.items() if isinstance(value, dict) else value))
        return parts if isinstance(value, list | tuple) else sorted(parts, key=str)
    if isinstance(value, property | cached_property):
        return describe(value.fget if isinstance(value, property) else value.func)
    if hasattr(value, "__wrapped__"):
        return describe(value.__wrapped__)
    if inspect.isclass(value) or inspect.isroutine(value):
        if getattr(value, "__module__", None) != CELLS or id(value) in seen:
            return getattr(value, "__qualname__", "")
        seen.add(id(value))
        return describe(*_parts_of(value))
    if hasattr(value, "tolist"):
        return describe(value.tolist())
    if type(value).__module__ == CELLS:
        is_new = id(value) not in seen
        seen.add(id(value))
        return describe(type(value), is_new and getattr(value, "__dict__", None))
    try:
        return describe(pickle.dumps(value))
    except (pickle.PicklingError, TypeError, AttributeError):
        return type(value).__qualname__


def _parts_of(defined: Any) -> tuple[Any, ...]:
    """Return all that makes up a class or a function, including the notebook's variables that a function reads."""
    if inspect.isclass(defined):
        return defined.__bases__, {name: part for name, part in vars(defined).items() if name not in _BOOKKEEPING}
    cells = vars(sys.modules[CELLS])
    used = {name: cells[name] for name in sorted(_names_in(defined.__code__)) if name in cells}
    enclosed = [cell.cell_contents for cell in defined.__closure__ or ()]
    return defined.__code__, defined.__defaults__, defined.__kwdefaults__, enclosed, used


def _names_in(code: CodeType) -> set[str]:
    """Return the global names that this code, or code inside it, reads."""
    # `co_names` would include attributes, and one may have the name of some other variable of the notebook's.
    names = {step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
    return names
