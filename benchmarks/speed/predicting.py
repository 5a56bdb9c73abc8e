"""An exported model's answers, against sentence-transformers only encoding with the same MiniLM."""

from collections.abc import Iterator
from pathlib import Path

import study
from benchmarks.common import sentence_transformer
from benchmarks.models import MINILM
from benchmarks.speed.timing import best_of_turns
from study.data.dataset import texts_of
from study.data.loading import load_dataset


def measure(scratch: Path) -> Iterator[str]:
    # As a user's own file, so with the detector that users get.
    study.run(Path(study.__file__).parent / "data/demo.csv", seeds=1, out=scratch / "study")
    study.export(scratch / "study", scratch / "model")
    ours, theirs = study.load(scratch / "model"), sentence_transformer(MINILM)
    texts = texts_of(load_dataset("banking").dev)
    few = texts[::10]
    one = best_of_turns(3, lambda: [ours.predict(t) for t in few], lambda: [theirs.encode(t) for t in few])
    yield f"one sentence: {1000 * one[0] / len(few):.1f} ms, {one[1] / one[0]:.2f} times as fast"
    batch = best_of_turns(3, lambda: ours.predict(texts), lambda: theirs.encode(texts))
    yield f"{len(texts):,} sentences: {len(texts) / batch[0]:.0f} a second, {batch[1] / batch[0]:.2f} times as fast"
