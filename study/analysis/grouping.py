"""Finding groups among vectors."""

from collections.abc import Iterable

import numpy as np
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

NO_GROUP = -1
_WIDTH = 256
# HDBSCAN and Ward take the square of their rows, so they and the projection see only so many.
_SAMPLE = 5_000
_NEIGHBOURS = 10
_FEWEST_IN_A_GROUP = 4


def narrowed(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Join the parts' rows, project them to at most 256 dimensions, and scale them to unit length.

    The projection is fitted on the first rows, so those must be a fair sample.
    """
    waiting: list[np.ndarray] = []
    done: list[np.ndarray] = []
    projection = None
    for part in parts:
        if not len(part):
            continue
        waiting.append(normalize(part))
        if projection or sum(map(len, waiting)) >= _SAMPLE:
            rows = np.concatenate(waiting)
            projection = projection or PCA(min(_WIDTH, rows.shape[1]), random_state=0).fit(rows)
            done.append(projection.transform(rows))
            waiting = []
    if waiting:
        rows = np.concatenate(waiting)
        is_wide = min(rows.shape) > _WIDTH
        done = [PCA(_WIDTH, random_state=0).fit_transform(rows) if is_wide else rows]
    return normalize(np.concatenate(done)) if done else np.empty((0, 1))


def grouped(vectors: np.ndarray, groups: int | None) -> np.ndarray:
    """Cluster the vectors, and return each one's group. Unless the number of groups is given, some may get NO_GROUP."""
    if len(vectors) < (groups or 2 * _FEWEST_IN_A_GROUP):
        return np.full(len(vectors), NO_GROUP)
    neighbours = int(np.clip(len(vectors) // (4 * (groups or 10)), 1, _NEIGHBOURS))
    smooth = _smoothed(vectors, neighbours)
    sample = smooth[: max(_SAMPLE, groups or 0)]
    if groups:
        # Ward's groups start k-means better than random draws do.
        first = AgglomerativeClustering(groups).fit_predict(sample) if groups > 1 else np.zeros(len(sample))
        centres = np.stack([sample[first == group].mean(0) for group in range(groups)])
        return KMeans(groups, init=centres, n_init=1).fit_predict(smooth)
    least = max(_FEWEST_IN_A_GROUP, round(len(sample) ** 0.5 / 3))
    sample_groups = HDBSCAN(min_cluster_size=least, algorithm="brute", copy=True).fit_predict(sample.astype(float))
    closest_in_sample = NearestNeighbors(n_neighbors=1).fit(sample).kneighbors(smooth, return_distance=False)[:, 0]
    return sample_groups[closest_in_sample]


def _smoothed(vectors: np.ndarray, neighbours: int) -> np.ndarray:
    """Average each vector with its nearest neighbours, which draws a group together."""
    graph = NearestNeighbors(n_neighbors=min(neighbours + 1, len(vectors))).fit(vectors).kneighbors_graph(vectors)
    return normalize(graph.astype(np.float32) @ vectors)
