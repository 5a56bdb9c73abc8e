"""The files and studies that the commands are timed on, cut from BANKING's training rows."""

import csv
import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import study
from study.data.dataset import Row
from study.data.loading import load_dataset

RECIPE = Path(__file__).with_name("recipe.yaml")
SPACE = Path(__file__).with_name("space.yaml")
UPDATED_ROWS = 10
_INTENTS = 30


class Inputs(NamedTuple):
    """These are the inputs of one size."""

    bot: Path
    """This file has a bot's sentences."""
    messages: Path
    """This file has as many labelled messages, of the bot's intents and out of scope."""
    corrections: Path
    """This file has ten more rows, at any size."""
    searched: Path
    """This study has a search, and as many runs as trials."""


def write_rows(path: Path, rows: Iterable[Row]) -> Path:
    """Write labelled rows as CSV, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        writer.writerows([row.text, row.label or "oos"] for row in rows)
    return path


def write_inputs(folder: Path, rows: int, trials: int) -> Inputs:
    """Write files of so many rows, and a study of so many trials. The bot has the same intents at any size."""
    banking = list(load_dataset("banking").train)
    random.Random(rows).shuffle(banking)
    sizes = Counter(str(row.label) for row in banking)
    intents = sorted(sizes, key=lambda name: (-sizes[name], name))[:_INTENTS]
    rows_by_intent = defaultdict(list)
    for row in banking:
        rows_by_intent[row.label].append(row)
    bot = [row for name in intents for row in rows_by_intent[name][: rows // _INTENTS]]
    messages = [row if row.label in intents else row._replace(label=None) for row in banking[-rows:]]
    corrections = [rows_by_intent[name][-1] for name in intents[:UPDATED_ROWS]]
    # The demo's search has few rows, as a report's time follows only the trials and the runs.
    cheaply = {"known_ratio": 1, "shots": 5, "executor": "process", "space": str(SPACE)}
    searched = study.search("demo", trials=trials, seeds=trials, out=folder / "study", **cheaply)
    return Inputs(
        write_rows(folder / "bot.csv", bot),
        write_rows(folder / "messages.csv", messages),
        write_rows(folder / "corrections.csv", corrections),
        Path(searched),
    )
