"""What workers do for the runs that share an encoder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cluster.jobs import RankGroup
from cluster.resources import Resources
from cluster.versions import all_versions
from study.data import folds, protocol
from study.execute.stopwatch import Stopwatch
from study.plan.inputs import StudyInputs
from study.plan.runs import Run
from study.store.reader import Record
from study.store.scores import run_scores
from trainers.common.keys import canonical_json
from trainers.features import UNKNOWN

if TYPE_CHECKING:
    # The driver handles jobs too, and has no other need of torch.
    from study.execute.pipeline import Pipeline, TrainedEncoder


def make_pipeline(inputs: StudyInputs, resources: Resources, rank_group: RankGroup | None) -> "Pipeline":
    from study.execute.pipeline import Pipeline
    from trainers.common.hardware import Hardware

    return Pipeline(inputs, Hardware.of(resources.device), resources.ranks, rank_group)


@dataclass(frozen=True)
class RunResult:
    row: Record
    predictions: dict[str, Any]
    curves: list[Record]


class _Judged(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    nearest: np.ndarray
    distance: np.ndarray
    score: np.ndarray


@dataclass(frozen=True)
class RunsJob:
    runs: tuple[Run, ...]

    def steps(self, pipeline: "Pipeline") -> Iterator[RunResult]:
        from study.execute.pipeline import TrainingSpec

        trained, made = None, None
        for run in self.runs:
            watch, training = Stopwatch(), TrainingSpec.of(run, pipeline.inputs)
            curves: list[Record] = []
            if cross_validated := "test" in training.open_set.pool:
                judged = _cross_validate(pipeline, run)
            else:
                # Runs that share an encoder's weights may still differ in how it makes their features.
                making = run.settings.encoder, run.settings.unit_length
                if trained is None or made != making:
                    trained, made = pipeline.trained(training), making
                judged, curves = _test(run, trained)
            row = run.identity | watch.columns() | _machine(pipeline) | {"cross_validated": cross_validated}
            yield _result(row, training.open_set.known, judged, curves)


def _test(run: Run, trained: "TrainedEncoder") -> tuple[_Judged, list[Record]]:
    boundary, test = trained.boundary(run.settings), trained.test
    verdict = boundary.judge(test)
    stages = {"encoder": trained.curve, "boundary": boundary.detector.curve}
    curves = [{"run_id": run.id, "stage": stage, **p._asdict()} for stage, curve in stages.items() for p in curve]
    if boundary.shift:
        curves.append({"run_id": run.id, "stage": "boundary", "step": 0, "name": "shift", "value": boundary.shift})
    return _Judged(np.arange(len(test)), test.labels, verdict.nearest, verdict.distances.min(1), verdict.score), curves


def _cross_validate(pipeline: "Pipeline", run: Run) -> _Judged:
    """On the seed's own fold. Rows are drawn, not weighted, to the open share, so the predictions give the scores."""
    from study.execute.validation import TrainedFold

    dataset, settings, seed = pipeline.inputs.datasets[run.dataset], run.settings, run.seed
    whole = protocol.split_at(dataset, run.place._replace(shots=0), seed, all_rows=True)
    whole = whole if settings.boundary.marked_weight else whole.without_marked()
    fold = folds.of_run(dataset, whole, seed).at_share(settings.boundary.open_share, seed)
    fold = fold.with_shots(dataset, run.place.shots, seed) if run.place.shots else fold
    if not len(fold.held):
        return _Judged(*[np.empty(0, int)] * len(_Judged._fields))
    trained = TrainedFold.of(pipeline, dataset.name, fold, settings, seed)
    verdict, labels = trained.verdict(settings), fold.places[trained.held_out.labels]
    return _Judged(fold.held_out, labels, fold.places[verdict.nearest], verdict.distances.min(1), verdict.score)


def _result(row: Record, known: list[str], judged: _Judged, curves: list[Record]) -> RunResult:
    # UNKNOWN is −1, so it picks the None at the end.
    names, predicted = np.array([*known, None], dtype=object), np.where(judged.score > 0, UNKNOWN, judged.nearest)
    predictions: dict[str, Any] = {
        "run_id": [row["run_id"]] * len(predicted),
        "row": judged.rows,
        "label": names[judged.labels].tolist(),
        "predicted": names[predicted].tolist(),
        "nearest": names[judged.nearest].tolist(),
        "distance": judged.distance.astype(float),
        "score": judged.score.astype(float),
    }
    scores = run_scores(judged.labels, predicted, predictions["score"], len(known))
    return RunResult(row | scores | {"known_classes": known}, predictions, curves)


def _machine(pipeline: "Pipeline") -> Record:
    return {
        "device": pipeline.hardware.device,
        "gpu": os.environ.get("CUDA_VISIBLE_DEVICES") or None,
        "precision": pipeline.hardware.precision,
        "threads": pipeline.hardware.threads,
        "ranks": pipeline.rank_count,
        "versions": canonical_json(all_versions()),
    }
