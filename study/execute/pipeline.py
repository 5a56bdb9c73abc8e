"""The cached stages of a run, as a worker computes them: backbone, trunk states, encoder, features."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from cluster.jobs import RankGroup
from study.data import protocol
from study.data.dataset import Row, texts_of
from study.plan.inputs import StudyInputs
from study.plan.runs import Run
from trainers.boundary import Boundary, fit_boundary
from trainers.common.cache import Cache, Entry
from trainers.common.hardware import Hardware
from trainers.common.keys import key_of
from trainers.encoders import encoder_training
from trainers.encoders.encoder import Encoder
from trainers.encoders.encoder_training import LabelledStates
from trainers.encoders.reusing import Reusing
from trainers.encoders.states import FrozenStage, States, cached_states
from trainers.features import Features, Point
from trainers.pretrained.backbone import Backbone
from trainers.pretrained.cached_backbone import cached_backbone
from trainers.settings import Settings
from trainers.training import ranks
from trainers.training.cuda_graphs import graphs_wanted
from trainers.views.torch_featurizer import FrozenStages, TorchFeaturizer

_STAGES_KEPT = 6


@dataclass(frozen=True)
class TrainingSpec:
    """What an encoder is trained from."""

    dataset: str
    open_set: protocol.OpenSetSplit
    settings: Settings
    seed: int

    @staticmethod
    def of(run: Run, inputs: StudyInputs) -> "TrainingSpec":
        dataset, all_rows = inputs.datasets[run.dataset], run.settings.encoder.all_rows
        open_set = protocol.split_at(dataset, run.place, run.seed, all_rows)
        return TrainingSpec(run.dataset, open_set, run.settings, run.seed)


class Pipeline:
    def __init__(
        self, inputs: StudyInputs, hardware: Hardware, rank_count: int = 1, rank_group: RankGroup | None = None
    ) -> None:
        self.inputs, self.rank_count, self.rank_group = inputs, rank_count, rank_group
        self.hardware, self.cache = hardware, Cache()
        self._backbones: dict[tuple[str, bool], Backbone] = {}
        self._states: dict[tuple[str, bool, str, bool], dict[tuple[str, ...], States]] = {}
        self._kept: dict[str, FrozenStage] = {}
        # What was imported before the plan was made may be older than the files that the plan has the digests of.
        self._own_code_is_current = sys.modules.keys().isdisjoint(inputs.module_bundles)
        self._unpacked = ExitStack()
        for bundle in inputs.module_bundles.values():
            if (folder := str(self._unpacked.enter_context(bundle.opened()))) not in sys.path:
                sys.path.append(folder)

    def backbone(self, model: str, is_trained: bool = False) -> Backbone:
        if (model, is_trained) not in self._backbones:
            files, bundle = self.inputs.models[model], self.inputs.model_bundles[model]
            self._backbones[model, is_trained] = cached_backbone(files, bundle.opened, self.cache, is_trained)
        return self._backbones[model, is_trained]

    def backbones(self, settings: Settings) -> list[Backbone]:
        main, *others = settings.models
        return [self.backbone(main, bool(settings.trained_layers)), *map(self.backbone, others)]

    def stages(self, settings: Settings) -> FrozenStages:
        return FrozenStages.of(settings, self.backbones(settings), self.hardware)

    def encode(self, stage: FrozenStage, texts: Sequence[str]) -> States:
        return cached_states(stage, texts, self.cache)

    def kept(self, stage: FrozenStage) -> FrozenStage:
        """An equal stage from lately, with its network ready. Building one costs more than encoding a few texts."""
        stage = self._kept.pop(stage.key, stage)
        self._kept = dict(list(self._kept.items())[1 - _STAGES_KEPT :]) | {stage.key: stage}
        return stage

    def states(self, dataset: str, splits: tuple[str, ...], stages: FrozenStages) -> dict[str, States]:
        """Each stage's output for these splits, one after another, by its key."""
        # Only what is in use is held, as it may be on a GPU.
        wanted = {(dataset, stages.emoji, stage.key, stage is stages.trunk): stage for stage in stages.all}
        self._states = {key: self._states.get(key, {}) for key in wanted}
        for key, stage in wanted.items():
            if splits not in self._states[key]:
                texts = (stages.readable(texts_of(getattr(self.inputs.datasets[dataset], name))) for name in splits)
                device = self.hardware.device if stage is stages.trunk else "cpu"
                earlier = [stages.readable(old) for old in self.inputs.earlier_texts.get(dataset, ())]
                reusing = Reusing(stage, earlier, self.cache) if earlier else stage
                self._states[key][splits] = States.chained([self.encode(reusing, t) for t in texts]).moved_to(device)
        return {stage.key: self._states[key][splits] for key, stage in wanted.items()}

    def labelled(self, training: TrainingSpec, split: str) -> LabelledStates:
        """The open-set split's own rows of train or dev."""
        open_set, stages = training.open_set, self.stages(training.settings)
        states = self.states(training.dataset, open_set.splits(split), stages)[stages.trunk.key]
        labels = open_set.labels(open_set.rows(self.inputs.datasets[training.dataset], split))
        return LabelledStates(states.select(getattr(open_set, split)), labels)

    def train(self, training: TrainingSpec) -> Entry | None:
        """With several ranks, all call this at once, and the first returns the weights."""
        train, dev = (self.labelled(training, split) for split in ("train", "dev"))
        backbone = self.stages(training.settings).trunk.backbone
        encoder, curve = encoder_training.train_encoder(
            backbone, training.settings, train, dev, training.seed, self.hardware
        )
        weights = {name: tensor.cpu().clone() for name, tensor in encoder.learned().items()}
        return None if ranks.rank() else Entry(weights, {"curve": curve})

    def trained(self, training: TrainingSpec) -> "TrainedEncoder":
        settings, open_set, dataset = training.settings, training.open_set, self.inputs.datasets[training.dataset]
        own_loss = self.inputs.cache_digests.get(settings.parts.loss.split(":")[0])
        stages = self.stages(settings)
        key = key_of(
            ["encoder", encoder_training.STAGE_VERSION, stages.trunk.key, self.rank_count, training.seed],
            # Graphs draw other dropout masks.
            self.hardware.device == "cuda" and graphs_wanted(),
            settings.training_inputs() | {"model": None, "code": own_loss},
            [open_set.known, *([row[:2] for row in open_set.rows(dataset, split)] for split in ("train", "dev"))],
        )
        run = self.rank_group.run if self.rank_group else lambda work, *arguments: work(self, *arguments)
        entry = self.cache.get(key, lambda: run(Pipeline.train, training), not own_loss or self._own_code_is_current)
        encoder = Encoder(stages.trunk.backbone, settings, len(open_set.known), self.hardware)
        encoder.load_state_dict(entry.tensors, strict=False)
        featurizer = TorchFeaturizer.fitted(stages, encoder, texts_of(open_set.rows(dataset, "train")))
        return TrainedEncoder(self, training, featurizer, [Point(*point) for point in entry.notes["curve"]])


@dataclass
class TrainedEncoder:
    """An encoder, and its features of the rows of its open-set split."""

    pipeline: Pipeline
    training: TrainingSpec
    featurizer: TorchFeaturizer
    curve: list[Point]

    def rows(self, split: str, chosen: np.ndarray | None) -> tuple[list[Row], np.ndarray]:
        """All that may be chosen, and the chosen: by default the open-set split's own, or all of test."""
        open_set = self.training.open_set
        whole = open_set.source(self.pipeline.inputs.datasets[self.training.dataset], split)
        if chosen is None:
            chosen = np.arange(len(whole)) if split == "test" else getattr(open_set, split)
        return whole, chosen

    def features(self, split: str, rows: np.ndarray | None = None, with_dropout: bool = False) -> Features:
        pipeline, dataset, open_set = self.pipeline, self.training.dataset, self.training.open_set
        whole, rows = self.rows(split, rows)
        states = pipeline.states(dataset, open_set.splits(split), self.featurizer.stages)
        stored = {key: each.select(rows) for key, each in states.items()}
        features = self.featurizer.from_stored(
            [whole[row].text for row in rows],
            stored,
            lambda s, few: pipeline.encode(pipeline.kept(s), few),
            with_dropout,
        )
        return replace(features, labels=open_set.labels(whole)[rows])

    @cached_property
    def train(self) -> Features:
        return self.features("train")

    @cached_property
    def train_with_dropout(self) -> Features:
        torch.manual_seed(self.training.seed)
        return self.features("train", with_dropout=True)

    @cached_property
    def dev(self) -> Features:
        return self.features("dev")

    @cached_property
    def marked(self) -> Features:
        return self.features("dev", self.training.open_set.marked)

    @cached_property
    def test(self) -> Features:
        return self.features("test")

    def boundary(self, settings: Settings) -> Boundary:
        train = self.train_with_dropout if settings.boundary.dropout else self.train
        marked = self.marked if settings.boundary.marked_weight else None
        return fit_boundary(settings.parts, settings.boundary, train, self.dev, self.training.seed, marked)
