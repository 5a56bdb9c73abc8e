"""`study search --dataset banking` from an empty cache: its time, its memory, and where its cores went."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from benchmarks.timing import best_of_turns
from cluster.resources import usable_cpus
from study.store.reader import Study
from trainers.training.loop import Schedule, fit


def _memory(process: psutil.Process) -> int:
    """Of the whole tree, with each shared page counted once."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                info = member.memory_full_info()
                total += getattr(info, "pss", info.uss)
    return total


class _Nothing(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return self.weight.sum()


def _engine_seconds_a_step() -> float:
    steps = [torch.zeros(1)] * 1000
    return best_of_turns(2, lambda: fit(_Nothing(1, 1, False), lambda: steps, Schedule(1, 1000, 0.1, clip=1)))[0] / 1000


def measure(scratch: Path) -> Iterator[str]:
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-P", "-m", "study", "search", "--dataset", "banking"]
    with subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak = max(peak, _memory(psutil.Process(process.pid)))
            with suppress(subprocess.TimeoutExpired):
                process.wait(3)
        wall = time.perf_counter() - start
        yield from process.communicate()[0].splitlines()
    if process.returncode:
        raise SystemExit("The search failed.")

    yield f"{wall / 60:.1f} min, at most {peak / 1e9:.1f} GB"
    study = Study(scratch / "studies/banking")
    runs, trials = study.records("runs"), study.records("trials")
    last_steps = {row["run_id"]: row["step"] for row in study.records("curves") if row["name"] == "loss"}
    engine = _engine_seconds_a_step() * sum(last_steps.values()) / sum(run["busy_seconds"] for run in runs)
    busy, in_jobs = (sum(row[name] for row in runs + trials) for name in ("busy_seconds", "seconds"))
    core_time = wall * usable_cpus()
    yield f"F1 by seed: {', '.join(format(run['f1_all'], '.2f') for run in sorted(runs, key=lambda run: run['seed']))}"
    yield f"training and encoding: {busy * (1 - engine) / core_time:.1%} of the core time"
    yield f"DeepSpeed's own part of steps: {busy * engine / core_time:.1%}"
    yield f"boundaries, imports and the cache, in jobs: {(in_jobs - busy) / core_time:.1%}"
    yield f"start-up, Ray and idle cores: {1 - in_jobs / core_time:.1%}"
