"""The sizes and speeds in the table of docs/encoders.md.

    python -m benchmarks.encoders MODEL...

Each encoder stays frozen, under the estimator's default views and detector. The time is the CPU time in which one
thread predicts one of the demo's sentences. It leaves out the waits for a core, but a busy machine still raises it.
"""

import sys
import time

import study
from study.data.dataset import texts_of
from study.data.loading import load_dataset
from study.model.model import Model
from trainers.common.hardware import Hardware
from trainers.pretrained.model_files import find_model

_TEXTS = 40
_ROUNDS = 3


def download_megabytes(name: str) -> float:
    """Return the size of a model's weights, configuration and tokenizer."""
    return sum(path.stat().st_size for path in find_model(name).files.values()) / 1e6


def milliseconds_a_text(model: Model, texts: list[str]) -> float:
    """Return the mean CPU time to predict one text alone, in the fastest of a few rounds."""
    rounds = []
    for _ in range(_ROUNDS):
        start = time.process_time()
        for text in texts:
            model.predict(text)
        rounds.append(time.process_time() - start)
    return 1000 * min(rounds) / len(texts)


def main(names: list[str]) -> None:
    """Print the hardware, and then each model's size and speed."""
    if not names:
        sys.exit(__doc__)
    demo = load_dataset("demo")
    labels = [row.label for row in demo.dev]
    hardware = Hardware.detect()
    print(f"{hardware.processor}, {hardware.precision}")
    for name in names:
        model = study.OpenIntentClassifier(name).fit(texts_of(demo.dev), labels).model_
        milliseconds = milliseconds_a_text(model, texts_of(demo.test)[:_TEXTS])
        print(f"{name}: {download_megabytes(name):,.0f} MB, {milliseconds:.1f} ms a sentence", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
