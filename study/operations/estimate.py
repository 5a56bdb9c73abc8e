"""How much work a plan still needs, and for `--dry-run`, roughly how long it would take on this machine's CPUs."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cluster.resources import usable_cpus
from study.data.place import Place
from study.execute.progress import FOLD_COST_IN_RUNS, TRIAL_COST_IN_RUNS
from study.plan.costs import SECONDS_A_FOLD, START_SECONDS, Costs, Pace
from study.plan.plan import Plan
from study.plan.runs import Run
from study.searching.continuing import kept_trials, trials_wanted
from study.searching.search import Search
from study.searching.search_plan import SearchPlan
from study.text import count, duration
from study.tuning import HELD_OUT
from trainers.settings import Settings

_MOST_INTENTS = 300


class _Left(NamedTuple):
    """What a search still needs at one of its places."""

    search: Search
    trials: int
    fresh_folds: int
    seeds: int


def dry_run(plan: Plan) -> Iterator[str]:
    done, trials, winners = set(), [], []
    if study := plan.study:
        plan.refuse_changes(study)
        done = set(study.table("runs")["run_id"].to_pylist())
        trials, winners = study.records("trials"), study.records("winners")

    runs, unfinished = list(plan.runs), list[_Left]()
    searches = deque(plan.searches if isinstance(plan, SearchPlan) else ())
    while searches and isinstance(plan, SearchPlan):
        search = searches.popleft()
        own_trials = [trial for trial in trials if trial["search_id"] == search.id]
        if winner := search.stored_winner(winners):
            sequel = plan.sequel_of(search, winner, own_trials)
            runs += sequel.runs
            searches += sequel.boundary_searches
        else:
            missing = max(trials_wanted(search) - len(kept_trials(search, own_trials)), 0)
            yield from _search_lines(plan, search, missing)
            unfinished += _work_left(plan, search, missing)

    by_group: dict[str, list[Run]] = defaultdict(list)
    for run in (runs := [run for run in runs if run.id not in done]):
        by_group[str(run)].append(run)
    for name, group in by_group.items():
        yield f"{name}: seeds {', '.join(str(run.seed) for run in group)}"

    if not runs and not unfinished:
        yield f"Nothing is missing in {plan.folder}."
        return
    encoders = count(len({run.encoder_id for run in runs}), "encoder")
    listed = f"{count(len(runs), 'run')} missing, with {encoders} to train. " if runs else ""
    if limit := unfinished and time_limit_line(plan):
        yield f"{listed}{limit}"
    elif reason := _why_not_estimated(plan, [left.search for left in unfinished]):
        yield f"{listed}The time is not estimated, as {reason}."
    else:
        precision, pace = _one_core()
        work = seconds_of_runs(plan, runs, pace) + sum(_search_seconds(plan, *left, pace) for left in unfinished)
        starts = {left.search.dataset: left.search.space.start for left in unfinished}
        work += sum(_frozen_seconds(Costs(plan.inputs, name, pace), start) for name, start in starts.items())
        seconds = START_SECONDS + work / usable_cpus()
        yield f"{listed}Roughly {duration(seconds)} on these {usable_cpus()} cores in {precision}, with an empty cache."


def _search_lines(plan: SearchPlan, search: Search, trials: int) -> Iterator[str]:
    seeds = plan.seeds_allowed(search)
    racing = f"trials for up to {search.time_limit}" if search.time_limit else count(trials, "trial")
    cells = plan.cells_trained_by(search)
    several = f" in each of {len(cells)} cells" if len(cells) > 1 else ""
    yield f"The {search}: {racing}, then {'up to ' * (len(seeds) > 1)}{count(seeds[-1], 'seed')}{several}"
    start = search.space.at(search.space.nearest(search.reused or {}))
    yield f"It starts from {start.method} on {start.model}."
    yield from filter(None, [changed_space_line(search)])


def _work_left(plan: SearchPlan, search: Search, trials: int) -> list[_Left]:
    """List the work of a search and of the cells that wait for it. Cells at one place share their encoders."""
    seeds = plan.seeds_allowed(search)[-1]
    if search.training:
        return [_Left(search, trials, search.folds, seeds)]
    waiting = {cell.search.place: cell.search for cell in plan.cells_trained_by(search)}
    own_seeds = seeds if waiting.pop(search.place, None) else 0
    left = [_Left(at_place, trials, 2 * search.fold_count, own_seeds) for at_place in search.at_each_place()]
    rounds = int(HELD_OUT in plan.request.tune_on)
    return left + [_Left(other, rounds, rounds * search.folds, seeds) for other in waiting.values()]


def changed_space_line(search: Search) -> str | None:
    if not search.revision:
        return None
    kept, wanted = search.revisions[search.own_id].kept, trials_wanted(search)
    more = "" if search.time_limit else f", and adds up to {wanted - kept:,}"
    return f"The space has changed. The {search} keeps the {count(kept, 'trial')} that it still holds{more}."


def time_limit_line(plan: Plan) -> str | None:
    """How long its searches may take, if their space sets that."""
    if not isinstance(plan, SearchPlan) or not plan.seconds or plan.searches[0].time_limit:
        return None
    return (
        f"This takes up to about {duration(plan.seconds)}, and trains encoders as far as that allows. "
        "--time 1m or --space frozen is quicker, and a longer --time or a GPU tries more."
    )


def _why_not_estimated(plan: Plan, searches: list[Search]) -> str | None:
    if any(search.time_limit for search in searches):
        return "--time sets it"
    if any(len(search.space.branches) > 1 for search in searches):
        return "it depends on which candidates do well; --time limits it"
    if any(len(dataset.intents) > _MOST_INTENTS for dataset in plan.inputs.datasets.values()):
        return "with so many intents it is mostly the detector's"
    return None


def seconds_of_runs(plan: Plan, runs: Sequence[Run], pace: Pace) -> float:
    """For one worker, with an empty cache."""
    costs = {name: Costs(plan.inputs, name, pace) for name in plan.inputs.datasets}
    encoders = sum(
        _run_seconds(costs[r.dataset], r.place, r.settings) for r in {r.encoder_id: r for r in runs}.values()
    )
    return encoders + sum(_frozen_seconds(costs[r.dataset], r.settings) for r in {r.dataset: r for r in runs}.values())


def _search_seconds(plan: Plan, search: Search, trials: int, fresh_folds: int, seeds: int, pace: Pace) -> float:
    costs, start = Costs(plan.inputs, search.dataset, pace), search.space.start
    in_runs = trials * TRIAL_COST_IN_RUNS + fresh_folds * FOLD_COST_IN_RUNS + seeds
    judging = (trials * search.folds + fresh_folds) * SECONDS_A_FOLD
    return in_runs * _run_seconds(costs, search.place, start) + judging


def _frozen_seconds(costs: Costs, settings: Settings) -> float:
    rows = sum(len(rows) for _, rows in costs.inputs.datasets[costs.dataset].splits())
    return sum(costs.frozen_stages(settings, rows).values())


def _run_seconds(costs: Costs, place: Place, settings: Settings) -> float:
    rows = costs.inputs.datasets[place.dataset]
    labelled = min(place.labeled_ratio, place.shots * len(rows.intents) / len(rows.train) or 1)
    train = len(rows.train) * place.known_ratio * labelled
    return costs.training(settings, train) + costs.encoding(settings, train + len(rows.test))


def _one_core() -> tuple[str, Pace]:
    """Its precision and pace."""
    import torch

    from trainers.common.hardware import Hardware

    torch.set_num_threads(1)
    return (cpu := Hardware.of("cpu")).precision, Pace(cpu.matmul_rate())
