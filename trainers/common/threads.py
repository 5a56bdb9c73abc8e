"""Computing in this process with a worker's number of threads, on which the rounding of sums depends."""

from collections.abc import Iterator
from contextlib import contextmanager

# Only a BLAS that is already loaded can be limited, and SciPy has its own.
import scipy.linalg  # noqa: F401
import torch
from threadpoolctl import get_cached_controller

from trainers.common.blas import limiting_blas


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    # OpenMP has a limit for each thread, and scikit-learn has an OpenMP of its own.
    openmp = get_cached_controller().select(user_api="openmp")
    try:
        with limiting_blas(count), openmp.limit(limits=count):
            torch.set_num_threads(count)
            yield
    finally:
        torch.set_num_threads(before)
