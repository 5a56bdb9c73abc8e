"""What workers do for the runs that share an encoder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from cluster.jobs import RankGroup
from cluster.resources import Resources
from cluster.versions import all_versions
from study.data.protocols import Protocol, protocol_of
from study.data.split import Fold
from study.execute.stopwatch import Stopwatch
from study.fitting.inputs import Inputs
from study.plan.runs import Run
from study.store.reader import Record
from study.store.scores import run_scores
from study.text import count
from trainers.common.keys import canonical_json
from trainers.detectors import Verdict

if TYPE_CHECKING:
    # The driver handles jobs too, and has no other need of torch.
    from study.fitting.workbench import Workbench
    from study.model.model import Model


def make_workbench(inputs: Inputs, resources: Resources, rank_group: RankGroup | None) -> "Workbench":
    """Build the workbench on which a worker with these resources fits its models."""
    from study.fitting.workbench import Workbench
    from trainers.common.hardware import Hardware

    hardware = Hardware.of(resources.device)
    if not rank_group:
        return Workbench(inputs, hardware, resources.ranks)
    return Workbench(inputs, hardware, resources.ranks, rank_group.run, rank_group.resources.device)


@dataclass(frozen=True)
class RunResult:
    """A worker sends this back for one run: its rows for `runs`, `predictions` and `curves`."""

    row: Record
    predictions: dict[str, Any]
    curves: list[Record]


@dataclass(frozen=True)
class RunsJob:
    """This job does runs that share an encoder, one in each step."""

    runs: tuple[Run, ...]

    def __str__(self) -> str:
        more = f" and {count(len(self.runs) - 1, 'other run')}" if len(self.runs) > 1 else ""
        return f"Seed {self.runs[0].seed} of {self.runs[0]}{more}"

    def steps(self, workbench: "Workbench") -> Iterator[RunResult]:
        """Fit and score each run in turn, and yield its result."""
        from study.fitting.fit import judge_each

        def scoring(run: Run) -> tuple[Protocol, float, str | None]:
            """Return a key that is equal for runs that can be judged together, on the same rows."""
            protocol = protocol_of(workbench.inputs.datasets[run.dataset], run.place, run.seed, run.settings)
            # A run that tunes its boundary stands alone, so that a fault in that is not another run's.
            return protocol, run.settings.boundary.open_share, run.id if run.tuner else None

        for (protocol, open_share, _), group in groupby(self.runs, scoring):
            runs = list(group)
            fold = protocol.scored(open_share)
            settings = (run.tuner.tuned(run.seed, workbench) if run.tuner else run.settings for run in runs)
            judged = judge_each(settings, fold, workbench)
            for run in runs:
                row = dict(run.identity)
                watch = Stopwatch()
                curves = []
                verdict = Verdict(np.empty((0, 1)), np.empty(0))
                if fold.held_out:
                    model, verdict = next(judged)
                    row["settings"] = canonical_json(model.settings.model_dump())
                    # A fold's model is not the one that is exported.
                    if not protocol.is_cross_validated:
                        curves = _curve_rows(run, model)
                row |= watch.columns() | _machine_columns(workbench)
                row["cross_validated"] = protocol.is_cross_validated
                yield _scored_result(row, fold, verdict, curves)


def _curve_rows(run: Run, model: "Model") -> list[Record]:
    """Return a row of `curves` for each point in the training of the model's encoder and boundary."""
    rows = []
    for stage, curve in (("encoder", model.curve), ("boundary", model.boundary.curve)):
        rows += [{"run_id": run.id, "stage": stage, **point._asdict()} for point in curve]
    return rows


def _scored_result(row: Record, fold: Fold, verdict: Verdict, curves: list[Record]) -> RunResult:
    """Score a run's verdict on the fold, and return its row with those scores, its predictions and curves."""
    # These number the intents among all known ones, with those that the fold hides.
    labels = fold.places[fold.labels]
    nearest = fold.places[verdict.nearest]
    predicted = fold.places[verdict.predicted]
    # UNKNOWN is −1, so it picks the None at the end.
    names = np.array([*fold.known, None], dtype=object)
    predictions: dict[str, Any] = {
        "run_id": [row["run_id"]] * len(predicted),
        "row": fold.numbers,
        "label": names[labels].tolist(),
        "predicted": names[predicted].tolist(),
        "nearest": names[nearest].tolist(),
        "distance": verdict.distances.min(1).astype(float),
        "score": verdict.score.astype(float),
    }
    scores = run_scores(labels, predicted, predictions["score"], len(fold.known))
    return RunResult(row | scores | {"known_classes": fold.known}, predictions, curves)


def _machine_columns(workbench: "Workbench") -> Record:
    """Return the columns of `runs` that say on which hardware and library versions a run was made."""
    return {
        "device": workbench.hardware.device,
        "processor": workbench.hardware.processor,
        "gpu": os.environ.get("CUDA_VISIBLE_DEVICES") or None,
        "precision": workbench.hardware.precision,
        "threads": workbench.hardware.threads,
        "ranks": workbench.rank_count,
        "versions": canonical_json(all_versions()),
    }
