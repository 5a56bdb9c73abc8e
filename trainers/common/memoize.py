"""A way not to repeat a detector's arithmetic for each boundary setting that a search tries."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_RESULTS = 48
_RESULTS: ContextVar[OrderedDict[Any, Any] | None] = ContextVar("results", default=None)


def memoized(function: Function) -> Function:
    """Reuse results inside `memoizing`. Numbers are compared by value, and all else by identity."""

    @wraps(function)
    def cached(*arguments: Any) -> Any:
        if (results := _RESULTS.get()) is None:
            return function(*arguments)
        key = function, *(v if isinstance(v, int | float) else ("id", id(v)) for v in arguments)
        if key not in results:
            # Holding the arguments keeps their ids from being given to other objects.
            results[key] = arguments, function(*arguments)
            if len(results) > _MOST_RESULTS:
                results.popitem(last=False)
        results.move_to_end(key)
        return results[key][1]

    return cast(Function, cached)


def is_memoizing() -> bool:
    """If not, a memoized function's result is its caller's alone."""
    return _RESULTS.get() is not None


@contextmanager
def memoizing() -> Iterator[None]:
    token = _RESULTS.set(OrderedDict())
    try:
        yield
    finally:
        _RESULTS.reset(token)
