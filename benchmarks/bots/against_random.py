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

from benchmarks.bots.practice import planned_search
from benchmarks.common import search_here
from search_spaces.tree import Proposal
from study.data import folds, protocol
from study.execute.pipeline import Pipeline, TrainingSpec
from study.execute.search_jobs import TrialJob
from study.execute.validation import TrainedFold
from study.plan.plan import Plan
from study.reports.statistics import over_seeds
from study.searching.scoring import Scorer
from study.store.reader import Study
from trainers.errors import BadInput
from trainers.scores import score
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


def by_our_search(plan: Plan, pipeline: Pipeline) -> Found:
    start = time.process_time()
    search_here(plan, pipeline)
    seconds, (winner,) = time.process_time() - start, Study(plan.folder).records("winners")
    settings = Settings.model_validate_json(winner["params"])
    return Found(winner["trials_tried"], seconds, *scores_of(settings, plan, pipeline), settings)


def by_random_search(plan: Plan, pipeline: Pipeline, seconds: float, seed: int) -> Iterator[Found]:
    """From nothing, and then from the starting recipe."""
    (search,), tried = plan.searches, []
    for proposal in chain([search.space.nearest()], _draws(plan, seed)):
        start = time.process_time()
        *_, last = TrialJob(search, 0, proposal).steps(pipeline)
        settings = search.space.at(proposal | last.standing.boundary)
        tried.append((time.process_time() - start, last.standing.ranking, settings))
        if sum(cost for cost, *_ in tried[1:]) >= seconds:
            break
    scored: dict[str, tuple[float, float]] = {}
    for trials in (tried[1:], tried):
        spent = np.cumsum([cost for cost, *_ in trials])
        afforded = trials[: spent.searchsorted(seconds) + 1]
        best = max(afforded, key=lambda trial: trial[1])[2]
        scored[str(best)] = scored.get(str(best)) or scores_of(best, plan, pipeline)
        yield Found(len(afforded), spent[len(afforded) - 1], *scored[str(best)], best)


def _draws(plan: Plan, seed: int) -> Iterator[Proposal]:
    space, draw = plan.searches[0].space, random.Random(seed)
    while True:
        with suppress(BadInput):
            space.at(proposal := space.walk(lambda _, span, __: span.at(draw.random())))
            yield proposal


def scores_of(settings: Settings, plan: Plan, pipeline: Pipeline) -> tuple[float, float]:
    """Accuracy on other folds than the search's and the confirmation's, and on the live rows."""
    (search,), (dataset,) = plan.searches, plan.inputs.datasets.values()
    whole = protocol.open_set_split(dataset, 1.0, 1.0, 0, all_rows=True)
    held_out = [
        TrainedFold.of(pipeline, dataset.name, fold, settings, 0).answers(settings)
        for fold in folds.deal(dataset, whole, folds.RUN_PARTS, _HELD_OUT_REPEATS, 0, "run")
    ]
    trained = pipeline.trained(TrainingSpec(dataset.name, whole, settings, 0))
    predicted = trained.boundary(settings).judge(trained.test).predicted
    live = score(trained.test.labels, predicted, len(whole.known)).accuracy
    return Scorer("accuracy", search.open_share, len(whole.known))(held_out), live or 0.0


def compared(dataset: str, seed: int, scratch: Path, **options: object) -> list[Found]:
    plan, pipeline = planned_search(dataset, seed, scratch, **options)
    # Neither side pays for the frozen layers, which both would share.
    for settings in plan.searches[0].space.corners:
        pipeline.states(plan.searches[0].dataset, ("train", "dev"), pipeline.stages(settings))
    ours = by_our_search(plan, pipeline)
    return [ours, *by_random_search(plan, pipeline, ours.seconds, seed)]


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
