"""Finding a vector among a model's rows, against the plain comparison with every row."""

import numpy as np
import pytest

from study.model.messages.learnt_vectors import SAME_COSINE, LearntVectors
from trainers.detectors.geometry import unit_length


@pytest.mark.parametrize("width", [8, 300])
@pytest.mark.parametrize("moved", [slice(None), slice(4), slice(-4, None)])
def test_a_vector_is_found_just_where_its_cosine_with_a_row_is_high_enough(width, moved):
    random = np.random.default_rng(0)
    rows = unit_length(random.normal(size=(200, width)).astype(np.float32))
    steps = np.zeros_like(rows)
    steps[:, moved] = unit_length(random.normal(size=steps[:, moved].shape))
    asked = 3 * (rows + np.linspace(0, 0.09, len(rows), dtype=np.float32)[:, None] * steps)
    expected = (unit_length(asked) @ rows.T > SAME_COSINE).any(1)
    assert 50 < expected.sum() < 150
    learnt = LearntVectors(rows * random.uniform(0.1, 10, (len(rows), 1)).astype(np.float32))
    assert [vector in learnt for vector in asked] == expected.tolist()


def test_a_vector_of_zeros_is_like_no_row():
    learnt = LearntVectors(np.float32([[0, 0], [1, 0]]))
    assert np.zeros(2, np.float32) not in learnt
