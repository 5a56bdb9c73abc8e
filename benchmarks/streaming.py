"""The peak memory of `study predict` on twenty thousand rows and on two million, from CSV to Parquet.

The model is a random BERT of one narrow layer, so that the rows would be most of the memory if any were held.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq
import transformers

import study
from benchmarks.common import ROOT

_ROWS = (20_000, 2_000_000)
_INTENTS = {"alarm": ("wake", "ring", "six"), "music": ("play", "song", "loud")}
_WORDS = [word for words in _INTENTS.values() for word in words]
# A new process inherits its parent's peak in `ru_maxrss`, so the command reads its own from the kernel.
_COMMAND_WITH_PEAK = """
import atexit, pathlib, re, time
from study.cli import main
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
atexit.register(lambda: print(peak(), time.process_time()))
main()
"""


def _small_model(scratch: Path) -> Path:
    """Fit and save a model of two intents on a random encoder."""
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_WORDS]
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    transformers.set_seed(0)
    encoder = scratch / "encoder"
    transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(encoder)
    (encoder / "vocab.txt").write_text("\n".join(vocabulary))
    rows = [(f"{a} {b}", intent) for intent, words in _INTENTS.items() for a in words for b in words]
    texts, labels = zip(*rows, strict=True)
    only_the_encoder = {"encoder.words": 0, "encoder.characters": 0, "encoder.respell": False}
    return study.OpenIntentClassifier(encoder, settings=only_the_encoder).fit(texts, labels).save(scratch / "model")


def _write_messages(path: Path, rows: int) -> None:
    """Write a table in which no two texts are the same, so that a cache of texts would show."""
    with path.open("w") as file:
        file.write("id,text\n")
        for number in range(rows):
            file.write(f"{number},{_WORDS[number % len(_WORDS)]} {number}\n")


def measure(scratch: Path) -> Iterator[str]:
    model = _small_model(scratch)
    messages = scratch / "messages.csv"
    answers = scratch / "answers.parquet"
    for rows in _ROWS:
        _write_messages(messages, rows)
        options = ["--input", messages, "--keep-columns", "--output", answers, "--device", "cpu"]
        line = [sys.executable, "-c", _COMMAND_WITH_PEAK, "predict", model, *options]
        kibibytes, seconds = subprocess.check_output(list(map(str, line)), cwd=ROOT, text=True).split()
        written = pq.read_metadata(answers).num_rows
        yield f"{written:,} answers: a peak of {int(kibibytes) * 1024 / 1e6:.0f} MB, in {float(seconds):.0f} s of CPU"
