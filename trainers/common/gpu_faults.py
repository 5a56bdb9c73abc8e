"""Telling from an error why a GPU has failed. It never imports torch."""

import re
from collections.abc import Iterator

# As torch's allocator, CUDA itself and its libraries say it. cuBLAS and cuSOLVER give an unspecific status
# when there is no room for their handle.
_OUT_OF_MEMORY = re.compile(
    "OutOfMemoryError|CUDA (error: )?out of memory|_STATUS_ALLOC_FAILED|when calling `(cublas|cusolverDn)Create"
)
# A GPU in exclusive mode says this to a second process.
_BUSY = re.compile("busy or unavailable")


def is_out_of_gpu_memory(error: BaseException) -> bool:
    """Tell whether this error, or one that caused it, says that the GPU's memory has run out."""
    return any(map(_OUT_OF_MEMORY.search, _messages(error)))


def is_gpu_busy(error: BaseException) -> bool:
    """Tell whether this error, or one that caused it, says that another process has the GPU to itself."""
    return any(map(_BUSY.search, _messages(error)))


def first_sentence(error: BaseException) -> str:
    """Return what an error of CUDA says, without torch's long advice."""
    return str(error).strip().partition("\n")[0].split(". ")[0].rstrip(".")


def _messages(error: BaseException | None) -> Iterator[str]:
    while error is not None:
        yield f"{type(error).__name__} {error}"
        error = error.__cause__
