"""EliDecide's matrices: a class's own rows widen its ellipsoid, and mixtures of several classes' rows narrow it."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.detectors import State
from trainers.features import Features, Point
from trainers.training.loop import Schedule, fit

# The values of its authors' code.
_BATCH_SIZE, _PATIENCE, _WEIGHT_DECAY, _MOST_MIXED = 128, 10, 0.01, 3


class EllipsoidLoss(nn.Module):
    def __init__(self, balls: State, repulsion: float) -> None:
        super().__init__()
        self.centres, self.radii, self.repulsion = (
            torch.tensor(balls["centres"]),
            torch.tensor(balls["radii"]),
            repulsion,
        )
        self.shapes = nn.Parameter(torch.eye(self.centres.shape[1]).repeat(len(self.centres), 1, 1))

    def forward(self, batch: tuple[np.ndarray, np.ndarray, np.ndarray]) -> Tensor:
        own, labels, unknowns = map(torch.from_numpy, batch)
        # [classes, rows]: how far each row lies beyond each ellipsoid.
        offsets = torch.cat([own, unknowns]) - self.centres[:, None]
        beyond = (offsets @ self.shapes.mT).norm(dim=2) - self.radii[:, None]
        widening, beyond = F.relu(beyond[labels, torch.arange(len(own))]).mean(), beyond[:, len(own) :]
        narrowing = F.relu(-beyond) + self.repulsion * (-F.relu(beyond)).exp()
        # Their Adam adds the decay to the gradient, where our loop's would not.
        decay = _WEIGHT_DECAY / 2 * self.shapes.square().sum()
        return widening + narrowing.sum() / max(1, len(unknowns)) + decay


def mixtures(vectors: np.ndarray, labels: np.ndarray, mixing: float, random: np.random.Generator) -> np.ndarray:
    """As many as there are rows, each of one row from two or three classes. None if there is one class."""
    order, counts = np.argsort(labels, kind="stable"), np.unique(labels, return_counts=True)[1]
    classes = random.random((len(labels) * (len(counts) > 1), len(counts))).argsort()[:, :_MOST_MIXED]
    rows = order[(counts.cumsum() - counts)[classes] + random.integers(counts[classes])]
    # Gamma draws, divided by their sum, are Dirichlet's.
    weights = random.gamma(mixing, size=rows.shape).clip(1e-30).astype(np.float32)
    weights *= np.arange(rows.shape[1]) < random.integers(2, _MOST_MIXED + 1, (len(rows), 1))
    return np.einsum("nk,nkw->nw", weights / weights.sum(1, keepdims=True), vectors[rows])


def descend_shapes(
    train: Features,
    balls: State,
    mixing: float,
    repulsion: float,
    rate: float,
    epochs: int,
    seed: int,
    dev_score: Callable[[np.ndarray], float] | None,
) -> tuple[np.ndarray, list[Point]]:
    random, loss, steps = np.random.default_rng(seed), EllipsoidLoss(balls, repulsion), -(-len(train) // _BATCH_SIZE)

    def epoch() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        for rows in np.array_split(random.permutation(len(train)), steps):
            vectors, labels = train.vectors[rows], train.labels[rows]
            yield vectors, labels, mixtures(vectors, labels, mixing, random)

    def shapes() -> np.ndarray:
        return loss.shapes.detach().numpy()

    schedule = Schedule(epochs, steps, rate, _PATIENCE, keeps_last=True)
    curve = fit(loss, epoch, schedule, dev_score=(lambda: dev_score(shapes())) if dev_score else None)
    return shapes(), curve
