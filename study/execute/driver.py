"""Carrying out a plan."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from rich.console import Console

from cluster.connection import connected
from cluster.resources import Resources, usable_cpus
from study.data.summary import summarise
from study.execute.job_queue import JobQueue
from study.execute.jobs import make_pipeline
from study.execute.logs import output_redirected
from study.execute.progress import Progress
from study.execute.signals import StopSignals
from study.plan.planning import Plan
from study.store.writer import StudyWriter, open_for_writing, refuse_changes
from trainers.common.cache_location import cache_folder
from trainers.common.files import writing
from trainers.errors import BadInput, WorkFailed

LOG = "study.log"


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
            tokenizer = plan.inputs.models[settings.model].tokenizer()
            lines += summarise(dataset, tokenizer, settings.encoder.max_length)
    return lines


def execute(plan: Plan) -> Outcome:
    if not plan.address:
        _check_this_machine(plan.resources)
    with (
        open_for_writing(plan.folder) as store,
        StopSignals() as signals,
        output_redirected(plan.folder / LOG) as terminal,
        job_queue_for(plan, store, Console(file=terminal), signals.check) as queue,
    ):
        if queue.has_work:
            with connected(plan.address) as scratch:
                from cluster.capacity import Capacity
                from cluster.dispatch import dispatch

                signals.listen()
                capacity = Capacity(plan.resources, private=not plan.address, patience=plan.request.wait)
                factory = partial(make_pipeline, plan.inputs)
                dispatch(queue, factory, capacity, scratch, plan.request.concurrency)
            if queue.has_work:
                raise WorkFailed(f"Ray Tune ended early: see {plan.folder / LOG}. The same command goes on.")
        return Outcome(queue.asked, queue.failures)


@contextmanager
def job_queue_for(
    plan: Plan, store: StudyWriter, console: Console, check_stop: Callable[[], object]
) -> Iterator[JobQueue]:
    """Enter the plan in the study, and find what it still lacks."""
    definitions, command = plan.definitions(), plan.request.command()
    refuse_changes(store, definitions)
    store.manifest["inputs"] |= definitions
    store.manifest["commands"] = [*(line for line in store.manifest["commands"] if line != command), command]
    for dataset in plan.inputs.datasets.values():
        store.keep_dataset(dataset)
    with Progress(console, plan.folder, check_stop) as progress:
        queue = JobQueue(plan, store, progress)
        progress.begin(queue.counts())
        yield queue


def _check_this_machine(resources: Resources) -> None:
    # Only Ray can say which GPUs there are.
    machine = [{"CPU": float(usable_cpus())}]
    if not resources.gpus and not resources.slots(machine):
        raise resources.refusal(machine)
    # In a worker, this would fail trials, and use them up.
    with writing(folder := cache_folder()):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise BadInput(f"The cache {folder} is read-only. Set STUDY_CACHE_DIR to a folder that you can write.")
