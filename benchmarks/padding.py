"""What pooling over padding does to ADB's or CLAB's test F1, with a BERT. It diagnoses, and chooses nothing.

    python -m benchmarks.padding STUDY RUN_ID...

ADB's released code takes the mean over all `max_length` places. So does CLAB's, once its encoder is trained.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

from benchmarks.departures import F1s, f1s, f1s_of, print_variations
from benchmarks.repeating import again, chosen_runs
from study.data.dataset import texts_of
from study.execute.pipeline import TrainedEncoder, TrainingSpec
from study.store.reader import Record
from trainers.common.keys import key_of
from trainers.encoders.encoder import Encoder
from trainers.encoders.encoder_training import LabelledStates, train_encoder
from trainers.encoders.network import Network
from trainers.encoders.own_network import OwnNetwork
from trainers.encoders.states import Encoded
from trainers.encoders.token_layouts import PaddedBlock
from trainers.encoders.trunk import Trunk
from trainers.pretrained.backbone import Backbone

ROWS_AT_ONCE = 32


def with_padding_kept(real: Tensor) -> PaddedBlock:
    """Every place gets a state, and only the real ones are attended to. `real` is [sentences, places]."""
    return PaddedBlock(real, torch.arange(real.numel(), device=real.device))


class PaddedTrunk:
    """Gives every text `max_length` states. One more column is 1 at its real tokens."""

    def __init__(self, trunk: Trunk) -> None:
        self.trunk, self.key = trunk, key_of("padded", trunk.key)
        self.padding = Tokenizer.from_str(trunk.tokenizer.tokenizer_json).token_to_id("[PAD]")

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Encoded:
        trunk: Any = self.trunk
        places = trunk.tokenizer.max_length
        ids = torch.tensor([row + [self.padding] * (places - len(row)) for row in trunk.tokenizer.ids(texts)])
        parts = []
        for rows in ids.to(trunk.hardware.device).split(ROWS_AT_ONCE):
            real = rows != self.padding
            states = trunk._network(rows.flatten(), with_padding_kept(real))
            parts.append(torch.cat([states, real.view(-1, 1)], 1).to("cpu", trunk.hardware.dtype))
        rows = torch.arange(len(texts))
        return {"states": torch.cat(parts), "starts": rows * places, "lengths": torch.full_like(rows, places)}


class PaddedNetwork(OwnNetwork):
    """The layers above a `PaddedTrunk`."""

    def forward(self, tokens: Tensor, layout: Any) -> Tensor:
        real = torch.cat([block for block, _ in layout.blocks(tokens[:, -1])]).bool()
        return super().forward(tokens[:, :-1], with_padding_kept(real))


class PaddedBackbone(Backbone):
    @property
    def network(self) -> type[Network]:
        return PaddedNetwork


def padded_states(trained: TrainedEncoder, split: str) -> LabelledStates:
    whole, chosen = trained.rows(split, None)
    rows = [whole[row] for row in chosen]
    states = trained.pipeline.encode(PaddedTrunk(trained.featurizer.stages.trunk), texts_of(rows))
    return LabelledStates(states, trained.training.open_set.labels(rows))


def padded_encoder(trained: TrainedEncoder, train_again: bool) -> Encoder:
    settings, hardware = trained.training.settings, trained.pipeline.hardware
    backbone = PaddedBackbone(**vars(trained.featurizer.stages.trunk.backbone))
    if train_again:
        train, dev = padded_states(trained, "train"), padded_states(trained, "dev")
        return train_encoder(backbone, settings, train, dev, trained.training.seed, hardware)[0]
    encoder = Encoder(backbone, settings, len(trained.training.open_set.known), hardware)
    encoder.load_state_dict(trained.featurizer.encoder.state_dict())
    return encoder


def padded_f1s(trained: TrainedEncoder, train_again: bool) -> F1s:
    encoder, training = padded_encoder(trained, train_again), trained.training
    train, dev, test = (padded_states(trained, split) for split in ("train", "dev", "test"))
    torch.manual_seed(training.seed)
    return f1s(
        training,
        encoder.features(train.states, train.labels, with_dropout=True),
        encoder.features(dev.states, dev.labels),
        encoder.features(test.states, test.labels),
    )


def variations(stored: Record) -> Iterator[tuple[str, F1s]]:
    run, pipeline = again(stored)
    usual = pipeline.trained(TrainingSpec.of(run, pipeline.inputs))
    yield "as it is", f1s_of(usual, usual.train_with_dropout)
    yield "pooled over padding, after training", padded_f1s(usual, train_again=False)
    if stored["method"] == "adb":
        yield "pooled over padding, in training too", padded_f1s(usual, train_again=True)


if __name__ == "__main__":
    for stored in chosen_runs(*sys.argv[1:]):
        print_variations(stored, variations(stored))
