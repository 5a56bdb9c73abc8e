"""The cached stages of a run, as a worker computes them: backbone, trunk states, encoder, features."""

import sys
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import torch

from cluster.jobs import Crew
from study.data import protocol
from study.data.dataset import texts_of
from study.work.runs import Run
from study.work.supplies import Supplies
from trainers import ranks, stage1
from trainers.backbone import Backbone, Trunk
from trainers.cache import Cache, Entry
from trainers.encoder import Encoder
from trainers.features import Features, Point
from trainers.hardware import Hardware
from trainers.keys import key_of
from trainers.layer import Shape
from trainers.settings import Settings
from trainers.stage1 import Labelled
from trainers.stage2 import Boundary, fit_boundary
from trainers.states import States, cached_states

_BACKBONE_VERSION = 1


@dataclass(frozen=True)
class Training:
    """What an encoder is trained from."""

    dataset: str
    draw: protocol.Draw
    settings: Settings
    seed: int

    @staticmethod
    def of(run: Run, supplies: Supplies) -> "Training":
        draw = protocol.draw(supplies.datasets[run.dataset], run.known_ratio, run.labeled_ratio, run.seed)
        return Training(run.dataset, draw, run.settings, run.seed)


class Workshop:
    def __init__(self, supplies: Supplies, hardware: Hardware, rank_count: int = 1, crew: Crew | None = None) -> None:
        self.supplies, self.rank_count, self.crew = supplies, rank_count, crew
        self.hardware, self.cache = hardware, Cache()
        self._backbones: dict[str, Backbone] = {}
        self._states: dict[tuple[str, str, str], States] = {}
        self._unpacked = ExitStack()
        for parcel in supplies.module_parcels.values():
            sys.path.append(str(self._unpacked.enter_context(parcel.opened())))

    def backbone(self, model: str) -> Backbone:
        """Cached too, so that most workers never import transformers, and all share one map of the weights."""

        def convert() -> Entry:
            from trainers.families import load_backbone

            with self.supplies.model_parcels[model].opened() as folder:
                made = load_backbone(folder)
            return Entry(made.tensors, {"shape": made.shape.model_dump(), "tokenizer": made.tokenizer_json})

        if model not in self._backbones:
            entry = self.cache.get(key_of("backbone", _BACKBONE_VERSION, self.supplies.models[model].digest), convert)
            self._backbones[model] = Backbone(Shape(**entry.notes["shape"]), entry.tensors, entry.notes["tokenizer"])
        return self._backbones[model]

    def _trunk_key(self, settings: Settings) -> str:
        digest, encoder = self.supplies.models[settings.model].digest, settings.encoder
        return key_of(digest, _BACKBONE_VERSION, encoder.trained_layers, encoder.max_length, asdict(self.hardware))

    def states(self, dataset: str, split: str, settings: Settings) -> States:
        key, encoder = self._trunk_key(settings), settings.encoder
        if (dataset, key, split) not in self._states:
            # Only one dataset's states are held, as they may be on a GPU.
            self._states = {held: states for held, states in self._states.items() if held[:2] == (dataset, key)}
            backbone = self.backbone(settings.model)
            states = cached_states(
                texts_of(getattr(self.supplies.datasets[dataset], split)),
                lambda: Trunk(backbone, encoder.trained_layers, encoder.max_length, self.hardware),
                key,
                self.cache,
            )
            self._states[dataset, key, split] = states.near(self.hardware.device)
        return self._states[dataset, key, split]

    def labelled(self, training: Training, split: str, rows: np.ndarray | None = None) -> Labelled:
        """By default the draw's own rows of train and dev, and all of test."""
        labels = training.draw.labels(getattr(self.supplies.datasets[training.dataset], split))
        if rows is None:
            rows = np.arange(len(labels)) if split == "test" else getattr(training.draw, split)
        return Labelled(self.states(training.dataset, split, training.settings).select(rows), labels[rows])

    def train(self, training: Training) -> Entry | None:
        """With several ranks, all call this at once, and the first returns the weights."""
        train, dev = (self.labelled(training, split) for split in ("train", "dev"))
        backbone = self.backbone(training.settings.model)
        encoder, curve = stage1.train_encoder(backbone, training.settings, train, dev, training.seed, self.hardware)
        weights = {name: tensor.cpu().clone() for name, tensor in encoder.state_dict().items()}
        return None if ranks.rank() else Entry(weights, {"curve": curve})

    def trained(self, training: Training) -> "Trained":
        settings, draw, dataset = training.settings, training.draw, self.supplies.datasets[training.dataset]
        own_loss = self.supplies.module_digests.get(settings.parts.loss.split(":")[0])
        key = key_of(
            ["encoder", stage1.STAGE_VERSION, self._trunk_key(settings), self.rank_count, training.seed],
            settings.training_inputs() | {"model": None, "code": own_loss},
            [
                draw.known,
                [dataset.train[row][:2] for row in draw.train],
                [dataset.dev[row][:2] for row in draw.dev],
            ],
        )
        run = self.crew.run if self.crew else lambda work, *arguments: work(self, *arguments)
        entry = self.cache.get(key, lambda: run(Workshop.train, training))
        encoder = Encoder(self.backbone(settings.model), settings, len(draw.known), self.hardware)
        encoder.load_state_dict(entry.tensors)
        return Trained(self, training, encoder, [Point(*point) for point in entry.notes["curve"]])


@dataclass
class Trained:
    """An encoder, and its features of the rows that it was drawn with."""

    workshop: Workshop
    training: Training
    encoder: Encoder
    curve: list[Point]

    def features(self, split: str, rows: np.ndarray | None = None, with_dropout: bool = False) -> Features:
        labelled = self.workshop.labelled(self.training, split, rows)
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
