"""The two jobs that workers do: a search's trial, fold by fold, and the runs that share an encoder."""

import os
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cluster.jobs import RankGroup
from cluster.resources import Resources
from cluster.versions import all_versions
from study.data import protocol
from study.plan.inputs import StudyInputs
from study.plan.runs import Run
from study.searching.trials import FoldResult, Trial
from study.store.reader import Record
from trainers.common.clock import busy
from trainers.common.keys import canonical_json
from trainers.common.memoize import memoizing
from trainers.scores import score, tally

if TYPE_CHECKING:
    # The driver handles jobs too, and has no other need of torch.
    from study.execute.pipeline import Pipeline, TrainedEncoder


def make_pipeline(inputs: StudyInputs, resources: Resources, rank_group: RankGroup | None) -> "Pipeline":
    from study.execute.pipeline import Pipeline
    from trainers.common.hardware import Hardware

    return Pipeline(inputs, Hardware.of(resources.device), resources.ranks, rank_group)


class _Stopwatch:
    def __init__(self) -> None:
        self.start, self.busy_before = time.perf_counter(), busy.seconds

    def columns(self) -> Record:
        return {
            "seconds": time.perf_counter() - self.start,
            "busy_seconds": busy.seconds - self.busy_before,
            "node": socket.gethostname(),
        }


class TrialJob(Trial):
    def steps(self, pipeline: "Pipeline") -> Iterator[FoldResult]:
        from study.execute.pipeline import TrainingSpec

        search, watch = self.search, _Stopwatch()
        dataset = pipeline.inputs.datasets[search.dataset]
        candidates = [search.space.at(self.proposal | values) for values in search.boundary_candidates()]
        for index, fold in enumerate(protocol.folds(dataset, search.known_ratio, search.seed, search.folds)):
            trained = pipeline.trained(TrainingSpec(search.dataset, fold.open_set, candidates[0], search.seed))
            unknown = trained.features("train", fold.unknown_train).joined(trained.features("dev", fold.unknown_dev))
            held_out = trained.dev.joined(unknown)
            labels, tallies = fold.places[held_out.labels], []
            with memoizing():
                for settings in candidates:
                    predicted = fold.places[trained.boundary(settings).judge(held_out).predicted]
                    tallies.append(tally(labels, predicted, fold.intents, search.open_share))
            yield FoldResult(index, np.array(tallies), watch.columns())


@dataclass(frozen=True)
class RunResult:
    row: Record
    predictions: dict[str, Any]
    curves: list[Record]


@dataclass(frozen=True)
class RunsJob:
    runs: tuple[Run, ...]

    def steps(self, pipeline: "Pipeline") -> Iterator[RunResult]:
        from study.execute.pipeline import TrainingSpec

        trained, made = None, None
        for run in self.runs:
            watch = _Stopwatch()
            # Runs that share an encoder's weights may still differ in how it makes their features.
            making = run.settings.encoder, run.settings.unit_length
            if trained is None or made != making:
                trained, made = pipeline.trained(TrainingSpec.of(run, pipeline.inputs)), making
            yield _test(run, trained, watch)


def _test(run: Run, trained: "TrainedEncoder", watch: _Stopwatch) -> RunResult:
    boundary, test = trained.boundary(run.settings), trained.test
    verdict = boundary.judge(test)
    known, hardware = trained.training.open_set.known, trained.pipeline.hardware
    # UNKNOWN is −1, so it picks the None at the end.
    names = np.array([*known, None], dtype=object)
    predictions = {
        "run_id": [run.id] * len(test),
        "row": np.arange(len(test)),
        "label": names[test.labels].tolist(),
        "predicted": names[verdict.predicted].tolist(),
        "nearest": names[verdict.nearest].tolist(),
        "distance": verdict.distances.min(1).astype(float),
        "score": verdict.score.astype(float),
    }
    stages = {"encoder": trained.curve, "boundary": boundary.detector.curve}
    curves = [{"run_id": run.id, "stage": stage, **p._asdict()} for stage, curve in stages.items() for p in curve]
    if boundary.shift:
        curves.append({"run_id": run.id, "stage": "boundary", "step": 0, "name": "shift", "value": boundary.shift})
    row = {
        **run.identity,
        **score(test.labels, verdict.predicted, len(known))._asdict(),
        **watch.columns(),
        "known_classes": known,
        "device": hardware.device,
        "gpu": os.environ.get("CUDA_VISIBLE_DEVICES") or None,
        "precision": hardware.precision,
        "threads": hardware.threads,
        "ranks": trained.pipeline.rank_count,
        "versions": canonical_json(all_versions()),
    }
    return RunResult(row, predictions, curves)
