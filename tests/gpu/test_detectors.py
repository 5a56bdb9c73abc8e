"""The detectors that compute on the encoder's device, against NumPy."""

import numpy as np
import pytest
import torch

from trainers.boundary import fit_boundaries
from trainers.common.arrays import on_host, stacked
from trainers.common.memoize import memoizing
from trainers.features import Features
from trainers.scores import ranking_areas
from trainers.settings import BoundarySettings
from trainers.settings.methods import Method

ON_TENSORS = ["adb", "adbes", "neighbours", "kernel"]
CANDIDATES = [
    BoundarySettings(eta=k / 4, prior_rows=k, neighbours=k + 1, sharpness=k + 2, nearness=k / 2, **others)
    for k in range(3)
    for others in ({}, {"rule": "nearest", "unit_centres": True, "marked_weight": 1})
]


def clusters(labels, seed):
    labels = np.array(labels)
    vectors = np.eye(8)[labels] + 0.3 * np.random.default_rng(seed).normal(size=(len(labels), 8))
    return Features(vectors.astype(np.float32), np.empty((len(labels), 4)), labels)


def judged(detector, device):
    """Each candidate's scores, nearest classes and ranking, with classes of many rows, of few, and of one each."""
    held_out, marked, scores, nearest = clusters([-1, 0, 1, 2, 3] * 20, 1), clusters([-1] * 5, 2), [], []
    for train in (clusters([0, 1] * 40 + [2, 2, 3], 0), clusters([0, 1, 2, 3], 3)):
        with memoizing():
            for boundary in fit_boundaries(Method("ce", detector), CANDIDATES, train, train, 0, marked, device):
                scores.append((verdict := boundary.judge_on_device(held_out)).score)
                nearest.append(verdict.nearest)
    return stacked(scores), stacked(nearest), ranking_areas(held_out.labels, stacked(scores), stacked(nearest))


def assert_alike(found, expected):
    scores, nearest, rankings = map(on_host, found)
    assert scores == pytest.approx(expected[0], rel=1e-3, abs=1e-3)
    assert np.array_equal(nearest, expected[1])
    assert rankings == pytest.approx(expected[2], abs=0.1)


@pytest.mark.parametrize("detector", ON_TENSORS)
def test_a_fold_gets_numpys_answers_and_the_host_does_not_wait(cuda, detector):
    assert_alike(judged(detector, "cuda"), judged(detector, "cpu"))
    torch.cuda.set_sync_debug_mode("error")
    try:
        judged(detector, "cuda")
    finally:
        torch.cuda.set_sync_debug_mode("default")
