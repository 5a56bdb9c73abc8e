"""Which candidates a search should try first, learnt on practice bots.

    python -m benchmarks.bots.shortlist RESULTS.jsonl [DATASET,... SEED,...]

Each pair of dataset and seed is a practice bot, and an odd seed's has unbalanced intents. A dataset may be a bot's
training file. Each candidate is fitted once, and scored on the bot's live rows at its best threshold. Results are added
to the file, so several commands can share it. Then each candidate is taken in turn that adds most, for its cost, to
the best of those before it.
"""

import json
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import sem

from benchmarks.bots.practice import practice_bot
from benchmarks.common import planned_search
from benchmarks.models import MINILM
from study.model.fit import judge_each

START = "frozen"
_TRAINED = {"method": "kccl+kernel", "encoder.batch_size": 32, "encoder.epochs": 10, "encoder.steps": 45}
_ITSELF = {"encoder.views": [{"model": "own-model", "weight": 0.3}]}
# Changes to the start of the `frozen` space, whose model depends on the language.
_ALONE: dict[str, dict[str, Any]] = {
    "top half trained": _TRAINED | {"encoder.trained_layers": 6, "encoder.learning_rate": 1e-4},
    "all trained": _TRAINED | {"encoder.trained_layers": "all", "encoder.learning_rate": 5e-5},
    "MiniLM, all trained": _TRAINED | {"model": MINILM, "encoder.trained_layers": "all", "encoder.learning_rate": 1e-4},
}
CANDIDATES = {START: {}, "frozen, short n-grams": {"encoder.shortest_ngram": 1}} | {
    name + suffix: changes | view
    for name, changes in _ALONE.items()
    for suffix, view in (("", {}), (", joined with itself frozen", _ITSELF))
}


def scored(dataset: str, seed: int, scratch: Path, **options: Any) -> Iterator[dict[str, Any]]:
    """The seconds are for what a candidate needs beyond those before it."""
    bot = practice_bot(dataset, seed, scratch, unbalanced=bool(seed % 2))
    plan, workbench = planned_search(dataset=bot, space="frozen", out=scratch / "unused", **options)
    (search,), (rows,) = plan.searches, plan.inputs.datasets.values()
    fold, start = search.protocol(rows).scored(search.open_share), search.space.branches[0]
    for name, changes in CANDIDATES.items():
        model = options.get("model") or changes.get("model", start.start.model)
        settings = replace(start, start=start.at({"model": model})).at(changes | {"model": model})
        plan.inputs.add(settings, ())
        began = time.process_time()
        ((_, verdict),) = judge_each([settings], fold, workbench)
        accuracy = best_accuracy(verdict.score, verdict.nearest == fold.labels, fold.labels < 0)
        yield {"bot": bot.name, "candidate": name, "accuracy": accuracy, "seconds": time.process_time() - began}


def best_accuracy(scores: np.ndarray, is_right: np.ndarray, is_unknown: np.ndarray) -> float:
    gained = (is_right.astype(int) - is_unknown)[scores.argsort()].cumsum()
    return float(100 * (is_unknown.sum() + max(gained.max(), 0)) / len(scores))


def shortlist(gains: dict[str, np.ndarray], costs: dict[str, float]) -> Iterator[tuple[str, float]]:
    """Each with the mean gain of choosing, for each bot, the best so far. `gains` are over the start, by bot."""
    best = np.zeros_like(next(iter(gains.values())))
    while True:
        added = {name: (np.maximum(best, own) - best).mean() for name, own in gains.items()}
        if not added[name := max(added, key=lambda name: added[name] / costs[name])]:
            return
        best = np.maximum(best, gains[name])
        yield name, float(best.mean())


def main(results: str, datasets: str = "", seeds: str = "0") -> None:
    for seed, dataset in product(map(int, seeds.split(",")), filter(None, datasets.split(","))):
        with tempfile.TemporaryDirectory() as scratch, Path(results).open("a") as file:
            file.write("".join(f"{json.dumps(row)}\n" for row in list(scored(dataset, seed, Path(scratch)))))
    found: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for row in map(json.loads, Path(results).read_text().splitlines()):
        found[row["candidate"]][row["bot"]] = row
    bots = list(found[START])
    gains = {
        name: np.array([own[bot]["accuracy"] - found[START][bot]["accuracy"] for bot in bots])
        for name, own in found.items()
    }
    seconds = {name: float(np.mean([row["seconds"] for row in own.values()])) for name, own in found.items()}
    # A joined candidate needs its own half trained, and every trial has a cost of its own.
    costs = {
        name: 5 + own + seconds.get(name.partition(", joined")[0], 0) * ("joined" in name)
        for name, own in seconds.items()
    }
    print(f"Gains over the start on {', '.join(bots)}:")
    for name, own in gains.items():
        print(
            f"  {name}: {own.mean():+.1f} ± {sem(own):.1f}, {seconds[name]:.0f} s; {' '.join(f'{g:+.1f}' for g in own)}"
        )
    for name, gain in shortlist(gains, costs):
        print(f"Then {name}: {gain:+.1f} in hindsight")


if __name__ == "__main__":
    main(*sys.argv[1:])
