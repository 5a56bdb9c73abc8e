"""EliDecide's detector: an ellipsoid around each class's centre. The score is ‖A (x − centre)‖ / radius − 1."""

import numpy as np
from pydantic import Field

from trainers.common.memoize import memoized
from trainers.detectors import Detector, DetectorSettings, State, Verdict, nearest_of
from trainers.detectors.geometry import class_centres, distances_between, lengths, vectors_by_class
from trainers.errors import WorkFailed
from trainers.features import Features, Point
from trainers.scores import score

# With their gradients and Adam's moments, these take 2 GB. CLINC150 with BERT-base has 88 million.
MOST_ENTRIES = 128_000_000
_SMALLEST_RADIUS = 1e-3


class EllipsoidsSettings(DetectorSettings):
    mixing: float = Field(
        0.6, gt=0, description="α of the Dirichlet weights that mix rows into synthetic unknown ones."
    )
    repulsion: float = Field(
        0.5, ge=0, description="β, how hard a synthetic row still pushes from outside an ellipsoid."
    )
    shape_rate: float = Field(1e-3, gt=0, description="Adam's learning rate for the ellipsoids.")
    shape_epochs: int = Field(100, ge=1, description="The most epochs for the ellipsoids.")


class Ellipsoids(Detector):
    settings: EllipsoidsSettings

    def fit(self, train: Features, dev: Features) -> State:
        if (entries := train.classes * train.vectors.shape[1] ** 2) > MOST_ENTRIES:
            raise WorkFailed(
                f"The ellipsoids would have {entries:,} numbers, and the limit is {MOST_ENTRIES:,}. "
                "Use narrower features, as without encoder.words and encoder.characters, or another detector."
            )
        own = self.settings
        state, self.curve = _fitted(train, dev, own.mixing, own.repulsion, own.shape_rate, own.shape_epochs, self.seed)
        return state

    def judge(self, state: State, features: Features) -> Verdict:
        return _remembered_verdict(state, features)


@memoized
def _fitted(
    train: Features, dev: Features, mixing: float, repulsion: float, rate: float, epochs: int, seed: int
) -> tuple[State, list[Point]]:
    from trainers.detectors.ellipsoids_descent import descend_shapes

    centres = class_centres(train, False)
    means = [lengths(own - centre).mean() for own, centre in zip(vectors_by_class(train), centres, strict=True)]
    balls = {"centres": centres, "radii": np.array(means, np.float32).clip(_SMALLEST_RADIUS)}

    def dev_f1(shapes: np.ndarray) -> float:
        return score(dev.labels, _verdict(balls | {"shapes": shapes}, dev).predicted, dev.classes).f1_all or 0.0

    shapes, curve = descend_shapes(train, balls, mixing, repulsion, rate, epochs, seed, dev_f1 if len(dev) else None)
    return balls | {"shapes": shapes}, curve


def _verdict(state: State, features: Features) -> Verdict:
    distances = distances_between(features.vectors, state["centres"])
    nearest, stretched = nearest_of(distances), np.zeros(len(features), np.float32)
    for index in np.unique(nearest):
        rows = nearest == index
        stretched[rows] = lengths((features.vectors[rows] - state["centres"][index]) @ state["shapes"][index].T)
    return Verdict(distances, stretched / state["radii"][nearest] - 1)


_remembered_verdict = memoized(_verdict)
