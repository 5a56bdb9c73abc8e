"""Fitting and scoring 1,000 settings of ADBES for 58 classes, against training that MiniLM encoder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import first_run
from benchmarks.speed.timing import seconds
from trainers.common.memoize import memoizing
from trainers.scores import score


def measure(scratch: Path) -> Iterator[str]:
    pipeline, training = first_run(known_ratio=0.75)
    for split in ("train", "dev"):
        pipeline.states("banking", (split,), pipeline.stages(training.settings))
    training_seconds = seconds(lambda: pipeline.trained(training))
    trained = pipeline.trained(training)
    # As in a fold, the unknown rows are the other intents' training rows.
    others = np.flatnonzero(training.open_set.labels(pipeline.inputs.datasets["banking"].train) < 0)
    held_out, classes = trained.dev.joined(trained.features("train", others)), trained.train.classes

    def try_settings() -> None:
        with memoizing():
            for values in np.random.default_rng(0).uniform([0, 0.5, 0, 0.6], [1, 1.2, 0.5, 0.99], (1000, 4)):
                changes = dict(zip(("eta", "expand", "shrink", "keep"), values, strict=True))
                boundary = training.settings.boundary.model_copy(update=changes)
                verdict = trained.boundary(training.settings.model_copy(update={"boundary": boundary})).judge(held_out)
                score(held_out.labels, verdict.predicted, classes, 0.25)

    spent = seconds(try_settings)
    yield f"{classes} classes: {spent:.1f} s, {spent / training_seconds:.1%} of the training's {training_seconds:.0f} s"
