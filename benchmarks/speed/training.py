"""Training with BERT-base on BANKING, against two plain loops and against the machine's matmul rate."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import first_run
from benchmarks.models import BERT
from benchmarks.speed.baselines import PlainTrainer
from benchmarks.speed.timing import best_of_turns, flops_a_token, matmul_rate, seconds
from study.data.split import labels_of
from trainers.batches import Batches
from trainers.encoders.encoder_training import train_encoder
from trainers.encoders.objective import LabelledStates
from trainers.encoders.states import States
from trainers.encoders.trunk import Trunk
from trainers.pretrained.conversion import load_backbone
from trainers.pretrained.model_files import find_model


def measure(scratch: Path) -> Iterator[str]:
    changes = {"encoder.epochs": 1, "encoder.max_length": 55, "encoder.start_from_means": False}
    settings, fold, workbench = first_run(model=BERT, set=changes)
    hardware, backbone, rows = workbench.hardware, load_backbone(find_model(BERT)), fold.split.train[::2]
    texts, labels = [row.text for row in rows], labels_of(rows, fold.split.intents)
    states = States.of([Trunk(backbone, 1, 55, hardware).encode(texts)]).moved_to(hardware.device)
    train, no_dev = LabelledStates(states, labels), LabelledStates(states.select(np.arange(0)), labels[:0])
    stepped = np.concatenate([batch.rows for batch in Batches(labels, settings.encoder, np.random.default_rng(0))])

    papers = PlainTrainer(BERT, labels.max() + 1, hardware.at_most("fp32"), padded_to=55)
    careful = PlainTrainer(BERT, labels.max() + 1, hardware, padded_to=None)
    by_length = np.array_split(np.argsort(states.lengths), len(rows) // 64)
    # Every fourth batch of a sorted epoch, scaled below by its share of the epoch's padded tokens.
    padded = [len(part) * states.lengths[part].max() for part in by_length]
    some = [careful.prepare([texts[i] for i in part], labels[part].tolist()) for part in by_length[2::4]]
    one = [papers.prepare(texts[:128], labels[:128].tolist())]

    def ours() -> None:
        train_encoder(backbone, settings, train, no_dev, 0, hardware)

    seconds(ours)
    times = best_of_turns(2, ours, lambda: papers.train(one), lambda: careful.train(some))
    rate, papers_rate = len(stepped) / times[0], 128 / times[1]
    careful_rate = len(rows) / (times[2] * sum(padded) / sum(padded[2::4]))
    yield f"ours: {rate:.1f} sentences a second, with KCCL and the engine's start"
    yield f"the papers' way: {papers_rate:.1f}, so ours is {rate / papers_rate:.1f} times as fast"
    yield f"the careful loop: {careful_rate:.1f}, so ours is {rate / careful_rate:.2f} times as fast"

    flops = states.lengths[stepped].sum() * flops_a_token(backbone) / times[0]
    peak = matmul_rate(hardware)
    yield f"work on real tokens: {flops / 1e9:.0f} GFLOP/s, {flops / peak:.0%} of the matmul rate, {peak / 1e9:.0f}"
