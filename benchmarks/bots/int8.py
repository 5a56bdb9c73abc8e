"""int8 against torch on bots' test messages, with the search's winner on all-MiniLM-L6-v2.

python -m benchmarks.bots.int8 BOT...
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import study
from benchmarks.common import planned_search, search_here
from benchmarks.models import MINILM
from study.analysis.evaluation import are_right
from study.data.dataset import texts_of
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows


def compared(bot: Path, scratch: Path) -> np.ndarray:
    folder = search_here(*planned_search(dataset=bot / "train.csv", model=MINILM, seeds=1, out=scratch / "out"))
    rows, answers, accuracies = read_rows(bot / "test.csv", Columns()), [], []
    for onnx in (None, "int8"):
        model = study.export(folder, scratch / "model", onnx=onnx)
        answers.append(model.predict(texts_of(rows)))
        accuracies.append(100 * are_right(model.intents, rows, answers[-1]).mean())
    same = 100 * np.mean([one.intent == other.intent for one, other in zip(*answers, strict=True)])
    return np.array([same, *accuracies, sum(path.stat().st_size for path in (scratch / "model").iterdir()) / 1e6])


def main(*bots: str) -> None:
    line, found = "{}: the same answer on {:.1f}%; accuracy {:.2f} with torch, {:.2f} with int8; {:.1f} MB", []
    for bot in map(Path, bots):
        with tempfile.TemporaryDirectory() as scratch:
            found.append(compared(bot, Path(scratch)))
        print(line.format(bot.name, *found[-1]), flush=True)
    print(line.format("mean", *np.mean(found, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
