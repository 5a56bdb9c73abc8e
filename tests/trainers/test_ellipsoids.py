"""EliDecide's boundary, against plain loops."""

import math

import numpy as np
import pytest
import torch

from tests.support import blobs
from trainers.boundary import fit_boundary
from trainers.detectors.ellipsoids_descent import EllipsoidLoss, mixtures
from trainers.errors import WorkFailed
from trainers.features import Features
from trainers.settings import BoundarySettings
from trainers.settings.methods import Method


def fitted(train, **settings):
    return fit_boundary(Method("ce", "ellipsoids"), BoundarySettings(**settings), train, train.select(np.arange(0)), 0)


def test_the_loss_equals_its_equation():
    rows, unknowns, radii = blobs([4, 4, 4], spread=0.3), blobs([3, 3, 3], 1, 0.3).vectors, np.float32([0.6, 0.9, 1.2])
    loss = EllipsoidLoss({"centres": (centres := np.eye(8, dtype=np.float32)[:3]), "radii": radii}, 0.5)
    loss.shapes.data += 0.1 * torch.randn(3, 8, 8, generator=torch.Generator().manual_seed(0))
    shapes = loss.shapes.detach().numpy()

    def distance(vector, k):
        return np.linalg.norm(shapes[k] @ (vector - centres[k]))

    widening = np.mean([max(0, distance(x, k) - radii[k]) for x, k in zip(rows.vectors, rows.labels, strict=True)])
    gaps = [radii[k] - distance(x, k) for x in unknowns for k in range(3)]
    narrowing = sum(gap + 0.5 if gap > 0 else 0.5 * math.exp(gap) for gap in gaps) / len(unknowns)
    assert min(gaps) < 0 < max(gaps)
    expected = widening + narrowing + 0.005 * (shapes**2).sum()
    assert loss((rows.vectors, rows.labels, unknowns)).item() == pytest.approx(expected, rel=1e-5)


def test_an_unknown_mixes_rows_of_two_or_three_classes():
    labels, random = np.arange(200) % 5, np.random.default_rng(0)
    weights = mixtures(np.eye(200), labels, 0.6, random)
    np.testing.assert_allclose(weights.sum(1), 1, atol=1e-6)
    assert {(len(mixed := labels[own > 0]), len(set(mixed))) for own in weights} == {(2, 2), (3, 3)}
    assert mixtures(np.eye(4), np.zeros(4, int), 0.6, random).shape == (0, 4)


def test_an_ellipsoid_reaches_further_where_its_class_spreads():
    train = blobs([150, 150], spread=0.03)
    train.vectors[:, 5] *= 10
    probes = np.eye(8, dtype=np.float32)[[0, 0]] + np.float32(
        [0.4 * np.eye(8)[5], 0.4 * (np.eye(8)[1] - np.eye(8)[0]) / 2**0.5]
    )
    verdict = fitted(train, shape_rate=0.01).judge(Features(probes, np.zeros((2, 2)), np.zeros(2, int)))
    assert verdict.predicted.tolist() == [0, -1]


def test_too_many_numbers_are_refused():
    with pytest.raises(WorkFailed, match="narrower features"):
        fitted(Features(np.zeros((9, 4000), np.float32), np.zeros((9, 9)), np.arange(9)))
