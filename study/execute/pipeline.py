"""The cached stages of a run, as a worker computes them: backbone, trunk states, encoder, features."""

import sys
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import torch

from cluster.jobs import RankGroup
from study.data import protocol
from study.data.dataset import texts_of
from study.plan.inputs import StudyInputs
from study.plan.runs import Run
from trainers.common.cache import Cache, Entry
from trainers.common.hardware import Hardware
from trainers.common.keys import key_of
from trainers.detectors.boundary import Boundary, fit_boundary
from trainers.encoders.backbone import Backbone, Trunk
from trainers.encoders.encoder import Encoder
from trainers.encoders.layer import Shape
from trainers.encoders.states import States, cached_states
from trainers.features import Features, Point
from trainers.settings import Settings
from trainers.training import encoder_training, ranks
from trainers.training.cuda_graphs import graphs_wanted
from trainers.training.encoder_training import LabelledStates

_BACKBONE_VERSION = 1


@dataclass(frozen=True)
class TrainingSpec:
    """What an encoder is trained from."""

    dataset: str
    open_set: protocol.OpenSetSplit
    settings: Settings
    seed: int

    @staticmethod
    def of(run: Run, inputs: StudyInputs) -> "TrainingSpec":
        open_set = protocol.open_set_split(inputs.datasets[run.dataset], run.known_ratio, run.labeled_ratio, run.seed)
        return TrainingSpec(run.dataset, open_set, run.settings, run.seed)


class Pipeline:
    def __init__(
        self, inputs: StudyInputs, hardware: Hardware, rank_count: int = 1, rank_group: RankGroup | None = None
    ) -> None:
        self.inputs, self.rank_count, self.rank_group = inputs, rank_count, rank_group
        self.hardware, self.cache = hardware, Cache()
        self._backbones: dict[str, Backbone] = {}
        self._states: dict[tuple[str, str, str], States] = {}
        # What was imported before the plan was made may be older than the files that the plan has the digests of.
        self._own_code_is_current = sys.modules.keys().isdisjoint(inputs.module_bundles)
        self._unpacked = ExitStack()
        for bundle in inputs.module_bundles.values():
            if (folder := str(self._unpacked.enter_context(bundle.opened()))) not in sys.path:
                sys.path.append(folder)

    def backbone(self, model: str) -> Backbone:
        """Cached too, so that most workers never import transformers, and all share one map of the weights."""

        def convert() -> Entry:
            from trainers.encoders.conversion import load_backbone

            with self.inputs.model_bundles[model].opened() as folder:
                made = load_backbone(folder)
            return Entry(made.tensors, {"shape": made.shape.model_dump(), "tokenizer": made.tokenizer_json})

        if model not in self._backbones:
            entry = self.cache.get(key_of("backbone", _BACKBONE_VERSION, self.inputs.models[model].digest), convert)
            self._backbones[model] = Backbone(Shape(**entry.notes["shape"]), entry.tensors, entry.notes["tokenizer"])
        return self._backbones[model]

    def _trunk_key(self, settings: Settings) -> str:
        digest, encoder = self.inputs.models[settings.model].digest, settings.encoder
        return key_of(digest, _BACKBONE_VERSION, encoder.trained_layers, encoder.max_length, asdict(self.hardware))

    def states(self, dataset: str, split: str, settings: Settings) -> States:
        key, encoder = self._trunk_key(settings), settings.encoder
        if (dataset, key, split) not in self._states:
            # Only one dataset's states are held, as they may be on a GPU.
            self._states = {held: states for held, states in self._states.items() if held[:2] == (dataset, key)}
            backbone = self.backbone(settings.model)
            states = cached_states(
                texts_of(getattr(self.inputs.datasets[dataset], split)),
                lambda: Trunk(backbone, encoder.trained_layers, encoder.max_length, self.hardware),
                key,
                self.cache,
            )
            self._states[dataset, key, split] = states.moved_to(self.hardware.device)
        return self._states[dataset, key, split]

    def labelled(self, training: TrainingSpec, split: str, rows: np.ndarray | None = None) -> LabelledStates:
        """By default the open-set split's own rows of train and dev, and all of test."""
        labels = training.open_set.labels(getattr(self.inputs.datasets[training.dataset], split))
        if rows is None:
            rows = np.arange(len(labels)) if split == "test" else getattr(training.open_set, split)
        return LabelledStates(self.states(training.dataset, split, training.settings).select(rows), labels[rows])

    def train(self, training: TrainingSpec) -> Entry | None:
        """With several ranks, all call this at once, and the first returns the weights."""
        train, dev = (self.labelled(training, split) for split in ("train", "dev"))
        backbone = self.backbone(training.settings.model)
        encoder, curve = encoder_training.train_encoder(
            backbone, training.settings, train, dev, training.seed, self.hardware
        )
        weights = {name: tensor.cpu().clone() for name, tensor in encoder.state_dict().items()}
        return None if ranks.rank() else Entry(weights, {"curve": curve})

    def trained(self, training: TrainingSpec) -> "TrainedEncoder":
        settings, open_set, dataset = training.settings, training.open_set, self.inputs.datasets[training.dataset]
        own_loss = self.inputs.cache_digests.get(settings.parts.loss.split(":")[0])
        key = key_of(
            ["encoder", encoder_training.STAGE_VERSION, self._trunk_key(settings), self.rank_count, training.seed],
            # Graphs draw other dropout masks.
            self.hardware.device == "cuda" and graphs_wanted(),
            settings.training_inputs() | {"model": None, "code": own_loss},
            [
                open_set.known,
                [dataset.train[row][:2] for row in open_set.train],
                [dataset.dev[row][:2] for row in open_set.dev],
            ],
        )
        run = self.rank_group.run if self.rank_group else lambda work, *arguments: work(self, *arguments)
        entry = self.cache.get(key, lambda: run(Pipeline.train, training), not own_loss or self._own_code_is_current)
        encoder = Encoder(self.backbone(settings.model), settings, len(open_set.known), self.hardware)
        encoder.load_state_dict(entry.tensors)
        return TrainedEncoder(self, training, encoder, [Point(*point) for point in entry.notes["curve"]])


@dataclass
class TrainedEncoder:
    """An encoder, and its features of the rows of its open-set split."""

    pipeline: Pipeline
    training: TrainingSpec
    encoder: Encoder
    curve: list[Point]

    def features(self, split: str, rows: np.ndarray | None = None, with_dropout: bool = False) -> Features:
        labelled = self.pipeline.labelled(self.training, split, rows)
        return self.encoder.features(labelled.states, labelled.labels, with_dropout)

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
    def test(self) -> Features:
        return self.features("test")

    def boundary(self, settings: Settings) -> Boundary:
        train = self.train_with_dropout if settings.boundary.dropout else self.train
        return fit_boundary(settings.parts, settings.boundary, train, self.dev, self.training.seed)
