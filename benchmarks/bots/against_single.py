"""What the search's choice is worth against one recipe for all bots, and where its folds mislead.

    python -m benchmarks.bots.against_single FOLDER DATASET:SEED...

Each argument is a practice bot. On it the `auto` search runs its first trials, with all-MiniLM-L6-v2 for English. Each
single recipe gets its detector and its threshold from the same folds. All are then scored on the bot's live rows, which
chose nothing. FOLDER keeps each bot's result.

docs/search.md has the main results, from 15 bots that had neither the intents' names nor noisy copies. The same bots
gave these means, in points, with their 95 % intervals:

    a frozen model's own threshold, against its best one in hindsight       -1.3 [-1.8, -0.7]
    a trained model's own threshold, against its best one in hindsight      -1.8 [-2.8, -0.9]
    training's gain in the ranking score on live rows, less that on folds   +2.5 [-1.0, +6.0]

The last line has a median of 2.0, which is the head start of `auto`. Two other rules did no better than the search's:
keeping the earlier candidate unless a rival leads by a standard error, and a stricter threshold for trained encoders.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.bots.practice import best_accuracy, kept_result
from benchmarks.common import planned_search, search_here
from benchmarks.models import MINILM
from study.data.readability import MULTILINGUAL_MODEL
from study.fitting.fit import judge_each
from study.fitting.workbench import Workbench
from study.reports.statistics import over_seeds
from study.searching.planning.search_plan import SearchPlan
from study.searching.scoring.jobs import TrialJob
from study.searching.standings import settings_of
from study.store.reader import Study
from trainers.scores import oscr
from trainers.settings import Settings

CHOICE = "the search's choice"
_TRIALS = 4
Scores = dict[str, dict[str, float]]


def _on_live_rows(settings: Settings, plan: SearchPlan, workbench: Workbench) -> dict[str, float]:
    (search,), (dataset,) = plan.searches, plan.inputs.datasets.values()
    ((_, verdict),) = judge_each([settings], live := search.protocol(dataset).scored(search.open_share), workbench)
    return {
        "accuracy": 100 * float(np.mean(verdict.predicted == live.labels)),
        "at the best threshold": best_accuracy(verdict, live.labels),
        "ranking": oscr(live.labels, verdict.nearest, verdict.score),
    }


def compared(bot: Path, **options: Any) -> Scores:
    options = {"dataset": bot, "seeds": 0, "trials": _TRIALS, "time": "9h", "out": bot / "study"} | options
    if "model" not in options:
        start = planned_search(**options)[0].searches[0].space.start.model
        options["model"] = start if start == MULTILINGUAL_MODEL else MINILM
    plan, workbench = planned_search(**options)
    (search,), (winner,) = plan.searches, Study(search_here(plan, workbench)).records("winners")
    found = {CHOICE: _on_live_rows(settings_of(winner), plan, workbench)}
    trained, joined = search.space.strategy.shortlist[0], {"encoder.views": [{"model": "own-model", "weight": 0.3}]}
    for name, changes in {"frozen": {}, "trained": trained, "trained and joined": trained | joined}.items():
        *_, last = TrialJob(search, 0, proposal := search.space.nearest(changes)).steps(workbench)
        settings = search.space.at(proposal | last.standing.boundary)
        found[name] = _on_live_rows(settings, plan, workbench) | {"ranking on folds": last.standing.ranking}
    return found


def main(folder: str, *bots: str) -> None:
    found: list[Scores] = []
    for bot in bots:
        short_name, scores = kept_result(bot, Path(folder), compared)
        found.append(scores)
        print(short_name, *(f"{name} {own['accuracy']:.1f}" for name, own in scores.items()), sep="; ", flush=True)

    def of(name: str, score: str = "accuracy") -> np.ndarray:
        return np.array([each[name][score] for each in found])

    singles = [name for name in found[0] if name != CHOICE]
    for name in singles:
        print(f"{CHOICE} − {name}: {over_seeds(list(of(CHOICE) - of(name)))}")
    hindsight = np.max([of(name) for name in singles], 0) - max(map(of, singles), key=np.mean)
    print(f"each bot's best in hindsight − the best single recipe: {over_seeds(list(hindsight))}")
    for name in singles:
        lost = of(name) - of(name, "at the best threshold")
        print(f"{name}, own threshold − best threshold: {over_seeds(list(lost))}")
    live, folds = (of("trained", score) - of("frozen", score) for score in ("ranking", "ranking on folds"))
    print(f"training's gain, live − folds: {over_seeds(list(live - folds))}, median {np.median(live - folds):+.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
