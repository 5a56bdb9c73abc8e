"""Limiting the threads of NumPy's and SciPy's matrix products, from any thread. Needs no torch.

OpenBLAS has one limit for the whole process. So the lowest limit that any thread is asking for holds, and the
program's own is back once the last of them has left.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from threadpoolctl import OpenBLASController, get_cached_controller


@dataclass
class _Limits:
    original: int
    asked: list[int] = field(default_factory=list)


_LOCK = threading.Lock()
# By a library's file, and by thread where each has a limit of its own.
_IN_FORCE: dict[tuple[str, int | None], _Limits] = {}


@contextmanager
def limiting_blas(count: int) -> Iterator[None]:
    """Let each BLAS that is loaded use at most so many threads."""
    # threadpoolctl's own `limit` describes each library anew, which takes a twentieth of a prediction.
    with ExitStack() as limits:
        for library in get_cached_controller().lib_controllers:
            if library.user_api == "blas":
                limits.enter_context(_limiting(library, count))
        yield


@contextmanager
def _limiting(library: Any, count: int) -> Iterator[None]:
    key = library.filepath, threading.get_ident() if _has_a_limit_for_each_thread(library) else None
    with _LOCK:
        limits = _IN_FORCE.setdefault(key, _Limits(library.get_num_threads()))
        limits.asked.append(count)
        _set_limit(library, min(limits.asked))
    try:
        yield
    finally:
        with _LOCK:
            limits.asked.remove(count)
            _set_limit(library, min(limits.asked, default=limits.original))
            if not limits.asked:
                del _IN_FORCE[key]


def _has_a_limit_for_each_thread(library: Any) -> bool:
    if library.internal_api == "openblas":
        return library.threading_layer == "openmp"
    return library.internal_api == "mkl"


def _set_limit(library: Any, count: int) -> None:
    if library.get_num_threads() == count:
        return
    # threadpoolctl silently ignores all threads but the first to have set a limit, until that one is cleared.
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()
