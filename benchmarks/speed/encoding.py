"""Encoding texts, against sentence-transformers: by our packed layers, and by the general path."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.common import sentence_transformer
from benchmarks.models import BERT, MINILM
from benchmarks.speed.timing import best_of_turns
from study.data.dataset import texts_of
from study.data.loading import load_dataset
from trainers.common.cache import Cache
from trainers.common.hardware import Hardware
from trainers.encoders.corpus import cached_states
from trainers.encoders.trunk import Trunk
from trainers.pretrained.conversion import load_backbone
from trainers.pretrained.model_files import find_model

_MAX_LENGTH = 55


def _compared(model: str, packed: bool, trained_layers: int, scratch: Path) -> str:
    backbone, theirs = load_backbone(replace(find_model(model), own_layers=packed)), sentence_transformer(model)
    texts, theirs.max_seq_length = texts_of(load_dataset("banking").dev), _MAX_LENGTH
    trunk = Trunk(backbone, trained_layers, _MAX_LENGTH, Hardware.detect())

    def fill() -> None:
        shutil.rmtree(scratch / "fill", ignore_errors=True)
        cached_states(trunk, texts, Cache(scratch / "fill"))

    ours, baseline = best_of_turns(6, fill, lambda: theirs.encode(texts))
    layers = backbone.architecture.depth - trained_layers
    return (
        f"{model}, {'packed' if packed else 'general path'}, {layers} layers: {len(texts) / ours:.0f} sentences "
        f"a second, written and synced; {ours / baseline:.2f} of their time"
    )


def measure(scratch: Path) -> Iterator[str]:
    yield _compared(BERT, True, 1, scratch)
    for model in (BERT, MINILM):
        for packed in (True, False):
            yield _compared(model, packed, 0, scratch)
