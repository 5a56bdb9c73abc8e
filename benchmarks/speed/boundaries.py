"""Fitting and scoring 1,000 settings of ADBES for 58 classes, against training that MiniLM encoder."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import first_run
from benchmarks.speed.timing import seconds
from study.fitting.fit import judge_each, judge_together
from trainers.scores import ranking_areas


def measure(scratch: Path) -> Iterator[str]:
    settings, run, workbench = first_run(known_ratio=0.75)
    banking, split, classes = workbench.inputs.datasets["banking"], run.split, len(run.known)
    workbench.frozen_states(settings, split, banking.train + banking.dev)
    training_seconds = seconds(lambda: workbench.featurizer(settings, split, 0))
    # As in a fold, the unknown rows are the other intents' training rows.
    fold = replace(run, held_out=split.dev + [row for row in banking.train if row.label not in split.intents])
    drawn, labels = np.random.default_rng(0).uniform([0, 0.5, 0], [1, 1.2, 0.5], (1000, 3)), fold.labels
    changes = (dict(zip(("eta", "expand", "shrink"), values, strict=True), keep=None) for values in drawn)
    candidates = (settings.model_copy(update={"boundary": settings.boundary.model_copy(update=c)}) for c in changes)
    # This encodes the held-out rows.
    next(judge_each([settings], fold, workbench))

    def try_settings() -> None:
        _, nearest, scores = judge_together(list(candidates), fold, workbench)
        ranking_areas(labels, scores, nearest)

    spent = seconds(try_settings)
    yield f"{classes} classes: {spent:.1f} s, {spent / training_seconds:.1%} of the training's {training_seconds:.0f} s"
