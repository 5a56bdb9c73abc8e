"""Arithmetic that detectors have in common, and a way not to repeat it for each setting of a search."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from trainers.features import Features, rows_by_class

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_RESULTS = 48
_MEMORY: ContextVar[OrderedDict[Any, Any] | None] = ContextVar("memory", default=None)


def remembered(function: Function) -> Function:
    """Reuse results while `remembering`. Numbers are compared by value, and all else by identity."""

    @wraps(function)
    def recall(*arguments: Any) -> Any:
        if (memory := _MEMORY.get()) is None:
            return function(*arguments)
        key = function, *(v if isinstance(v, int | float) else ("id", id(v)) for v in arguments)
        if key not in memory:
            # Holding the arguments keeps their ids from being given to other objects.
            memory[key] = arguments, function(*arguments)
            if len(memory) > _MOST_RESULTS:
                memory.popitem(last=False)
        memory.move_to_end(key)
        return memory[key][1]

    return cast(Function, recall)


@contextmanager
def remembering() -> Iterator[None]:
    token = _MEMORY.set(OrderedDict())
    try:
        yield
    finally:
        _MEMORY.reset(token)


def euclidean(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[n, width] and [m, width] to [n, m]."""
    squares = rows @ (-2 * others).T
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


distances_between = remembered(euclidean)


@remembered
def class_centres(train: Features, unit_length: bool) -> np.ndarray:
    centres = np.stack([train.vectors[rows].mean(0) for rows in rows_by_class(train.labels, train.classes)])
    return centres / np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-12) if unit_length else centres
