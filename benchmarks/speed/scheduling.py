"""A simulation: how many trials a second one driver proposes, schedules and stores, when trials only sleep.

All else is real: Tune, TPE, the race, the journal and the Arrow files. The actors share the driver's machine,
so a cluster's driver would be faster.
"""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from benchmarks.common import ROOT
from cluster.connection import connected, environment
from study.execute.logs import output_redirected
from study.execute.queue import JobQueue
from study.operations.driver import queue_for
from study.operations.planning import make_plan
from study.requests import SearchRequest
from study.searching.scoring.jobs import TrialJob
from study.searching.scoring.trials import FoldResult, Standing
from study.store.writer import open_for_writing

_TIMED_TRIALS = 150
_FOLD_SECONDS = 0.02


@dataclass(frozen=True, kw_only=True)
class SleepingTrial(TrialJob):
    room: Path
    slots: int

    def steps(self, workbench: Any) -> Iterator[FoldResult]:
        # No trial ends until all actors have started, so that their start is not in the time.
        (self.room / str(os.getpid())).touch()
        while len(list(self.room.iterdir())) < self.slots:
            time.sleep(1)
        scores = np.random.default_rng(self.number).uniform(70, 90, self.search.fold_count)
        means = (scores.cumsum() / np.arange(1, len(scores) + 1)).tolist()
        for fold in range(self.search.fold_count):
            time.sleep(_FOLD_SECONDS)
            yield FoldResult(fold, Standing(means[fold], means[fold], {}, {}, {}), {})


class _Sleepy:
    def __init__(self, queue: JobQueue, room: Path, slots: int) -> None:
        self.queue, self.room, self.slots = queue, room, slots
        self.on_start, self.on_failure, self.on_tick = queue.on_start, queue.on_failure, queue.on_tick
        self.resumed = queue.resumed
        self.ends: list[float] = []

    def next_job(self) -> SleepingTrial | None:
        if not isinstance(job := self.queue.next_job(), TrialJob):
            return None
        return SleepingTrial(job.search, job.number, job.proposal, room=self.room, slots=self.slots)

    def on_step(self, job: Any, outcome: Any) -> bool:
        if not (going := self.queue.on_step(job, outcome)):
            self.ends.append(time.perf_counter())
        return going


def _trials_a_second(slots: int, folder: Path) -> float:
    options = {
        "dataset": "demo",
        "trials": _TIMED_TRIALS + 2 * slots,
        "seeds": 0,
        "concurrency": slots,
        "out": folder / "study",
    }
    plan = make_plan(SearchRequest.of(options))
    (room := folder / "room").mkdir(parents=True)
    with (
        open_for_writing(plan.folder) as store,
        output_redirected(folder / "log"),
        queue_for(plan, store, Console(quiet=True), int) as (queue, _),
        # Workers import the sleeping trial from here.
        environment({"PYTHONPATH": str(ROOT)}),
        connected(None, cpus=slots, gpus=0) as scratch,
    ):
        from cluster.capacity import Capacity
        from cluster.dispatch import dispatch

        source = _Sleepy(queue, room, slots)
        dispatch(source, lambda *_: None, Capacity(plan.resources, private=True, patience=0), scratch)
    # Without the first wave, which was proposed beforehand, and the last, which proposes nothing.
    return _TIMED_TRIALS / (source.ends[slots + _TIMED_TRIALS - 1] - source.ends[slots - 1])


def measure(scratch: Path) -> Iterator[str]:
    rates: list[float] = []
    for slots in (8, 32, 64):
        rates.append(_trials_a_second(slots, scratch / str(slots)))
        yield f"{slots} slots: {rates[-1]:.1f} trials a second, {rates[-1] / rates[0]:.2f} times the rate with 8"
    # N slots that are 90 % busy end 0.9 N / T trials a second. Let that be 90 % of what the driver can do.
    for length in (5, 50):
        yield f"with trials of {length} s, one driver keeps about {min(rates) * length:.0f} slots 90% busy"
