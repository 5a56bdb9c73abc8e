"""Executing a plan: opening its study, choosing an executor, and giving it the jobs."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from rich.console import Console

from cluster.resources import Resources, usable_cpus
from study.data.summary import summarise
from study.execute.estimate import flops_of_runs
from study.execute.job_queue import JobQueue
from study.execute.logs import output_redirected
from study.execute.on_ray import execute_on_ray
from study.execute.progress import Progress
from study.execute.signals import StopSignals
from study.plan.earlier import set_aside
from study.plan.plan import Plan
from study.reports.tracking.tracking import check_tracker
from study.requests import RunRequest
from study.store.writer import StudyWriter, open_for_writing, refuse_changes
from study.text import warn
from trainers.common.cache_location import writable_cache_folder
from trainers.errors import WorkFailed

LOG = "study.log"
# About ten seconds of one core, which is what Ray takes to start.
_FLOPS_THAT_REPAY_RAY = 5e11


@dataclass(frozen=True)
class Outcome:
    run_ids: set[str]
    """Of all that the plan asked for, whenever it was done."""
    failures: list[str]

    def raise_failures(self) -> None:
        if self.failures:
            more = f" ({len(self.failures)} failures in all.)" if len(self.failures) > 1 else ""
            raise WorkFailed(f"{self.failures[0]}{more} The same command tries again.")


def data_summary(plan: Plan) -> list[str]:
    """Of users' own datasets."""
    planned = [(s.dataset, s.space.start) for s in plan.searches] + [(r.dataset, r.settings) for r in plan.runs]
    lines = []
    for name, settings in dict(planned).items():
        if (dataset := plan.inputs.datasets[name]).own:
            chosen = settings.encoder
            tokenizer = plan.inputs.models[settings.model].text_tokenizer(chosen.max_length, chosen.prompt)
            lines += summarise(dataset, tokenizer, chosen.emoji, chosen.all_rows)
    return lines


def execute(plan: Plan) -> Outcome:
    check_tracker(plan.request.track)
    if not plan.address:
        _check_this_machine(plan.resources)
    if plan.is_update:
        warn(f"The rows have changed, so a new study starts. The earlier one is kept in {set_aside(plan.folder)}.")
    # A debugger and a loss's own prints need the terminal.
    debugging = _chosen_executor(plan) == "process"
    with (
        open_for_writing(plan.folder) as store,
        StopSignals() as signals,
        nullcontext(sys.stderr) if debugging else output_redirected(plan.folder / LOG) as terminal,
        job_queue_for(
            plan, store, Console(file=terminal, force_interactive=False if debugging else None), signals.check
        ) as queue,
    ):
        if queue.has_work and (_chosen_executor(plan) or _usual_executor(plan, queue)) == "process":
            from study.execute.in_process import execute_in_process

            execute_in_process(queue, plan.inputs, plan.resources, signals.raising)
        elif queue.has_work:
            execute_on_ray(queue, plan, signals)
            if queue.has_work:
                raise WorkFailed(f"Ray Tune ended early: see {plan.folder / LOG}. The same command goes on.")
        return Outcome(queue.asked, queue.failures)


def _chosen_executor(plan: Plan) -> str | None:
    return plan.request.executor if isinstance(plan.request, RunRequest) else "ray"


def _usual_executor(plan: Plan, queue: JobQueue) -> str:
    may_use_gpu = plan.resources.gpus or (plan.resources.gpus is None and shutil.which("nvidia-smi"))
    # A user's code may crash, and a GPU's error spoils a process, so both get workers that can be replaced.
    if plan.address or plan.resources.ranks > 1 or may_use_gpu or plan.inputs.id_digests:
        return "ray"
    runs = [run for job in queue.waiting for run in job.runs]
    return "process" if len(queue.waiting) == 1 or flops_of_runs(plan, runs) < _FLOPS_THAT_REPAY_RAY else "ray"


@contextmanager
def job_queue_for(
    plan: Plan, store: StudyWriter, console: Console, check_stop: Callable[[], object]
) -> Iterator[JobQueue]:
    """Enter the plan in the study, and find what it still lacks."""
    definitions, command = plan.definitions(), plan.command
    refuse_changes(store, definitions)
    store.manifest["inputs"] |= definitions
    store.manifest["defaults"] = plan.defaults_version
    store.manifest["commands"] = [*(line for line in store.manifest["commands"] if line != command), command]
    for dataset in plan.inputs.datasets.values():
        store.keep_dataset(dataset)
    with Progress(console, plan.folder, check_stop) as progress:
        queue = JobQueue(plan, store, progress)
        progress.begin(queue.counts(), queue.searches.deadline)
        queue.track()
        yield queue
        if tracker := queue.tracking.tracker:
            progress.note(f"For the curves and scores: {tracker.how_to_view}", queue.counts())


def _check_this_machine(resources: Resources) -> None:
    # Only Ray can say which GPUs there are.
    machine = [{"CPU": float(usable_cpus())}]
    if not resources.gpus and not resources.slots(machine):
        raise resources.refusal(machine)
    # In a worker, this would fail trials, and use them up.
    writable_cache_folder()
