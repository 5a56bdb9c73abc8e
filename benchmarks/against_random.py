"""What TPE and ASHA are worth against random search at the same compute.

    python -m benchmarks.against_random DATASET SEARCH_SEEDS

For each seed, the default search runs on that seed's known intents, one trial at a time. Then random proposals
run all their folds, until they have trained at least as many encoders. Both start with the recipe itself and
the same five random trials. Each winner is tested once, on that seed.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import optuna

from study.execute.jobs import RunsJob, TrialJob
from study.execute.pipeline import Pipeline
from study.plan.planning import make_plan
from study.plan.searches import Search
from study.reports.statistics import paired
from study.requests import SearchRequest
from study.searching.searcher import Searcher
from study.store.writer import open_for_writing
from trainers.common.hardware import Hardware


class RandomSearcher(Searcher):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.study.pruner = optuna.pruners.NopPruner()

    def sampler(self, seed: int) -> optuna.samplers.BaseSampler:
        return optuna.samplers.RandomSampler(seed)


class Found(NamedTuple):
    trials: int
    encoders: int
    held_out: float
    test: float

    def __str__(self) -> str:
        return f"{self.trials} trials, {self.encoders} encoders, {self.held_out:.2f} held out, {self.test:.2f} on test"


def found_by(kind: type[Searcher], search: Search, pipeline: Pipeline) -> Found:
    with tempfile.TemporaryDirectory() as scratch, open_for_writing(Path(scratch, "study")) as store:
        searcher = kind(search, [], store, optuna.storages.InMemoryStorage())
        while trial := searcher.next_trial():
            for fold in TrialJob(**vars(trial)).steps(pipeline):
                if searcher.on_fold(trial, fold):
                    break
    winner = searcher.winner
    assert winner, "the first trial runs all folds"
    (tested,) = RunsJob(tuple(search.runs_of(winner, 1, pipeline.inputs))).steps(pipeline)
    encoders = sum(len(trial["running_values"]) for trial in searcher.ended.values())
    return Found(search.trials, encoders, winner["value"], tested.row["f1_all"])


def pairs(**options: Any) -> Iterator[tuple[Found, Found]]:
    """Ours and random search's, for each seed of these options to `study search --per-seed`."""
    plan = make_plan(SearchRequest.of(options | {"per_seed": True}))
    pipeline = Pipeline(plan.inputs, Hardware.detect())
    for search in plan.searches:
        ours = found_by(Searcher, search, pipeline)
        yield ours, found_by(RandomSearcher, replace(search, trials=-(-ours.encoders // search.folds)), pipeline)


def main(dataset: str, seeds: str) -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    found = []
    for seed, (ours, theirs) in enumerate(pairs(dataset=dataset, seeds=seeds)):
        print(f"seed {seed}\n  TPE with ASHA: {ours}\n  random: {theirs}", flush=True)
        found.append((ours, theirs))
    for score in ("held_out", "test") if len(found) > 1 else ():
        gain = paired(*([getattr(one, score) for one in side] for side in zip(*found, strict=True)))
        print(f"ours − random, {score}: {gain.difference:+.2f} [{gain.low:+.2f}, {gain.high:+.2f}]")


if __name__ == "__main__":
    main(*sys.argv[1:])
