"""What `export --traffic` adds to the models of `benchmarks.bots.accuracy`, whose FOLDER it takes.

    python -m benchmarks.bots.traffic FOLDER BOT...

Half of a bot's test messages stand for its traffic, without their labels, and the other half is scored. Then the halves
change places. It is given the test's share of out-of-scope messages.
"""

import csv
import os
import random
import sys
from pathlib import Path

import study
from study.data.dataset import Row, texts_of
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from study.model.model import Model
from study.operations.export import build
from study.reports.statistics import over_seeds
from study.requests import ExportRequest


def _right(model: Model, rows: list[Row]) -> int:
    return sum(answer.intent == row.label for answer, row in zip(model.predict(texts_of(rows)), rows, strict=True))


def gain(bot: Path, folder: Path) -> float:
    os.environ["STUDY_CACHE_DIR"] = str(folder / "cache")
    rows = read_rows(bot / "test.csv", Columns())
    random.Random(0).shuffle(rows)
    share, right = sum(row.label is None for row in rows) / len(rows), 0
    for traffic, scored in ((rows[::2], rows[1::2]), (rows[1::2], rows[::2])):
        with (log := folder / "traffic.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["text"], *([row.text] for row in traffic)])
        options = {"folder": folder / "out", "to": folder / "unused", "traffic": log, "open_share": share}
        right += _right(build(ExportRequest.of(options)).model, scored)
    before, after = (100 * count / len(rows) for count in (_right(study.load(folder / "model"), rows), right))
    print(f"{bot.name}: {before:.1f}, and {after:.1f} with traffic", flush=True)
    return after - before


def main(folder: str, *bots: str) -> None:
    print(f"mean gain: {over_seeds([gain(Path(bot), Path(folder, Path(bot).name)) for bot in bots])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
