"""What a bot gains from its live messages.

    python -m benchmarks.live BOT...

Each BOT is a folder with `train.csv` and `test.csv`, in which `oos` is out of scope. Three times over, 200 test
messages are drawn to add, to calibrate on, or to stand for traffic. Every score is on the other messages.
"""

import csv
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

import study
from benchmarks.common import planned_search, search_here
from study.data.dataset import Row, texts_of
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from study.model.evaluation import evaluate
from study.model.model import Model

_DRAWS, _DRAWN, _ADDED = 3, 200, 100
Found = dict[str, float]


def _searched(**options: Any) -> Path:
    return search_here(*planned_search(seeds=1, **options))


def _written(path: Path, rows: list[Row]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *((row.text, row.label or "oos") for row in rows)])
    return path


def _of_a_draw(bot: Path, first: Model, live: list[Row], scratch: Path, seed: int) -> Found:
    order = np.random.RandomState(seed).permutation(len(live))
    drawn, rest = [live[row] for row in order[:_DRAWN]], [live[row] for row in order[_DRAWN:]]
    file, texts, share = _written(scratch / "drawn.csv", drawn), texts_of(rest), mean(r.label is None for r in live)

    def scores(**options: Any) -> dict[str, Any]:
        model = study.export(scratch / "first", scratch / "model", **options) if options else first
        return evaluate(model.intents, rest, model.predict(texts))

    added = {"add": _written(scratch / "added.csv", drawn[:_ADDED]), "unknown_label": "oos", "reuse": True}
    again = _searched(dataset=bot / "train.csv", out=shutil.copytree(scratch / "first", scratch / str(seed)), **added)
    before, better = scores(), study.export(again, scratch / "model")
    found = {
        "accuracy": before["accuracy"],
        "with 100 added": evaluate(better.intents, rest, better.predict(texts))["accuracy"],
        "with traffic": scores(traffic=file, open_share=share)["accuracy"],
        "calibration error": before["calibration_error"],
    }
    try:
        precise = scores(calibrate=file, min_precision=0.9)
    except study.BadInput as error:
        print(f"{bot.name}, draw {seed}: {error}")
        return found | {"after 200": scores(calibrate=file)["calibration_error"]}
    return (
        found | {"after 200": precise["calibration_error"]} | {key: precise[key] for key in ("precision", "answered")}
    )


def _means(found: list[Found]) -> Found:
    return {key: mean(each[key] for each in found if key in each) for one in found for key in one}


def _show(name: str, found: Found) -> None:
    print(f"{name}: " + ", ".join(f"{key} {value:.1f}" for key, value in found.items()), flush=True)


def main(*bots: str) -> None:
    found = []
    for bot in map(Path, bots):
        with tempfile.TemporaryDirectory() as folder:
            scratch, live = Path(folder), read_rows(bot / "test.csv", Columns())
            first = study.export(_searched(dataset=bot / "train.csv", out=scratch / "first"), scratch / "model")
            found.append(_means([_of_a_draw(bot, first, live, scratch, seed) for seed in range(_DRAWS)]))
        _show(bot.name, found[-1])
    _show("mean", _means(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
