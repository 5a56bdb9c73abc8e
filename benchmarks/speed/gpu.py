"""Training on a GPU: against two plain loops and the matmul rate, and with several trials on the one GPU.

It needs no network. The encoder is a BERT-base with random weights, which take as long as trained ones.
On a CPU it runs on a few rows, only to show that it works.
"""

import multiprocessing
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks.models import TINY
from benchmarks.speed.baselines import PlainTrainer
from benchmarks.speed.timing import best_of_turns, flops_a_token, matmul_rate, seconds
from cluster.connection import environment
from cluster.resources import THREAD_VARIABLES, usable_cpus
from study.data.dataset import texts_of
from study.data.loading import load_dataset
from study.data.place import Place
from study.data.protocols import HeldOutDev
from study.data.split import labels_of
from trainers.batches import Batches
from trainers.boundary import fit_boundaries
from trainers.common.arrays import on_host, stacked
from trainers.common.hardware import Hardware
from trainers.common.memoize import memoizing
from trainers.detectors.balls import ADBESSettings
from trainers.encoders.encoder import Encoder
from trainers.encoders.encoder_training import train_encoder
from trainers.encoders.objective import LabelledStates
from trainers.encoders.states import States
from trainers.encoders.trunk import Trunk
from trainers.pretrained.conversion import load_backbone
from trainers.pretrained.model_files import find_model
from trainers.scores import ranking_areas
from trainers.settings import Settings
from trainers.settings.encoder import TrainedLayers
from trainers.training.cuda_graphs import graphs_wanted

_MAX_LENGTH = 55
_SECONDS_OF_SHARING = 6


class _Workload:
    """BANKING's rows at 25 % known, through the trunk."""

    def __init__(self, model: Path, layers: TrainedLayers = 1) -> None:
        self.hardware, self.backbone = Hardware.detect(), load_backbone(find_model(str(model)))
        self.on_gpu, banking = self.hardware.device == "cuda", load_dataset("banking")
        split = HeldOutDev(banking, Place("banking", 0.25), 0).split
        rows = split.train[:: 1 if self.on_gpu else 16]
        self.texts, self.trunk = texts_of(rows), Trunk(self.backbone, layers, _MAX_LENGTH, self.hardware)
        states = States.of([self.trunk.encode(self.texts)]).moved_to(self.hardware.device)
        self.rows = LabelledStates(states, labels_of(rows, split.intents))

    def settings(self, batch_size: int, epochs: int) -> Settings:
        encoder = {"batch_size": batch_size, "epochs": epochs if self.on_gpu else 1, "max_length": _MAX_LENGTH}
        return Settings.model_validate({"encoder": encoder | {"trained_layers": self.trunk.trained}})

    def train(self, settings: Settings, graphs: bool) -> Encoder:
        no_dev = LabelledStates(self.rows.states.select(np.arange(0)), self.rows.labels[:0])
        with environment({"STUDY_CUDA_GRAPHS": str(int(graphs))}):
            return train_encoder(self.backbone, settings, self.rows, no_dev, 0, self.hardware)[0]

    def fold(self) -> None:
        """As in a search: a short training, the rows' features, and 300 boundaries."""
        settings = self.settings(64, 4)
        encoder = self.train(settings, graphs_wanted())
        features = encoder.features_of(encoder.vectors(self.rows.states), self.rows.labels)
        half = features.select(np.arange(len(features) // 2))
        held_out = replace(half, labels=np.where(np.arange(len(half)) % 3, half.labels, -1))
        candidates = [ADBESSettings(eta=eta) for eta in np.linspace(0, 1, 300)]
        with memoizing():
            boundaries = fit_boundaries(settings.parts, candidates, features, half, 0, device=self.hardware.device)
            verdicts = [boundary.judge_on_device(held_out) for boundary in boundaries]
            on_host(ranking_areas(held_out.labels, stacked([verdict.score for verdict in verdicts])))


def _plain_rates(model: Path, work: _Workload) -> list[float]:
    """Sentences a second, the papers' way and in a careful loop."""
    labels, rows = work.rows.labels, np.random.default_rng(0).permutation(len(work.texts))
    papers = PlainTrainer(str(model), labels.max() + 1, work.hardware.at_most("fp32"), padded_to=_MAX_LENGTH)
    careful = PlainTrainer(str(model), labels.max() + 1, work.hardware, padded_to=None)
    epochs = {
        papers: np.split(rows[: len(rows) // 128 * 128], len(rows) // 128),
        careful: np.array_split(np.argsort(work.rows.states.lengths), len(rows) // 64),
    }
    rates = []
    for trainer, parts in epochs.items():
        batches = [trainer.prepare([work.texts[row] for row in part], labels[part].tolist()) for part in parts]
        (spent,) = best_of_turns(3 if work.on_gpu else 1, lambda: trainer.train(batches))  # noqa: B023
        rates.append(sum(map(len, parts)) / spent)
    return rates


def _one_trial(model: Path) -> Iterator[str]:
    work = _Workload(model)
    (papers, careful), peak = _plain_rates(model, work), matmul_rate(work.hardware)
    yield f"the matmul rate: {peak / 1e12:,.2f} TFLOP/s"
    yield f"the papers' way: {papers:,.0f} sentences a second; the careful loop: {careful:,.0f}"
    yield f"the trunk: {len(work.texts) / seconds(lambda: work.trunk.encode(work.texts)):,.0f} sentences a second"
    work.train(work.settings(64, 1), graphs=False)
    cases = list(product((64, 256, 1024), (False, True)))
    for size, graphs in cases if work.on_gpu else cases[:1]:
        settings = work.settings(size, 30)
        batches = Batches(work.rows.labels, settings.encoder, np.random.default_rng(0))
        stepped = np.concatenate([batch.rows for _ in range(settings.encoder.epochs) for batch in batches])
        (spent,) = best_of_turns(2, lambda: work.train(settings, graphs))  # noqa: B023
        rate = len(stepped) / spent
        flops = work.rows.states.lengths[stepped].sum() * flops_a_token(work.backbone) / spent
        yield (
            f"batches of {size}{', as CUDA graphs' if graphs else ''}: {rate:,.0f} sentences a second, "
            f"{rate / papers:.1f} times the papers' way, {rate / careful:.1f} times the careful loop, "
            f"{flops / peak:.1%} of the matmul rate"
        )


def _whole_encoder(model: Path) -> Iterator[str]:
    """As `auto` trains it, in batches of 32."""
    work = _Workload(model, "all")
    settings = work.settings(32, 2)
    steps = settings.encoder.epochs * len(Batches(work.rows.labels, settings.encoder, np.random.default_rng(0)))
    ways = [partial(work.train, settings, graphs) for graphs in (False, True)[: 1 + work.on_gpu]]
    plain, *replayed = best_of_turns(1 + work.on_gpu, *ways)
    yield f"all layers trained: {1000 * plain / steps:.1f} ms a step"
    for spent in replayed:
        yield f"the same as CUDA graphs: {1000 * spent / steps:.1f} ms a step, {plain / spent:.2f} times as fast"


def _trial(model: Path, pipe: Connection) -> None:
    """Answers each deadline with its folds a second until then."""
    transformers.logging.disable_progress_bar()
    work = _Workload(model)
    work.fold()
    pipe.send(0.0)
    while deadline := pipe.recv():
        times = [seconds(work.fold)]
        while time.monotonic() < deadline:
            times.append(seconds(work.fold))
        pipe.send(len(times) / sum(times))


def _sharing(model: Path, hardware: Hardware) -> Iterator[str]:
    counts = [count for count in (1, 2, 4, 8, 16) if count <= usable_cpus()]
    context, on_gpu = multiprocessing.get_context("spawn"), hardware.device == "cuda"
    free = torch.cuda.mem_get_info()[0] if on_gpu else 0
    pipes = []
    with environment(dict.fromkeys(THREAD_VARIABLES, "1")):
        for _ in range(counts[-1]):
            ours, theirs = context.Pipe()
            context.Process(target=_trial, args=(model, theirs), daemon=True).start()
            theirs.close()
            pipes.append(ours)
    for pipe in pipes:
        pipe.recv()
    rates = []
    for count in counts:
        for pipe in pipes[:count]:
            pipe.send(time.monotonic() + _SECONDS_OF_SHARING)
        rates.append(sum(pipe.recv() for pipe in pipes[:count]))
        yield f"{count} at a time: {rates[-1]:.2f} folds a second, {rates[-1] / rates[0]:.2f} times the rate of one"
    if on_gpu:
        yield f"each trial holds {(free - torch.cuda.mem_get_info()[0]) / len(pipes) / 1e9:.1f} GB of the GPU's memory"
    for pipe in pipes:
        pipe.send(None)


def measure(scratch: Path) -> Iterator[str]:
    hardware, model = Hardware.detect(), scratch / "bert-base"
    yield torch.cuda.get_device_name() if hardware.device == "cuda" else "No GPU: these figures mean nothing."
    transformers.BertModel(transformers.BertConfig()).save_pretrained(model)
    transformers.AutoTokenizer.from_pretrained(find_model(TINY).folder).save_pretrained(model)
    yield from _one_trial(model)
    yield from _whole_encoder(model)
    yield from _sharing(model, hardware)
