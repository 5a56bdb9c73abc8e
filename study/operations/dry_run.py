"""`--dry-run`: the work that a plan still needs, and roughly how long it would take on this machine's CPUs."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from cluster.resources import usable_cpus
from study.operations.notices import changed_space_line, measure_one_core, time_limit_line
from study.plan.estimate import START_SECONDS, TimeEstimate
from study.plan.plan import Plan
from study.plan.runs import Run
from study.searching.definition.continuing import kept_trials, trials_wanted
from study.searching.definition.search import Search
from study.searching.planning.search_plan import SearchPlan
from study.searching.scheduling.work_left import most_fresh_folds, seconds_of_search
from study.text import count, duration


class _Unfinished(NamedTuple):
    search: Search
    missing_trials: int


def dry_run(plan: Plan) -> Iterator[str]:
    """Yield a line for each search and each group of runs that is missing, and then one on their time."""
    finished = set()
    if plan.study:
        plan.refuse_changes(plan.study)
        finished = set(plan.study.table("runs")["run_id"].to_pylist())
    runs, unfinished = plan.runs, list[_Unfinished]()
    if isinstance(plan, SearchPlan):
        runs, unfinished = _work_of_searches(plan)
        for search, missing_trials in unfinished:
            yield from _search_lines(plan, search, missing_trials)
    missing = [run for run in runs if run.id not in finished]
    seeds_by_group = defaultdict(list)
    for run in missing:
        seeds_by_group[str(run)].append(str(run.seed))
    for group, seeds in seeds_by_group.items():
        yield f"{group}: seeds {', '.join(seeds)}"

    if missing:
        encoders = count(len({run.encoder_id for run in missing}), "encoder")
        yield f"{count(len(missing), 'run')} missing, with {encoders} to train. {_time_line(plan, missing, unfinished)}"
    elif unfinished:
        yield _time_line(plan, missing, unfinished)
    else:
        yield f"Nothing is missing in {plan.folder}."


def _work_of_searches(plan: SearchPlan) -> tuple[list[Run], list[_Unfinished]]:
    """Return the runs of the searches that have ended, and the searches that have not."""
    trials = plan.study.records("trials") if plan.study else []
    winners = plan.study.records("winners") if plan.study else []
    runs, unfinished, searches = [], [], deque(plan.searches)
    while searches:
        search = searches.popleft()
        own_trials = [trial for trial in trials if trial["search_id"] == search.id]
        if winner := search.stored_winner(winners):
            sequel = plan.sequel_of(search, winner, own_trials)
            runs += sequel.runs
            searches += sequel.boundary_searches
        else:
            missing_trials = trials_wanted(search) - len(kept_trials(search, own_trials))
            unfinished.append(_Unfinished(search, max(missing_trials, 0)))
    return runs, unfinished


def _search_lines(plan: SearchPlan, search: Search, trials: int) -> Iterator[str]:
    seeds, cells = plan.seeds_allowed(search), len(plan.cells_trained_by(search))
    racing = f"trials for up to {search.time_limit}" if search.time_limit else count(trials, "trial")
    running = ("up to " if len(seeds) > 1 else "") + count(seeds[-1], "seed")
    if cells > 1:
        running += f" in each of {cells} cells"
    yield f"The {search}: {racing}, then {running}"
    yield f"It starts from {search.start.method} on {search.start.model}."
    if search.is_short and search.trials > 1:
        yield f"Its rival is {search.last_to_try.method}, which trains {search.last_to_try.model}."
    if line := changed_space_line(search):
        yield line


def _time_line(plan: Plan, runs: list[Run], unfinished: list[_Unfinished]) -> str:
    searches = [each.search for each in unfinished]
    if isinstance(plan, SearchPlan) and searches and plan.seconds:
        source = "--time" if searches[0].time_limit else "the space"
        return time_limit_line(plan, searches) or f"It ends in about {duration(plan.seconds)}, as {source} sets."
    if any(len(search.space.branches) > 1 and not search.is_short for search in searches):
        return "The time is not estimated, as it depends on which candidates do well; --time limits it."
    precision, pace = measure_one_core()
    estimate = TimeEstimate(plan.inputs)
    estimate.set_pace(pace)
    models = [(run.place, run.settings) for run in {run.identity["group_id"]: run for run in runs}.values()]
    models += [(place, search.start) for search in searches for place in search.places]
    work = estimate.all_frozen_stages(models) + estimate.runs(runs)
    if isinstance(plan, SearchPlan):
        for search, trials in unfinished:
            work += seconds_of_search(plan, search, trials, most_fresh_folds(search), estimate)
    seconds = START_SECONDS + work / usable_cpus()
    return f"Roughly {duration(seconds)} on these {usable_cpus()} cores in {precision}, with an empty cache."
