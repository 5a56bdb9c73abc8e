"""How often "What mattered" is right, over seeded searches whose trials only look their scores up.

    python -m benchmarks.importances [TRIALS...]

The sampler and the race are real. The learning rate has a peak of ten points, which draws the sampler, one more
setting has an effect of two points, and two have none. The noise in a trial's score has a standard deviation of one.
"""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import optuna

from benchmarks.models import TINY
from study.operations.in_memory import InMemory
from study.operations.planning import make_plan
from study.requests import SearchRequest
from study.searching.definition.search import Search
from study.searching.importance.importances import importances
from study.searching.proposing.proposals import Proposer
from study.searching.pruning.race import is_beaten
from study.searching.standings import leader
from study.store.reader import Record

SEARCHES = 50
# They stand for any settings. Only their names are real.
RATE, REAL, IDLE_RANGE, IDLE_CHOICE = (f"encoder.{name}" for name in ("learning_rate", "warmup", "dropout", "clip"))
SHAPES: dict[str, tuple[dict[str, Any], Callable[[float], float]]] = {
    "a choice of two": ({"choices": [0.0, 0.5]}, lambda value: 4 * value),
    "a slope": ({"low": 0.0, "high": 0.5}, lambda value: 4 * value),
}


def planned(shape: str, trials: int) -> Search:
    space = {RATE: {"low": 1e-5, "high": 1e-3, "log": True}, REAL: SHAPES[shape][0]}
    space |= {IDLE_RANGE: {"low": 0.0, "high": 0.3}, IDLE_CHOICE: {"choices": [1.0, 2.0, 3.0]}}
    with tempfile.TemporaryDirectory() as scratch:
        options = {"dataset": "demo", "model": TINY, "space": space, "trials": trials, "out": Path(scratch)}
        in_memory = InMemory.taken_from(options)
        return make_plan(SearchRequest.of(options), in_memory).searches[0]  # type: ignore[attr-defined]


def searched(search: Search, effect: Callable[[float], float]) -> list[Record]:
    random, proposer, ended = np.random.default_rng(search.seed), Proposer(search), list[Record]()
    of_folds = random.normal(70, 4, search.fold_count)
    for number in range(search.trials):
        proposal = proposer.propose(number, ended, []) or {}
        score = effect(proposal[REAL]) - 10 * np.tanh(np.log10(proposal[RATE] / 2e-4) ** 2) + random.normal()
        running = (np.cumsum(of_folds + score) / np.arange(1, len(of_folds) + 1)).tolist()
        state = "PRUNED" if (best := leader(ended)) and is_beaten(running[:2], best["rankings"]) else "COMPLETE"
        ended.append(
            {"number": number, "state": state, "rankings": running if state == "COMPLETE" else running[:2]}
            | {
                "proposal": json.dumps(proposal),
                "params": search.space.at(proposal).model_dump_json(),
                "boundaries": None,
                "revision": None,
            }
        )
    return ended


def times_shown(shape: str, lengths: list[int], seeds: range = range(SEARCHES)) -> dict[int, Counter[str]]:
    """After so many trials of each search."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = planned(shape, max(lengths))
    searches = [searched(replace(search, seed=seed), SHAPES[shape][1]) for seed in seeds]
    return {
        length: Counter(each.setting for trials in searches for each in importances(trials[:length]) if each.shown)
        for length in lengths
    }


def main(*lengths: str) -> None:
    print(f"Of {SEARCHES} searches, so many say that it matters.")
    for shape in SHAPES:
        for length, shown in times_shown(shape, list(map(int, lengths or (20, 30, 40)))).items():
            print(
                f"{length} trials: {shape} {shown[REAL]}, the learning rate {shown[RATE]}, "
                f"the idle range {shown[IDLE_RANGE]}, the idle choice {shown[IDLE_CHOICE]}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
