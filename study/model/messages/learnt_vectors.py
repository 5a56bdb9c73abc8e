"""Telling whether a vector is that of one of a model's rows, without reading all of every row for each message."""

import numpy as np

from trainers.detectors.geometry import euclidean

# Rounding leaves a text this close to itself, even in bf16.
SAME_COSINE = 0.999
# At unit length, that cosine is this distance. The tenth more is for the rounding of the distances.
_SAME_DISTANCE = 1.1 * (2 * (1 - SAME_COSINE)) ** 0.5
_FIRST_COLUMNS = 64


class LearntVectors:
    """Two vectors are at least as far apart as their first columns are, so those rule out nearly all rows."""

    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors = vectors
        self._lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        self._beginnings = vectors[:, :_FIRST_COLUMNS] / self._lengths.clip(1e-12)[:, None]

    def __contains__(self, vector: np.ndarray) -> bool:
        """Say whether the vector's cosine with any row is above `SAME_COSINE`."""
        length = np.linalg.norm(vector)
        beginning = vector[None, :_FIRST_COLUMNS] / length.clip(1e-12)
        near = np.flatnonzero(euclidean(beginning, self._beginnings)[0] < _SAME_DISTANCE)
        return bool((self._vectors[near] @ vector > SAME_COSINE * length * self._lengths[near]).any())
