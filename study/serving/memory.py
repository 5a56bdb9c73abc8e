"""Handing freed memory back to the system. glibc keeps whatever lies between blocks that are still in use."""

import ctypes

# Other C libraries have no such call.
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


def give_back_free_memory() -> None:
    if _TRIM:
        _TRIM(0)
