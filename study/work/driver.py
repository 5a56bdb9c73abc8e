"""Carrying out a plan."""

import os
from dataclasses import dataclass
from functools import partial

from rich.console import Console

from cluster.connection import connected
from study.data.summary import summarise
from study.store.writer import open_for_writing, refuse_changes
from study.work.jobs import make_workshop
from study.work.planning import Plan
from study.work.process import StopSignals, chatter_to
from study.work.progress import Progress
from trainers.cache_location import cache_folder
from trainers.errors import BadInput, WorkFailed
from trainers.files import writing

LOG = "study.log"


@dataclass(frozen=True)
class Outcome:
    run_ids: set[str]
    """Of all that the plan asked for, whenever it was done."""
    failures: list[str]

    def raise_failures(self) -> None:
        if self.failures:
            more = f" ({len(self.failures)} failures in all.)" if len(self.failures) > 1 else ""
            raise WorkFailed(f"{self.failures[0]}{more} The same command tries failed seeds again.")


def data_summary(plan: Plan) -> list[str]:
    """Of users' own datasets."""
    planned = [(s.dataset, s.space.start) for s in plan.searches] + [(r.dataset, r.settings) for r in plan.runs]
    lines = []
    for name, settings in dict(planned).items():
        if (dataset := plan.supplies.datasets[name]).own:
            tokenizer = plan.supplies.models[settings.model].tokenizer()
            lines += summarise(dataset, tokenizer, settings.encoder.max_length)
    return lines


def carry_out(plan: Plan) -> Outcome:
    inputs = plan.inputs()
    with (
        open_for_writing(plan.folder) as store,
        StopSignals() as signals,
        chatter_to(plan.folder / LOG) as terminal,
    ):
        from study.work.agenda import Agenda

        refuse_changes(store, inputs)
        store.manifest["inputs"] |= inputs
        command = plan.request.command()
        store.manifest["commands"] = [
            *(line for line in store.manifest["commands"] if line != command),
            command,
        ]
        for dataset in plan.supplies.datasets.values():
            store.keep_dataset(dataset)
        with Progress(Console(file=terminal), plan.folder, signals.check) as progress:
            agenda = Agenda(plan, store, progress)
            progress.begin(agenda.counts())
            if agenda.has_work:
                if not plan.address:
                    _check_cache_is_writable()
                with connected(plan.address) as scratch:
                    from cluster.capacity import Capacity
                    from cluster.dispatch import dispatch

                    signals.listen()
                    capacity = Capacity(plan.resources, private=not plan.address, patience=plan.request.wait)
                    factory = partial(make_workshop, plan.supplies, plan.resources.ranks)
                    dispatch(agenda, factory, capacity, scratch, plan.request.concurrency)
        return Outcome(agenda.asked, agenda.failures)


def _check_cache_is_writable() -> None:
    """Here, as in a worker it would fail trials, and use them up."""
    with writing(folder := cache_folder()):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise BadInput(f"The cache {folder} is read-only. Set STUDY_CACHE_DIR to a folder that you can write.")
