"""The radii as the papers find them: by gradient descent, with one sampled negative for each row."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainers.common.hardware import send
from trainers.detectors.radii_exact import Adjustment
from trainers.features import Features, Point
from trainers.training.loop import Schedule, fit

_WATCHED_CLASSES = 10


class Descent(NamedTuple):
    learning_rate: float
    batch_size: int
    epochs: int
    patience: int
    ties_gain: bool = False
    keeps_last: bool = False
    start_spread: float = 1.0


class BoundaryLoss(nn.Module):
    """CLAB's equation 11. With η = 0 it is ADB's loss, equation 9."""

    def __init__(self, classes: int, adjustment: Adjustment, seed: int, spread: float = 1.0) -> None:
        super().__init__()
        self.raw = nn.Parameter(spread * torch.randn(classes, generator=torch.Generator().manual_seed(seed)))
        self.eta, self.expand, self.shrink = adjustment

    def radii(self) -> np.ndarray:
        return F.softplus(self.raw).detach().cpu().numpy()

    def forward(self, batch: tuple[np.ndarray, np.ndarray, np.ndarray]) -> Tensor:
        labels, own, other = (send(values, self.raw.device) for values in batch)
        radii = F.softplus(self.raw)[labels]
        adjustment = F.relu(other - radii - self.expand) + F.relu(radii + self.shrink - other)
        return ((own - radii).abs() + self.eta * adjustment).mean()


def descend_radii(
    train: Features,
    centres: np.ndarray,
    adjustment: Adjustment,
    settings: Descent,
    seed: int,
    dev_score: Callable[[np.ndarray], float] | None,
) -> tuple[np.ndarray, list[Point]]:
    random, labels = np.random.default_rng(seed), train.labels
    loss = BoundaryLoss(train.classes, adjustment if train.classes > 1 else Adjustment(), seed, settings.start_spread)
    own = np.linalg.norm(train.vectors - centres[labels], axis=1)
    steps = -(-len(train) // settings.batch_size)

    def epoch() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        negatives = _other_class_rows(labels, random)
        for rows in np.array_split(random.permutation(len(train)), steps):
            other = np.linalg.norm(train.vectors[negatives[rows]] - centres[labels[rows]], axis=1)
            yield labels[rows], own[rows], other

    curve = fit(
        loss,
        epoch,
        Schedule(
            settings.epochs,
            steps,
            settings.learning_rate,
            settings.patience,
            ties_gain=settings.ties_gain,
            keeps_last=settings.keeps_last,
        ),
        dev_score=(lambda: dev_score(loss.radii())) if dev_score else None,
        watch=lambda: {f"radius/{i}": float(r) for i, r in enumerate(loss.radii()[:_WATCHED_CLASSES])},
        watch_every=min(steps, 20),
    )
    return loss.radii(), curve


def _other_class_rows(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each row, a uniformly drawn row of another class."""
    counts = np.bincount(labels)
    # In class order, and going round, the other classes' rows are those after a class's last.
    places = np.cumsum(counts)[labels] + random.integers(np.maximum(len(labels) - counts[labels], 1))
    return np.argsort(labels, kind="stable")[places % len(labels)]
