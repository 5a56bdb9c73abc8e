"""What a search says before it starts: how long it may take, and what it keeps of an earlier one."""

import math
import shutil
from collections.abc import Sequence

from cluster.resources import usable_cpus
from study.plan.costs import Pace
from study.plan.estimate import START_SECONDS, TimeEstimate
from study.plan.plan import Plan
from study.searching.definition.continuing import trials_wanted
from study.searching.definition.search import Search
from study.searching.planning.search_plan import SearchPlan
from study.searching.scheduling.budget import Budget
from study.searching.scheduling.timetable import Timetable
from study.text import count, duration

# A search that ends so little after its limit counts as on time.
_LATENESS = 1.1


def changed_space_line(search: Search) -> str | None:
    if not search.revision:
        return None
    kept, wanted = search.revisions[search.own_id].kept, trials_wanted(search)
    more = "" if search.time_limit else f", and adds up to {wanted - kept:,}"
    return f"The space has changed. The {search} keeps the {count(kept, 'trial')} that it still holds{more}."


def time_limit_line(plan: SearchPlan, unfinished: Sequence[Search]) -> str | None:
    """Say that the time limit can't be kept, or return None if it can."""
    if not plan.seconds:
        return None
    given = unfinished[0].time_limit
    if (needed := _seconds_needed(plan, unfinished)) > _LATENESS * plan.seconds:
        limit = f"--time {given}" if given else f"The space's {duration(plan.seconds)}"
        return (
            f"{limit} can't be kept. With an empty cache, the starting recipe alone needs about {duration(needed)} "
            f"on these rows and {count(usable_cpus(), 'core')}. It goes on with that recipe. "
            f"To try others too, give more than --time {math.ceil(needed / 60)}m, or a smaller --model."
        )
    return None


def _seconds_needed(plan: SearchPlan, searches: Sequence[Search]) -> float:
    """Estimate the searches' least time on this machine's CPUs. Other workers' pace is known only after a fold."""
    if plan.address or may_use_gpu(plan):
        return 0.0
    estimate, timetable = TimeEstimate(plan.inputs), Timetable(plan)
    timetable.slots = max(plan.resources.slots([{"CPU": float(usable_cpus())}]), 1)
    budgets = [Budget(search, estimate, plan.seeds_allowed(search)) for search in searches]
    # Measuring imports torch, so it is left out where even a laptop's core would be in time.
    if START_SECONDS + timetable.least_seconds(budgets) > plan.seconds:
        estimate.set_pace(measure_one_core()[1])
    return START_SECONDS + timetable.least_seconds(budgets)


def may_use_gpu(plan: Plan) -> bool:
    gpus = plan.resources.gpus
    return bool(shutil.which("nvidia-smi") if gpus is None else gpus)


def measure_one_core() -> tuple[str, Pace]:
    """Return the precision and the pace of one of this machine's cores."""
    from trainers.common.hardware import Hardware
    from trainers.common.threads import using_threads

    with using_threads(1):
        cpu = Hardware.of("cpu")
        return cpu.precision, Pace(cpu.matmul_rate())
