"""How much of `study search --dataset banking --concurrency 1` is training and encoding, from an empty cache."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.common import start_command
from benchmarks.speed.overhead import SEARCH
from study.store.reader import Study


def measure(scratch: Path) -> Iterator[str]:
    start, used = time.perf_counter(), dict[psutil.Process, float]()
    process = start_command(scratch, *SEARCH, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        # Ray's processes are killed at the end, so the kernel adds their time to no parent's.
        with suppress(psutil.Error):
            for member in ((driver := psutil.Process(process.pid)), *driver.children(recursive=True)):
                used[member] = sum(member.cpu_times()[:2])
        time.sleep(0.5)
    if process.returncode:
        sys.exit("The search failed.")
    seconds, study = time.perf_counter() - start, Study(scratch / "out")
    busy = sum(row["busy_seconds"] for table in ("trials", "winners", "runs") for row in study.records(table))
    yield f"training and encoding: {busy:.0f} s of the search's {seconds:.0f}, or {busy / seconds:.1%} of its one core"
    yield f"with the driver and Ray's own processes: {busy / sum(used.values()):.1%} of all core time"
