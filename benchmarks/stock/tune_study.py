"""The stock study: Ray Tune, `OptunaSearch` and ASHA around the plain loop, with our space, folds and score.

    python -m benchmarks.stock.tune_study OPTIONS SECONDS LOG

OPTIONS are those of `study search`, as JSON. It adds a line to LOG for each trial that has run all folds.
The boundary's settings are ordinary parameters, so a trial tries one boundary.
"""

import json
import sys
import time
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from cluster.connection import connected
from search_spaces.ranges import Choices, Range
from study.data.split import Fold
from study.operations.planning import make_plan
from study.requests import SearchRequest
from study.searching.definition.search import Search
from study.searching.planning.search_plan import SearchPlan
from study.searching.scoring.scorer import Scorer


@cache
def _loaded(model: str) -> Any:
    """Load a worker's model once for all its trials."""
    from benchmarks.stock.plain_clab import PlainClab

    return PlainClab(model)


def run_trial(values: dict[str, Any], search: Search, folds: list[Fold], log: Path) -> None:
    """Report the score on all folds so far after each fold, and log the trial if ASHA lets it run them all."""
    from ray import tune

    # Tune sends this function by value, and the cache must be that of the worker's own module.
    from benchmarks.stock.tune_study import _loaded

    settings = search.space.at(values)
    scorer = Scorer(search.metric, search.open_share, len(folds[0].known))
    answers = []
    for fold in folds:
        answers.append(_loaded(settings.model).answers(settings, fold))
        score = scorer(answers)
        if len(answers) == len(folds):
            with log.open("a") as file:
                print(json.dumps({"time": time.time(), "score": score, "params": settings.model_dump()}), file=file)
        tune.report({"score": score})


def _as_tune_range(span: Range) -> Any:
    """Return one of our ranges as Tune's."""
    from ray import tune

    if isinstance(span, Choices):
        return tune.choice(span.choices)
    if span.whole:
        return tune.randint(int(span.low), int(span.high) + 1)
    return (tune.loguniform if span.log else tune.uniform)(span.low, span.high)


def main(options: dict[str, Any], seconds: float, log: Path) -> None:
    """Run the stock study for the search that these options describe. Its first trial is our starting recipe.

    Beside the log, `folds.json` gets the number of folds that each trial ran.
    """
    plan = cast(SearchPlan, make_plan(SearchRequest.of(options)))
    (search,) = plan.searches
    (branch,) = search.space.branches
    folds = [fold for (fold,) in search.deal(search.protocols(plan.inputs))]
    start = {key: branch.values[key] for key in branch.ranges}
    with connected(None) as scratch:
        from ray import tune
        from ray.tune.schedulers import ASHAScheduler
        from ray.tune.search.optuna import OptunaSearch

        config = tune.TuneConfig(
            metric="score",
            mode="max",
            num_samples=-1,
            time_budget_s=seconds,
            search_alg=OptunaSearch(seed=search.search_seed, points_to_evaluate=[start]),
            scheduler=ASHAScheduler(max_t=len(folds), grace_period=1, reduction_factor=3),
            max_concurrent_trials=1,
            reuse_actors=True,
        )
        tuner = tune.Tuner(
            tune.with_parameters(partial(run_trial, log=log), search=search, folds=folds),
            param_space={key: _as_tune_range(span) for key, span in branch.ranges.items()},
            tune_config=config,
            run_config=tune.RunConfig(storage_path=str(scratch), verbose=0),
        )
        results = tuner.fit()
        if results.errors:
            sys.exit(f"A stock trial failed: {results.errors[0]}")
        folds_run = [result.metrics.get("training_iteration", 0) for result in results]
        (log.parent / "folds.json").write_text(json.dumps([count for count in folds_run if count]))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), float(sys.argv[2]), Path(sys.argv[3]).absolute())
