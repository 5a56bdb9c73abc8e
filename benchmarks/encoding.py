"""Filling the trunk cache with BERT-base, against sentence-transformers encoding the same texts."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import first_run, sentence_transformer
from benchmarks.models import BERT
from benchmarks.timing import best_of_turns
from study.data.dataset import texts_of
from trainers.common.cache import Cache
from trainers.encoders.backbone import Trunk
from trainers.encoders.states import cached_states


def measure(scratch: Path) -> Iterator[str]:
    pipeline, _ = first_run(model=BERT)
    backbone, theirs = pipeline.backbone(BERT), sentence_transformer(BERT)
    texts = texts_of(pipeline.inputs.datasets["banking"].dev)
    trunk, theirs.max_seq_length = Trunk(backbone, 1, 55, pipeline.hardware), 55

    def fill() -> None:
        shutil.rmtree(scratch / "fill", ignore_errors=True)
        cached_states(texts, lambda: trunk, "key", Cache(scratch / "fill"))

    ours, baseline = best_of_turns(2, fill, lambda: theirs.encode(texts))
    frozen = len(trunk.layers) / backbone.shape.depth
    yield f"ours: {len(texts) / ours:.1f} sentences a second, written and synced; theirs: {len(texts) / baseline:.1f}"
    yield f"{baseline / ours:.2f} times as fast; {frozen * baseline / ours:.2f} for each layer, as we run one fewer"
