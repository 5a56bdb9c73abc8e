"""Small bots cut from the benchmarks' training files, for comparing designs without touching anyone's test rows.

Some have unbalanced intents, and some have only about 45 rows. Those in Spanish and Chinese come from public bots.
"""

import csv
import json
import random
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import planned_search
from study.data.dataset import texts_of
from study.data.loading import load_dataset
from study.fitting.workbench import Workbench
from study.searching.planning.search_plan import SearchPlan
from trainers.detectors import Verdict

# CLINC's banking domain, which one of the bots that we test on is made of.
_LEFT_OUT = {
    *("transfer", "transactions", "balance", "freeze_account", "pay_bill", "bill_balance", "bill_due", "routing"),
    *("interest_rate", "min_payment", "order_checks", "pin_change", "report_fraud", "account_blocked"),
    "spending_history",
}
_MOST_INTENTS, _ROWS_OF_AN_INTENT, _LIVE_ROWS, _OPEN_SHARE = 24, (6, 20), 1000, 0.3
_SMALL_BOTS_INTENTS, _SMALL_BOTS_ROWS = 10, (3, 6)


def practice_bot(
    dataset: str, seed: int, parent: Path, unbalanced: bool = False, live_rows: int = _LIVE_ROWS, is_small: bool = False
) -> Path:
    """A folder with `train.csv`, and `test.csv` with other rows and other intents.

    `dataset` is a benchmark, or a bot's training file, as for other languages. A small one gives fewer rows.
    `thai.csv` beside this file is one for Thai. It is model-written and model-labelled.
    """
    draw, texts = random.Random(seed), defaultdict(list)
    source = load_dataset(dataset)
    for row in source.train + (source.dev + source.test if source.is_users_file else []):
        if row.label and row.label not in _LEFT_OUT:
            texts[row.label].append(row.text)
    known = draw.sample(sorted(texts), min(_SMALL_BOTS_INTENTS if is_small else _MOST_INTENTS, 2 * len(texts) // 3))
    train, inside = [], []
    for label in known:
        rows, size = (
            [(text, label) for text in texts.pop(label)],
            draw.randint(*(_SMALL_BOTS_ROWS if is_small else _ROWS_OF_AN_INTENT)),
        )
        size = min(round(3 * 25 ** (draw.random() ** 2)) if unbalanced else size, (2 * len(rows) + 1) // 3)
        draw.shuffle(rows)
        train += rows[:size]
        inside += rows[size:]
    outside = [(text, "oos") for rows in texts.values() for text in rows]
    total = min(live_rows, len(inside) / (1 - _OPEN_SHARE), len(outside) / _OPEN_SHARE)
    live = draw.sample(inside, round((1 - _OPEN_SHARE) * total)) + draw.sample(outside, round(_OPEN_SHARE * total))
    (folder := parent / f"{_name_of(Path(dataset))}-{seed}").mkdir(parents=True)
    for name, rows in (("train", train), ("test", live)):
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
    return folder


def _name_of(source: Path) -> str:
    return source.parent.name if source.stem == "train" else source.stem


def named_bot(name: str, parent: Path, live_rows: int = _LIVE_ROWS) -> Path:
    """Cut the bot DATASET:SEED, or DATASET:SEED:small with about 45 rows. An odd seed's intents are unbalanced."""
    dataset, _, seed = name.removesuffix(":small").rpartition(":")
    return practice_bot(dataset, int(seed), parent, bool(int(seed) % 2), live_rows, name.endswith(":small"))


def kept_result(
    name: str, folder: Path, measure: Callable[[Path], Any], live_rows: int = _LIVE_ROWS
) -> tuple[str, Any]:
    """A named bot's short name, and what `measure` gives for it, unless the folder has that already."""
    with tempfile.TemporaryDirectory() as scratch:
        bot = named_bot(name, Path(scratch), live_rows)
        if not (kept := folder / f"{bot.name}.json").exists():
            folder.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(measure(bot)))
    return bot.name, json.loads(kept.read_text())


def best_accuracy(verdict: Verdict, labels: np.ndarray) -> float:
    """At the threshold that is best in hindsight."""
    gained = ((verdict.nearest == labels).astype(int) - (labels < 0))[verdict.score.argsort()].cumsum()
    return float(100 * (np.sum(labels < 0) + max(gained.max(), 0)) / len(labels))


def practice_search(dataset: str, seed: int, scratch: Path, **options: object) -> tuple[SearchPlan, Workbench]:
    """On such a bot, with no final runs."""
    bot = practice_bot(dataset, seed, scratch)
    plan, workbench = planned_search(dataset=bot, seeds=0, out=bot / "study", **options)
    # The cache may have these encoded already.
    plan.inputs.earlier_texts[bot.name] = [texts_of(load_dataset(dataset).train)]
    return plan, workbench
