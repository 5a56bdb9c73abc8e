"""What a bot gains from its live messages, in the weekly round of docs/live.md.

    python -m benchmarks.live BOT... [--draws N] [--frozen MODEL]

Each BOT is a folder with `train.csv` and `test.csv`, or a practice bot such as `banking:0`. Three times over, or N,
test messages are drawn at random: 100 to add or to update with, 400 to add, the errors among the 400, and 200 to
calibrate on or to stand for traffic. Each score is on the messages that were not drawn, beside the first model's on the
same ones. A bot with under 600 messages has no round of 400. `--frozen` takes that encoder in place of a search.
"""

import csv
import shutil
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import typer

import study
from benchmarks.bots.practice import named_bot
from benchmarks.common import planned_search, search_here
from study.analysis.evaluation import calibration_error
from study.calibration.evidence import Evidence
from study.data.dataset import Dataset, Row, texts_of
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from study.data.split import Split, labels_of
from study.fitting.inputs import Inputs
from study.fitting.workbench import Workbench
from study.model.model import Model
from trainers.common.cache import Cache
from trainers.common.hardware import Hardware
from trainers.encoders.corpus import Corpus
from trainers.settings import Settings

_FEW, _CALIBRATING, _MANY = 100, 200, 400


class Bot:
    def __init__(self, folder: Path, scratch: Path, options: dict[str, Any]) -> None:
        self.options = {"dataset": folder / "train.csv", "seeds": 1, **options}
        self.folder, self.scratch, self.live = folder, scratch, read_rows(folder / "test.csv", Columns())
        self.study = search_here(*planned_search(**self.options, out=scratch / "first"))
        self.first = study.export(self.study, scratch / "first-model")
        # The frozen layers encode each message once for all rounds' studies, and once for all their models.
        (inputs := Inputs(datasets={"live": Dataset("live", self.live, [], [])})).add(self.first_settings, ())
        Workbench(inputs, Hardware.detect()).frozen_states(self.first_settings, Split("live", [], []), self.live)
        self.corpus = Corpus([self.first.featurizer.readable(texts_of(self.live))], [], Cache(scratch / "cache"))

    @property
    def first_settings(self) -> Settings:
        return Settings.model_validate_json(study.results(self.study)["settings"][0].as_py())

    def judged(self, model: Model, places: np.ndarray) -> Evidence:
        featurizer, rows = replace(model.featurizer, corpus=self.corpus), [self.live[place] for place in places]  # type: ignore[call-arg]
        return Evidence.of(
            model.boundary.judge(featurizer.stored_features(texts_of(rows))), labels_of(rows, model.intents)
        )

    def file(self, places: np.ndarray, as_errors: bool = False) -> Path:
        more = ["predicted", "closest_example"] * as_errors
        rows: list[Row] = [self.live[place] for place in places]
        with (path := self.scratch / "drawn.csv").open("w", newline="", encoding="utf-8") as file:
            lines = ([row.text, row.label or "oos", *[""] * len(more)] for row in rows)
            csv.writer(file).writerows([["text", "label", *more], *lines])
        return path

    def exported(self, **options: Any) -> Model:
        return study.export(self.study, self.scratch / "model", **options)

    def updated(self, file: Path) -> Model:
        return study.update(self.scratch / "first-model", file, self.scratch / "model")

    def with_added(self, file: Path) -> Model:
        out = shutil.copytree(self.study, Path(tempfile.mkdtemp(dir=self.scratch), "study"))
        plan, workbench = planned_search(**self.options, add=file, reuse=True, out=out)
        plan.inputs.earlier_texts["train"].append(texts_of(self.live))
        return study.export(search_here(plan, workbench), self.scratch / "model")


def _right(rows: Evidence) -> np.ndarray:
    return np.where(rows.score > 0, rows.is_unknown, rows.rank == 0)


def _of_a_draw(bot: Bot, seed: int) -> dict[str, float]:
    order = np.random.RandomState(seed).permutation(len(bot.live))
    before = _right(bot.judged(bot.first, np.arange(len(order))))

    def gain(model: Model, drawn: int) -> float:
        return 100 * (_right(bot.judged(model, order[drawn:])).mean() - before[order[drawn:]].mean())

    def error(model: Model) -> float:
        rows = bot.judged(model, order[_CALIBRATING:])
        return calibration_error(np.exp(model.confidence.log_chances(rows.score, rows.gaps)[:, 0]), rows.rank == 0)

    found = {"accuracy": 100 * before.mean(), "gain with 100": gain(bot.with_added(bot.file(order[:_FEW])), _FEW)}
    found["gain with 100 by update"] = gain(bot.updated(bot.file(order[:_FEW])), _FEW)
    if len(order) >= _MANY + 200:
        many = order[:_MANY]
        found["gain with 400"] = gain(bot.with_added(bot.file(many)), _MANY)
        found["gain with their errors"] = gain(bot.with_added(bot.file(many[~before[many]], as_errors=True)), _MANY)
    file, share = bot.file(order[:_CALIBRATING]), np.mean([row.label is None for row in bot.live])
    found["gain with traffic"] = gain(bot.exported(traffic=file, open_share=share), _CALIBRATING)
    found["calibration error"] = error(bot.first)
    try:
        precise = bot.exported(calibrate=file, min_precision=0.9)
    except study.BadInput as refusal:
        print(f"{bot.folder.name}, draw {seed}: {refusal}")
        return found | {"after 200": error(bot.exported(calibrate=file))}
    rows = bot.judged(precise, order[_CALIBRATING:])
    answered = rows.score <= 0
    return found | {
        "after 200": error(precise),
        "precision": 100 * (rows.rank[answered] == 0).mean(),
        "answered": 100 * answered.mean(),
    }


def _shown(name: str, found: list[dict[str, float]]) -> dict[str, float]:
    values = defaultdict(list)
    for key, value in (item for each in found for item in each.items()):
        values[key].append(value)
    means = {key: float(np.mean(own)) for key, own in values.items()}
    print(f"{name}: " + ", ".join(f"{key} {value:.1f}" for key, value in means.items()), flush=True)
    return means


def main(bots: list[str], draws: int = 3, frozen: str | None = None) -> None:
    options = {"space": "frozen", "model": frozen, "trials": 1} if frozen else {}
    found = []
    for name in bots:
        with tempfile.TemporaryDirectory() as scratch:
            folder = named_bot(name, Path(scratch)) if ":" in name else Path(name)
            bot = Bot(folder, Path(scratch), options)
            print(f"{folder.name}: {bot.first.settings.method} on {', '.join(bot.first.settings.models)}")
            each = [_shown(f"  draw {seed}", [_of_a_draw(bot, seed)]) for seed in range(draws)]
        found.append(_shown(folder.name, each))
    _shown("mean", found)


if __name__ == "__main__":
    typer.run(main)
