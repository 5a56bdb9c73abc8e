"""Training on a fold, and judging the rows that it holds out."""

from dataclasses import dataclass

import numpy as np

from study.data.folds import Fold
from study.execute.pipeline import Pipeline, TrainedEncoder, TrainingSpec
from study.searching.scoring import Answers
from trainers.detectors import Verdict
from trainers.features import Features
from trainers.settings import Settings


@dataclass(frozen=True)
class TrainedFold:
    fold: Fold
    trained: TrainedEncoder
    held_out: Features
    """The fold's held rows, and then its unknown ones."""

    @staticmethod
    def of(pipeline: Pipeline, dataset: str, fold: Fold, settings: Settings, seed: int) -> "TrainedFold":
        trained = pipeline.trained(TrainingSpec(dataset, fold.open_set, settings, seed))
        return TrainedFold(fold, trained, trained.features("dev", fold.held_out))

    def verdict(self, settings: Settings) -> Verdict:
        return self.trained.boundary(settings).judge(self.held_out)

    def answers(self, settings: Settings) -> Answers:
        verdict, places = self.verdict(settings), self.fold.places.astype(np.int32)
        return Answers(places[self.held_out.labels], places[verdict.nearest], verdict.score)
