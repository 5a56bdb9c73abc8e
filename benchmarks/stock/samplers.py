"""Compare each space's default sampler and pruner with others, in pairs that share a search seed.

    python -m benchmarks.stock.samplers FOLDER

Each search tunes CLAB with a two-layer BERT on a few rows of BANKING. The default is chosen by the validation score.
Finished searches in FOLDER are not run again.
"""

import sys
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import study
from benchmarks.models import TINY
from study.reports.statistics import over_seeds, summarise
from study.store.reader import Study

SEARCH = {"dataset": "banking", "model": TINY, "shots": 10, "trials": 20, "seeds": 3}
SEARCH_SEEDS = range(10)
# Each space's default comes first.
SAMPLERS_AND_PRUNERS = {
    "paper": (("gp", "race"), ("tpe", "race"), ("random", "race"), ("gp", "asha")),
    "default": (("tpe", "race"), ("gp", "race")),
}


class Outcome(NamedTuple):
    """This is what one search cost, and what its winner scored."""

    folds: int
    validation: float
    """The winner has this F1 on the fresh folds, which are the same for all searches."""
    test: float


def outcome_of(root: Path, space: str, sampler: str, pruner: str, seed: int) -> Outcome:
    """Run one search unless it has ended before, and read its outcome."""
    options = {"space": space, "sampler": sampler, "pruner": pruner, "search_seed": seed, "executor": "process"}
    searched = Study(study.search(**SEARCH, **options, out=root / space / f"{sampler}-{pruner}-{seed}"))
    (winner,) = searched.records("winners")
    folds = sum(len(trial["rankings"]) for trial in searched.records("trials"))
    return Outcome(folds, winner["value"], mean(run["f1_all"] for run in searched.records("runs")))


def print_row(label: str, searches: list[Outcome], defaults: list[Outcome]) -> None:
    """Print the scores of these searches, with the default's lead over them and that lead's 95% interval."""
    cells = [label, f"{mean(search.folds for search in searches):.0f}"]
    for score in ("validation", "test"):
        scores = [getattr(search, score) for search in searches]
        leads = [getattr(default, score) - own for default, own in zip(defaults, scores, strict=True)]
        cells += [str(summarise(scores)), "" if searches is defaults else str(over_seeds(leads))]
    print(f"| {' | '.join(cells)} |")


def main(root: Path) -> None:
    """Run what is missing, and print a row for each space, sampler and pruner."""
    print("| space | sampler, pruner | folds | validation F1 | the default's lead | test F1 | the default's lead |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for space, pairs in SAMPLERS_AND_PRUNERS.items():
        outcomes = [[outcome_of(root, space, *pair, seed) for seed in SEARCH_SEEDS] for pair in pairs]
        for pair, searches in zip(pairs, outcomes, strict=True):
            print_row(f"{space} | {', '.join(pair)}", searches, outcomes[0])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
