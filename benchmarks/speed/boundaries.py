"""Fitting and scoring 1,000 settings of ADBES for 58 classes, against training that MiniLM encoder."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import first_run
from benchmarks.speed.timing import seconds
from study.model.fit import judge_each
from trainers.common.memoize import memoizing
from trainers.scores import score


def measure(scratch: Path) -> Iterator[str]:
    settings, run, workbench = first_run(known_ratio=0.75)
    banking, split, classes = workbench.inputs.datasets["banking"], run.split, len(run.known)
    workbench.frozen_states(settings, "banking", banking.train + banking.dev)
    training_seconds = seconds(lambda: workbench.featurizer(settings, split, 0))
    # As in a fold, the unknown rows are the other intents' training rows.
    fold = replace(run, held_out=split.dev + [row for row in banking.train if row.label not in split.intents])
    drawn, labels = np.random.default_rng(0).uniform([0, 0.5, 0, 0.6], [1, 1.2, 0.5, 0.99], (1001, 4)), fold.labels
    changes = (dict(zip(("eta", "expand", "shrink", "keep"), values, strict=True)) for values in drawn)
    candidates = (settings.model_copy(update={"boundary": settings.boundary.model_copy(update=c)}) for c in changes)
    # The first makes the features.
    next(judged := judge_each(candidates, fold, workbench))

    def try_settings() -> None:
        with memoizing():
            for _, verdict in judged:
                score(labels, verdict.predicted, classes, 0.25)

    spent = seconds(try_settings)
    yield f"{classes} classes: {spent:.1f} s, {spent / training_seconds:.1%} of the training's {training_seconds:.0f} s"
