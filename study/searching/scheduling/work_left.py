"""How long the rest of a search and all that follows from it would take, by the estimate of time."""

from study.plan.estimate import TimeEstimate
from study.searching.definition.search import Search
from study.searching.planning.search_plan import SearchPlan
from study.tuning import HELD_OUT

# A pruner drops most trials early, so a trial runs about this share of the folds.
_SHARE_OF_FOLDS = 0.6


def seconds_of_search(plan: SearchPlan, search: Search, trials: int, fresh_folds: int, estimate: TimeEstimate) -> float:
    """Estimate one worker's seconds for so many trials and fresh folds, and for the cells that wait for them.

    Each trial counts as one of the starting recipe. The frozen stages are left out.
    """
    if search.is_short:
        return _seconds_of_short_search(search, trials, estimate)
    folds_a_trial = search.fold_count * (_SHARE_OF_FOLDS if search.trials > 1 and search.pruner != "none" else 1)
    seconds = (trials * folds_a_trial + fresh_folds) * _seconds_a_fold(search, estimate)
    if search.training:
        return seconds + _seconds_of_runs(plan, search, estimate)
    # Cells at one place share their encoders.
    cell_by_place = {cell.search.place: cell for cell in plan.cells_trained_by(search)}
    for cell in cell_by_place.values():
        seconds += _seconds_of_runs(plan, cell.search, estimate)
        if cell.search.place != search.place and HELD_OUT in plan.request.tune_on:
            seconds += (search.fold_count + search.folds) * _seconds_a_fold(cell.search, estimate)
    return seconds


def _seconds_of_short_search(search: Search, trials: int, estimate: TimeEstimate) -> float:
    """Estimate one worker's seconds for a short search's trials and its model. All else comes from the cache."""
    if not trials:
        return 0.0
    settings = search.last_to_try
    fold = search.seconds_to_train(settings, estimate) + trials * search.seconds_to_judge(settings, estimate)
    return search.folds * fold + estimate.whole_model(search.place, settings)


def most_fresh_folds(search: Search) -> int:
    """Count the fresh folds that a search may need. Its start and its best trial each run them, if they can differ."""
    if search.training:
        return search.folds
    return search.fold_count * (2 if search.trials > 1 else 1)


def _seconds_a_fold(search: Search, estimate: TimeEstimate) -> float:
    """Estimate the seconds of one fold of the starting recipe, with its training and its boundaries."""
    return search.seconds_to_train(search.start, estimate) + search.seconds_to_judge(search.start, estimate)


def _seconds_of_runs(plan: SearchPlan, search: Search, estimate: TimeEstimate) -> float:
    """Estimate the seconds to run all seeds of the starting recipe, at all of the search's places."""
    return plan.seeds_allowed(search)[-1] * sum(estimate.run(place, search.start) for place in search.places)
