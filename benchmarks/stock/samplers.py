"""Compare our default search with our other samplers and pruners, in pairs that share a search seed.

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

SEARCH = {"dataset": "banking", "space": "paper", "model": TINY, "shots": 10, "trials": 20, "seeds": 3}
SEARCH_SEEDS = range(10)
DEFAULT = ("tpe", "race")
RIVALS = (("random", "race"), ("gp", "race"), ("tpe", "asha"))


class Outcome(NamedTuple):
    """This is what one search cost, and what its winner scored."""

    folds: int
    validation: float
    """The winner has this F1 on the fresh folds, which are the same for all searches."""
    test: float


def outcome_of(root: Path, sampler: str, pruner: str, seed: int) -> Outcome:
    """Run one search unless it has ended before, and read its outcome."""
    options = {"sampler": sampler, "pruner": pruner, "search_seed": seed, "executor": "process"}
    searched = Study(study.search(**SEARCH, **options, out=root / f"{sampler}-{pruner}-{seed}"))
    (winner,) = searched.records("winners")
    folds = sum(len(trial["rankings"]) for trial in searched.records("trials"))
    return Outcome(folds, winner["value"], mean(run["f1_all"] for run in searched.records("runs")))


def main(root: Path) -> None:
    """Print a row for each sampler and pruner, with the default's lead over it and that lead's 95% interval."""
    outcomes = {parts: [outcome_of(root, *parts, seed) for seed in SEARCH_SEEDS] for parts in (DEFAULT, *RIVALS)}
    print("| sampler, pruner | folds | validation F1 | the default's lead | test F1 | the default's lead |")
    print("|---|--:|--:|--:|--:|--:|")
    for parts, searches in outcomes.items():
        cells = [", ".join(parts), f"{mean(search.folds for search in searches):.0f}"]
        for score in ("validation", "test"):
            scores = [getattr(search, score) for search in searches]
            leads = [getattr(default, score) - own for default, own in zip(outcomes[DEFAULT], scores, strict=True)]
            cells += [str(summarise(scores)), "" if parts == DEFAULT else str(over_seeds(leads))]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
