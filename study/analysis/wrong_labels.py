"""Finding wrong labels: each row is judged by a kernel regression on all the others."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from study.data.dataset import Dataset, Row
from study.data.split import Split
from study.fitting.fit import fit
from study.fitting.inputs import Inputs
from study.fitting.workbench import Workbench
from trainers.common.hardware import Hardware
from trainers.detectors.kernel import leave_one_out_votes
from trainers.features import Features
from trainers.settings import Settings

_VIEWS = {"trained_layers": 0, "epochs": 0, "words": 0.2, "characters": 0.2, "emoji": True, "normalize": True}
# A smooth fit, which one wrong label does not bend.
_SHARPNESS = 2.0
_RIDGE = 0.5
_NEAR_COPY_COSINE = 0.85
# A larger file is judged in parts, each with some rows of every intent.
_ROWS_AT_ONCE = 5_000
# A row that is alone under its label has no vote of its own, so another intent's must be clear.
_CLEAR_VOTE = 0.5


def check_labels(rows: list[Row], model: str) -> dict[str, Any]:
    """Return the rows whose label looks wrong, worst first, and the pairs of near copies that have different labels."""
    # No intent can be named "", so that stands for out of scope.
    dataset = Dataset("checked", [row._replace(label=row.label or "") for row in rows], [], [], is_users_file=True)
    # Only its features are used, and `msp` costs nothing to fit.
    settings = Settings.model_validate({"method": "ce+msp", "model": model, "encoder": _VIEWS})
    inputs = Inputs(datasets={dataset.name: dataset})
    inputs.add(settings, ())
    fitted = fit(settings, Split(dataset.name, dataset.intents, dataset.train), 0, Workbench(inputs, Hardware.detect()))
    all_features = fitted.examples.features
    order = np.argsort(all_features.labels, kind="stable")
    parts = math.ceil(len(rows) / _ROWS_AT_ONCE)
    suspects = []
    pairs = []
    for part in range(parts):
        indices = np.sort(order[part::parts])
        features = all_features.select(indices)
        described = [_described(rows[index]) for index in indices]
        suspects += [
            described[row] | {"suggested": dataset.intents[other] or None, "margin": round(margin, 3)}
            for row, other, margin in _suspects(features)
        ]
        pairs += [[described[first], described[second]] for first, second in _near_copies(features)]
    return {"suspects": sorted(suspects, key=lambda suspect: -suspect["margin"]), "near_copies": pairs}


def _described(row: Row) -> dict[str, Any]:
    """Return a row's number, text and label, as the findings show it."""
    return {"row": row.number, "text": row.text, "label": row.label}


def _suspects(features: Features) -> Iterator[tuple[int, int, float]]:
    """Yield each row whose own class gets fewer votes than another, with that other class and the gap."""
    votes = leave_one_out_votes(features, _SHARPNESS, _RIDGE)
    rows = np.arange(len(features))
    is_alone = np.bincount(features.labels)[features.labels] == 1
    margins = votes.max(1) - np.where(is_alone, _CLEAR_VOTE, votes[rows, features.labels])
    return ((row, int(votes[row].argmax()), float(margins[row])) for row in np.flatnonzero(margins > 0).tolist())


def _near_copies(features: Features) -> Iterator[tuple[int, int]]:
    """Yield the pairs of a row and its closest row of another class, where the two are very close."""
    cosines = features.vectors @ features.vectors.T
    cosines[features.labels[:, None] == features.labels] = 0
    close = np.flatnonzero(cosines.max(1) > _NEAR_COPY_COSINE).tolist()
    closest = cosines.argmax(1).tolist()
    return iter(sorted({(min(row, closest[row]), max(row, closest[row])) for row in close}))
