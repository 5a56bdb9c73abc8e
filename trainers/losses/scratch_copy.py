"""A loss that may look at rows without learning from them."""

import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from torch import Tensor

from trainers.losses.base import Loss


@contextmanager
def scratch_copy(loss: Loss) -> Iterator[Loss]:
    """In eval mode. Whatever it keeps, on itself or on its class, is thrown away afterwards."""
    before = {kind: _attributes(kind) for kind in type(loss).__mro__ if kind not in Loss.__mro__}
    copy, of_classes = _copied((loss, before))
    try:
        _set_attributes(of_classes)
        yield copy.eval()
    finally:
        _set_attributes(before)


def _attributes(kind: type) -> dict[str, Any]:
    return {name: value for name, value in vars(kind).items() if not name.startswith("__")}


def _set_attributes(of_classes: dict[type, dict[str, Any]]) -> None:
    for kind, attributes in of_classes.items():
        for name in _attributes(kind).keys() - attributes.keys():
            delattr(kind, name)
        for name, value in attributes.items():
            setattr(kind, name, value)


def _copied(whole: Any) -> Any:
    """`deepcopy` would refuse a tensor that has a gradient's history, and an open file."""
    # Each original is kept, so that its id stays its own.
    aside: dict[int, tuple[Any, Any]] = {}

    class Writer(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if id(value) not in aside and (isinstance(value, Tensor) or _cannot_be_copied(value)):
                aside[id(value)] = value, value.detach().clone() if isinstance(value, Tensor) else value
            return id(value) if id(value) in aside else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return aside[key][1]

    Writer(written := io.BytesIO()).dump(whole)
    copy = Reader(io.BytesIO(written.getvalue())).load()
    # A class is freed only by the collector, and these two would keep each epoch's copies until then.
    aside.clear()
    return copy


def _cannot_be_copied(value: Any) -> bool:
    try:
        return isinstance(value, type | FunctionType) or not value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    except (TypeError, RuntimeError, pickle.PicklingError):
        return True
