"""What the search is worth against random search at the same cost.

    python -m benchmarks.bots.against_random DATASET,... SEED,...

Each pair of dataset and seed is a practice bot. On it the `auto` search runs, one trial at a time. Then random draws
from the same space run all their folds, until they have taken at least as long, and the best ranking wins. That is done
twice: from nothing, and with the starting recipe as the first trial. Each winner is scored on nine more folds,
which chose nothing, and on the bot's live rows.
"""

import random
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.bots.practice import practice_search
from benchmarks.common import search_here
from search_spaces.tree import Proposal
from study.data.protocols import RUN_PARTS
from study.model.fit import judge_each
from study.model.workbench import Workbench
from study.reports.statistics import over_seeds
from study.searching.jobs import TrialJob
from study.searching.planning import SearchPlan
from study.searching.scoring import Answers, Scorer
from study.store.reader import Study
from trainers.errors import BadInput
from trainers.settings import Settings

_HELD_OUT_REPEATS = 3


class Found(NamedTuple):
    trials: int
    seconds: float
    held_out: float
    live: float
    winner: Settings

    def __str__(self) -> str:
        scores = f"{self.held_out:.2f} held out, {self.live:.2f} live"
        winner = f"{self.winner.method} on {Path(self.winner.model).name}"
        return f"{self.trials} trials in {self.seconds:.0f} s, {scores}, {winner}"


def by_our_search(plan: SearchPlan, workbench: Workbench) -> Found:
    start = time.process_time()
    search_here(plan, workbench)
    seconds, (winner,) = time.process_time() - start, Study(plan.folder).records("winners")
    settings = Settings.model_validate_json(winner["params"])
    return Found(winner["trials_tried"], seconds, *scores_of(settings, plan, workbench), settings)


def by_random_search(plan: SearchPlan, workbench: Workbench, seconds: float, seed: int) -> Iterator[Found]:
    """From nothing, and then from the starting recipe."""
    (search,), tried = plan.searches, []
    for proposal in chain([search.space.nearest()], _draws(plan, seed)):
        start = time.process_time()
        *_, last = TrialJob(search, 0, proposal).steps(workbench)
        settings = search.space.at(proposal | last.standing.boundary)
        tried.append((time.process_time() - start, last.standing.ranking, settings))
        if sum(cost for cost, *_ in tried[1:]) >= seconds:
            break
    scored: dict[str, tuple[float, float]] = {}
    for trials in (tried[1:], tried):
        spent = np.cumsum([cost for cost, *_ in trials])
        afforded = trials[: spent.searchsorted(seconds) + 1]
        best = max(afforded, key=lambda trial: trial[1])[2]
        scored[str(best)] = scored.get(str(best)) or scores_of(best, plan, workbench)
        yield Found(len(afforded), spent[len(afforded) - 1], *scored[str(best)], best)


def _draws(plan: SearchPlan, seed: int) -> Iterator[Proposal]:
    space, draw = plan.searches[0].space, random.Random(seed)
    while True:
        with suppress(BadInput):
            space.at(proposal := space.walk(lambda _, span, __: span.at(draw.random())))
            yield proposal


def scores_of(settings: Settings, plan: SearchPlan, workbench: Workbench) -> tuple[float, float]:
    """Accuracy on other folds than the search's and the confirmation's, and on the live rows."""
    (search,), (dataset,) = plan.searches, plan.inputs.datasets.values()
    protocol = search.protocol(dataset)
    *held_out, live = (
        Answers.of(verdict, fold.labels, fold.places)
        for fold in (*protocol.folds(RUN_PARTS, _HELD_OUT_REPEATS, "run"), protocol.scored(search.open_share))
        for _, verdict in judge_each([settings], fold, workbench)
    )
    scorer = Scorer("accuracy", search.open_share, len(protocol.split.intents))
    return scorer(held_out), 100 * float(np.mean(live.predicted() == live.labels))


def compared(dataset: str, seed: int, scratch: Path, **options: object) -> list[Found]:
    plan, workbench = practice_search(dataset, seed, scratch, **options)
    # Neither side pays for the frozen layers, which both would share.
    (search,), (rows,) = plan.searches, plan.inputs.datasets.values()
    for settings in search.space.corners:
        workbench.frozen_states(settings, search.dataset, rows.train + rows.dev)
    ours = by_our_search(plan, workbench)
    return [ours, *by_random_search(plan, workbench, ours.seconds, seed)]


def main(datasets: str, seeds: str) -> None:
    names, found = ("our search", "random", "random from the starting recipe"), []
    for seed, dataset in product(map(int, seeds.split(",")), datasets.split(",")):
        with tempfile.TemporaryDirectory() as scratch:
            found.append(compared(dataset, seed, Path(scratch)))
        print(f"{dataset}, seed {seed}", *map("{}: {}".format, names, found[-1]), sep="\n  ", flush=True)
    ours, *others = zip(*found, strict=True)
    for (name, theirs), which in product(zip(names[1:], others, strict=True), ("held_out", "live")):
        gain = over_seeds(
            [getattr(one, which) - getattr(other, which) for one, other in zip(ours, theirs, strict=True)]
        )
        print(f"ours − {name}, {which}: {gain}")


if __name__ == "__main__":
    main(*sys.argv[1:])
