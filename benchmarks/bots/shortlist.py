"""Which candidates a search should try first, learnt on practice bots.

    python -m benchmarks.bots.shortlist encoders|settings FOLDER DATASET:SEED...

Each candidate is fitted once for each practice bot, and scored on 600 live rows at its best threshold. `encoders`
compares how much of the starting encoder to train, and with which views. `settings` varies the training, on a small
encoder. FOLDER keeps each bot's results. Then each candidate is taken in turn that adds most, for its cost, to the best
of those before it.

The shortlist of `auto` rests on the gains below, which are over the frozen start. They are means ± their standard error
over six English bots with all-mpnet-base-v2, and two others with the multilingual MiniLM. The bots had neither the
intents' names nor noisy copies. The seconds are an estimate for one core.

                                                             points of accuracy   seconds to train
    frozen, with n-grams of 1 to 3 characters                +0.3 ± 0.2
    the top half trained                                     +5.0 ± 2.2           38
    all layers trained                                       +6.2 ± 2.2           75
    the same, with words and characters at 0.2 and not 0.1   +5.5 ± 1.9           75
    all layers trained, and joined with the frozen encoder   +5.1 ± 1.8           75

The gain of training all layers ranged from −1.3 to +19.8, so it has to be tried on each bot. With `settings` on eight
bots, no change to a MiniLM's learning rate, steps or KCCL settings beat the values of `auto` on average.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import sem

from benchmarks.bots.practice import best_accuracy, kept_result
from benchmarks.common import planned_search
from benchmarks.models import MINILM
from study.data.readability import MULTILINGUAL_MODEL
from study.fitting.fit import judge_each
from study.plan.costs import Costs
from study.plan.estimate import SECONDS_A_MODEL

_LIVE_ROWS = 600
_TRAINED = {"method": "kccl+kernel", "encoder.batch_size": 32, "encoder.epochs": 10, "encoder.steps": 40}
_LIGHT = {"encoder.words": 0.1, "encoder.characters": 0.1}
_WHOLE = _TRAINED | _LIGHT | {"encoder.trained_layers": "all"}
# Changes to the start of the `frozen` space. A learning rate is a multiple of the model's usual one.
_HALF = _WHOLE | {"encoder.trained_layers": 6, "encoder.learning_rate": 2}
CANDIDATES: dict[str, dict[str, dict[str, Any]]] = {
    "encoders": {
        "frozen, short n-grams": {"encoder.shortest_ngram": 1},
        "top half trained": _HALF,
        "all trained": _WHOLE,
        "all trained, words and characters at 0.2": _TRAINED | {"encoder.trained_layers": "all"},
        "all trained, joined with itself frozen": _WHOLE | {"encoder.views": [{"model": "own-model", "weight": 0.3}]},
    },
    "settings": {
        "all trained": _WHOLE,
        "twice the rate": _WHOLE | {"encoder.learning_rate": 2},
        "half the rate": _WHOLE | {"encoder.learning_rate": 0.5},
        "twice the steps": _WHOLE | {"encoder.steps": 80, "encoder.epochs": 20},
        "contrastive weight 0.75": _WHOLE | {"encoder.contrastive_weight": 0.75},
        "twice the temperatures": _WHOLE | {"encoder.temperature": 0.2, "encoder.logit_scale": 8},
    },
}
_RATES = {MINILM: 1.2e-4, MULTILINGUAL_MODEL: 4e-5}


def scored(kind: str, bot: Path) -> dict[str, tuple[float, float]]:
    """Each candidate's gain over the start, and the seconds of its training on one core of a laptop."""
    plan, workbench = planned_search(dataset=bot, space="frozen", out=bot / "unused")
    (search,), (rows,) = plan.searches, plan.inputs.datasets.values()
    fold, start = search.protocol(rows).scored(search.open_share), search.space.branches[0]
    if kind == "settings" and start.start.model != MULTILINGUAL_MODEL:
        start = replace(start, start=start.at({"model": MINILM}))
    found = {}
    for name in ("frozen", *CANDIDATES[kind]):
        changes = CANDIDATES[kind].get(name, {})
        rate = _RATES.get(start.start.model, 5e-5) * changes.get("encoder.learning_rate", 1)
        plan.inputs.add(settings := start.at(changes | {"encoder.learning_rate": float(f"{rate:.3g}")}), ())
        ((_, verdict),) = judge_each([settings], fold, workbench)
        seconds = Costs(plan.inputs, search.dataset).training(settings, len(fold.split.train))
        found[name] = best_accuracy(verdict, fold.labels), SECONDS_A_MODEL + seconds
    return {name: (found[name][0] - found["frozen"][0], found[name][1]) for name in CANDIDATES[kind]}


def shortlist(gains: dict[str, np.ndarray], costs: dict[str, float]) -> Iterator[tuple[str, float]]:
    """Each with the mean gain of choosing, for each bot, the best so far. `gains` are over the start, by bot."""
    best = np.zeros_like(next(iter(gains.values())))
    while True:
        added = {name: (np.maximum(best, own) - best).mean() for name, own in gains.items()}
        if not added[name := max(added, key=lambda name: added[name] / costs[name])]:
            return
        best = np.maximum(best, gains[name])
        yield name, float(best.mean())


def main(kind: str, folder: str, *bots: str) -> None:
    found = [kept_result(bot, Path(folder, kind), partial(scored, kind), _LIVE_ROWS)[1] for bot in bots]
    gains = {name: np.array([each[name][0] for each in found]) for name in CANDIDATES[kind]}
    costs = {name: float(np.mean([each[name][1] for each in found])) for name in gains}
    for name, own in gains.items():
        print(f"{name}: {own.mean():+.1f} ± {sem(own):.1f}, {costs[name]:.0f} s;", *(f"{gain:+.1f}" for gain in own))
    for name, gain in shortlist(gains, costs):
        print(f"Then {name}: {gain:+.1f} in hindsight")


if __name__ == "__main__":
    main(*sys.argv[1:])
