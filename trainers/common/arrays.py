"""Arithmetic that is written once for NumPy's arrays and torch's tensors. It never imports torch.

The two libraries share most names, as the array API has them. Here are the few operations in which they differ.
Only bringing values to the host makes it wait for a GPU.
"""

import sys
from typing import Any, Literal

import numpy as np

Array = Any


def library_of(array: Array) -> Any:
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def beside(array: Array, values: np.ndarray) -> Array:
    """The host's values, where the array is."""
    library = library_of(array)
    return values if library is np else library.as_tensor(values).to(array.device, non_blocking=True)


def on_host(array: Array) -> np.ndarray:
    return array if library_of(array) is np else array.cpu().numpy()


def stacked(arrays: list[Array]) -> Array:
    """On the host, unless all are tensors."""
    if any(library_of(array) is np for array in arrays):
        return np.stack(list(map(on_host, arrays)))
    return library_of(arrays[0]).stack(arrays)


def in_doubles(array: Array) -> Array:
    return library_of(array).asarray(array, dtype=library_of(array).float64)


def in_singles(array: Array) -> Array:
    return library_of(array).asarray(array, dtype=library_of(array).float32)


def ascending(array: Array) -> Array:
    """Along the last axis."""
    return np.sort(array) if library_of(array) is np else array.sort().values


def smallest(array: Array, count: int) -> Array:
    """[n, m] to [n, at most `count`], ascending."""
    count = min(count, array.shape[1])
    if library_of(array) is np:
        return np.sort(np.partition(array, count - 1)[:, :count]) if count > 1 else array.min(1, keepdims=True)
    return array.topk(count, largest=False).values


def counts_below(rows: Array, limits: Array, side: Literal["left", "right"]) -> Array:
    """For ascending [n, m] and [n, k]: how many of a row's values lie below each of its limits."""
    if library_of(rows) is np:
        return np.array([row.searchsorted(own, side) for row, own in zip(rows, limits, strict=True)])
    return library_of(rows).searchsorted(rows.contiguous(), limits.contiguous(), side=side)


def solved(matrix: Array, targets: Array) -> Array:
    """For a positive definite matrix, which it may overwrite."""
    if (library := library_of(matrix)) is not np:
        # Plain `cholesky` would wait for the GPU, to check the result. A failure shows later, as NaN.
        factor, failed = library.linalg.cholesky_ex(matrix)
        return library.cholesky_solve(targets, factor).masked_fill(failed != 0, np.nan)
    from scipy.linalg import cho_factor, cho_solve

    # The matrix is symmetric, and LAPACK works on its transpose without a copy.
    factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.ascontiguousarray(cho_solve(factor, targets, check_finite=False))
