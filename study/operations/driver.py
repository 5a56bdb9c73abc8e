"""Executing a plan: opening its study, choosing an executor, and giving it the jobs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from rich.console import Console

from cluster.resources import Resources, usable_cpus
from study.data.place import Place
from study.data.protocols import protocol_of
from study.data.summary import summarise
from study.execute.logs import output_redirected
from study.execute.on_ray import execute_on_ray
from study.execute.progress import LOG, PROGRESS, Progress
from study.execute.queue import JobQueue
from study.execute.signals import StopSignals
from study.operations.notices import changed_space_line, may_use_gpu, time_limit_line
from study.operations.setting_aside import set_aside
from study.plan.costs import Costs
from study.plan.estimate import TimeEstimate
from study.plan.plan import Plan
from study.reports.tracking.tracking import Tracking, check_tracker
from study.running.jobs import make_workbench
from study.running.queue import RunQueue
from study.searching.planning.search_plan import SearchPlan
from study.searching.scheduling.queue import SearchQueue
from study.store.writer import StudyWriter, open_for_writing
from study.text import first_few, warn
from trainers.common.cache_location import writable_cache_folder
from trainers.errors import WorkFailed

_SECONDS_TO_START_RAY = 10


@dataclass(frozen=True)
class Outcome:
    """This is what came of executing a plan."""

    run_ids: set[str]
    """These are of all runs that the plan asked for, even those that an earlier command finished."""
    search_ids: set[str]
    failures: list[str]
    has_winner: bool = False

    def raise_failures(self) -> None:
        if self.failures:
            more = f" ({len(self.failures)} failures in all.)" if len(self.failures) > 1 else ""
            raise WorkFailed(f"{self.failures[0]}{more} The same command tries again.")


def data_summary(plan: Plan) -> list[str]:
    """Return the lines that summarise each of the plan's datasets that is a user's file."""
    lines = []
    for name, settings in plan.starts().items():
        if (dataset := plan.inputs.datasets[name]).is_users_file:
            chosen = settings.encoder
            tokenizer = plan.inputs.models[settings.model].text_tokenizer(chosen.max_length, chosen.prompt)
            keeps_dev = protocol_of(dataset, Place(name, 1.0), 0, settings).keeps_dev
            lines += summarise(dataset, tokenizer, chosen.emoji, not keeps_dev)
    return lines


def execute(plan: Plan) -> Outcome:
    check_tracker(plan.request.track)
    if not plan.address:
        _check_this_machine(plan.resources)
    if plan.changed:
        earlier = set_aside(plan.folder, plan.changed)
        warn(
            f"The rows have changed, so {first_few(plan.changed)} starts anew. Its earlier study is kept in {earlier}."
        )
    # A debugger and a loss's own prints need the terminal.
    debugging = plan.request.executor == "process"
    with (
        open_for_writing(plan.folder) as store,
        StopSignals() as signals,
        nullcontext(sys.stderr) if debugging else output_redirected(store.files.on_disk(LOG)) as terminal,
        queue_for(
            plan, store, Console(file=terminal, force_interactive=False if debugging else None), signals.check
        ) as (queue, runs),
    ):
        workbench = partial(make_workbench, plan.inputs)
        if queue.work.has_work and (plan.request.executor or _usual_executor(plan, runs)) == "process":
            from study.execute.in_process import execute_in_process

            execute_in_process(queue, workbench, plan.resources, signals.raising)
        elif queue.work.has_work:
            memory = max(Costs(plan.inputs, name).gpu_memory(settings) for name, settings in plan.extremes())
            execute_on_ray(queue, workbench, replace(plan.resources, gpu_memory=memory), plan.request, signals)
            if queue.work.has_work:
                raise WorkFailed(f"Ray Tune ended early: see {store.files.path(LOG)}. The same command goes on.")
        if isinstance(searches := queue.work, SearchQueue):
            return Outcome(runs.asked, set(searches.searchers), runs.failures, searches.has_winner)
        return Outcome(runs.asked, set(), runs.failures)


def _usual_executor(plan: Plan, queue: RunQueue) -> str:
    """Choose the executor when the user has not: Ray, unless these are runs that take less time than its start."""
    if isinstance(plan, SearchPlan):
        return "ray"
    # A user's code may crash, and a GPU's error spoils a process, so both get workers that can be replaced.
    if plan.address or plan.resources.ranks > 1 or may_use_gpu(plan) or plan.inputs.modules:
        return "ray"
    runs = [run for job in queue.waiting for run in job.runs]
    seconds = queue.estimate.all_frozen_stages([(run.place, run.settings) for run in runs]) + queue.estimate.runs(runs)
    is_small = len(queue.waiting) == 1 or seconds < _SECONDS_TO_START_RAY
    return "process" if is_small else "ray"


@contextmanager
def queue_for(
    plan: Plan, store: StudyWriter, console: Console, check_stop: Callable[[], object]
) -> Iterator[tuple[JobQueue, RunQueue]]:
    """Enter the plan in the study, and find what it still lacks."""
    store.files.while_waiting = check_stop
    plan.refuse_changes(store)
    store.manifest["searches"] |= plan.entries()["searches"]
    store.manifest["commands"] = [*(line for line in store.manifest["commands"] if line != plan.command), plan.command]
    for dataset in plan.inputs.datasets.values():
        store.keep_dataset(dataset)
    with Progress(console, partial(store.files.write, PROGRESS), check_stop) as progress:
        runs = RunQueue(store, plan.request.seeds_to_run, TimeEstimate(plan.inputs))
        runs.add(plan.runs)
        searches = SearchQueue(plan, store, runs) if isinstance(plan, SearchPlan) else None
        work = searches or runs
        tracking = Tracking(plan.request.track, store, lambda line: progress.note(line, work.counts()))

        def track() -> None:
            tracking.catch_up(runs.asked & runs.finished, searches.trials() if searches else ())

        if searches and (unfinished := [searcher.search for searcher in searches.unfinished.values()]):
            for line in (time_limit_line(searches.plan, unfinished), *map(changed_space_line, unfinished)):
                if line:
                    progress.say(line)
        for searcher in searches.searchers.values() if searches else ():
            for line in searcher.notes:
                progress.say(line)
        progress.begin(f"Study {plan.folder}", work.counts())
        track()
        yield JobQueue(work, progress, track), runs
        if tracking.tracker:
            progress.note(f"For the curves and scores: {tracking.tracker.how_to_view}", work.counts())


def _check_this_machine(resources: Resources) -> None:
    # Only Ray can say which GPUs there are.
    machine = [{"CPU": float(usable_cpus())}]
    if not resources.gpus and not resources.slots(machine):
        raise resources.refusal(machine)
    # In a worker, this would fail trials, and use them up.
    writable_cache_folder()
