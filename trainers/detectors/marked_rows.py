"""Learning from rows that are marked as out of scope, beside any detector.

Kernel ridge regression gives them a vote, which is near 1 among them and near 0 among the intents' rows.
"""

import numpy as np

from trainers.common.arrays import Array, library_of
from trainers.common.memoize import memoized
from trainers.detectors import Edit, State
from trainers.detectors.kernel import Kernel, KernelSettings, places_with_room_for
from trainers.features import Features

_REGRESSION = Kernel(KernelSettings(sharpness=2, nearness=0))


@memoized
def fit_marked(train: Features, marked: Features) -> State:
    vectors = library_of(train.vectors).concatenate([train.vectors, marked.vectors])
    labels = np.repeat([0, 1], [len(train), len(marked)])
    return _REGRESSION.solved(Features(vectors, np.empty((len(labels), 2)), labels))


def refit_marked(edit: Edit, marked: np.ndarray) -> State:
    """Fit an edited model's rows against these vectors. No thinning takes one of those, or a correction."""
    labels = np.repeat([0, 1], [len(edit.rows), len(marked)])
    places = places_with_room_for(labels, np.append(edit.corrected, np.ones(len(marked), bool)))
    in_scope, out_of_scope = np.split(places, [np.searchsorted(places, len(edit.rows))])
    vectors = np.concatenate([edit.rows.vectors[in_scope], marked[out_of_scope - len(edit.rows)]])
    return _REGRESSION.solved(Features(vectors, np.empty((len(places), 2)), labels[places]))


@memoized
def marked_vote(state: State, features: Features) -> Array:
    return _REGRESSION.votes(state, features)[:, 1]
