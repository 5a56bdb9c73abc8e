"""Learning from rows that are marked as out of scope, beside any detector.

Kernel ridge regression gives them a vote, which is near 1 among them and near 0 among the intents' rows.
"""

import numpy as np

from trainers.common.arrays import Array, library_of
from trainers.common.memoize import memoized
from trainers.detectors import State
from trainers.detectors.kernel import Kernel, KernelSettings
from trainers.features import Features

_REGRESSION = Kernel(KernelSettings(sharpness=2, nearness=0))


@memoized
def fit_marked(train: Features, marked: Features) -> State:
    vectors = library_of(train.vectors).concatenate([train.vectors, marked.vectors])
    labels = np.repeat([0, 1], [len(train), len(marked)])
    return _REGRESSION.solved(Features(vectors, np.empty((len(labels), 2)), labels))


@memoized
def marked_vote(state: State, features: Features) -> Array:
    return _REGRESSION.votes(state, features)[:, 1]
