"""What a bot gains from its live messages.

    python -m benchmarks.live BOT...

Each BOT is a folder with `train.csv` and `test.csv`, in which `oos` is out of scope. Three times over, 200 test
messages are drawn to add, to calibrate on, or to stand for traffic. Every score is on the other messages.
"""

import csv
import random
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

import study
from benchmarks.common import search_here
from study.data.columns import Columns
from study.data.dataset import Row, texts_of
from study.data.reading import read_rows
from study.execute.pipeline import Pipeline
from study.inference.classifier import Classifier
from study.inference.evaluation import evaluate
from study.plan.earlier import set_aside
from study.plan.planning import make_plan
from study.requests import SearchRequest
from trainers.common.hardware import Hardware

_DRAWS, _DRAWN, _ADDED = 3, 200, 100


def _searched(**options: Any) -> Path:
    plan = make_plan(SearchRequest.of({"seeds": 1} | options))
    if plan.is_update:
        set_aside(plan.folder)
    search_here(plan, Pipeline(plan.inputs, Hardware.detect()))
    return plan.folder


def _written(path: Path, rows: list[Row]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *(row[:2] for row in rows)])
    return path


def _scores(model: Classifier, rows: list[Row]) -> dict[str, Any]:
    return evaluate(model.intents, rows, model.predict(texts_of(rows)))


def _of_a_draw(bot: Path, first: Classifier, scratch: Path, seed: int) -> dict[str, float]:
    live = read_rows(bot / "test.csv", Columns())
    random.Random(seed).shuffle(live)
    drawn, rest, model = _written(scratch / "drawn.csv", live[:_DRAWN]), live[_DRAWN:], scratch / "model"
    added = {"add": _written(scratch / "added.csv", live[:_ADDED]), "unknown_label": "oos", "reuse": True}
    again = _searched(dataset=bot / "train.csv", out=shutil.copytree(scratch / "first", scratch / str(seed)), **added)
    before, share = _scores(first, rest), mean(row.label == "oos" for row in live)
    precise = _scores(study.export(scratch / "first", model, calibrate=drawn, min_precision=0.9), rest)
    return {
        "accuracy": before["accuracy"],
        "with 100 added": _scores(study.export(again, model), rest)["accuracy"],
        "with traffic": _scores(study.export(scratch / "first", model, traffic=drawn, open_share=share), rest)[
            "accuracy"
        ],
        "calibration error": before["calibration_error"],
        "after 200": precise["calibration_error"],
        "precision": precise["precision"],
        "answered": precise["answered"],
    }


def _show_means(name: str, found: list[dict[str, float]]) -> None:
    print(f"{name}: " + ", ".join(f"{key} {mean(each[key] for each in found):.1f}" for key in found[0]), flush=True)


def main(*bots: str) -> None:
    found = []
    for bot in map(Path, bots):
        with tempfile.TemporaryDirectory() as scratch:
            first = study.export(
                _searched(dataset=bot / "train.csv", out=Path(scratch, "first")), Path(scratch, "model")
            )
            found += [_of_a_draw(bot, first, Path(scratch), seed) for seed in range(_DRAWS)]
        _show_means(bot.name, found[-_DRAWS:])
    _show_means("mean", found)


if __name__ == "__main__":
    main(*sys.argv[1:])
