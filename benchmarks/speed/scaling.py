"""One run's time and memory at one and ten times BANKING's rows, and at 1,000 intents.

Each case is a new process with an empty cache. It fills the cache, trains for two epochs, fits ADBES and
tests. The encoder is the tiny BERT, so that all that is not arithmetic weighs as much as it can;
BENCH_SCALING_MODEL names another.
"""

import csv
import multiprocessing
import os
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.common import first_run
from benchmarks.models import TINY
from benchmarks.speed.timing import seconds
from study.data.loading import load_dataset
from study.fitting.fit import judge_each


def _write_copies(folder: Path, copies: int, intents: int | None) -> Path:
    """Each copy's texts start with a word of their own, so that the cache finds none of them."""
    banking = load_dataset("banking")
    folder.mkdir()
    for split, rows in banking.splits():
        with (folder / f"{split}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["text", "label"])
            for copy in range(copies):
                for index, row in enumerate(rows):
                    label = (
                        (banking.intents.index(str(row.label)) * 13 + index % 13) % intents if intents else row.label
                    )
                    writer.writerow([f"{copy} {row.text}", label])
    return folder


def _one_run(dataset: Path, known_ratio: float) -> tuple[float, int, int, int]:
    os.environ["STUDY_CACHE_DIR"] = str(cache := dataset.with_suffix(".cache"))
    changes = {"encoder.epochs": 2, "encoder.patience": 0, "encoder.batch_size": 64}
    options = {"model": os.environ.get("BENCH_SCALING_MODEL", TINY), "method": "clab", "set": changes}
    # So that imports are not in the time, where they would flatter the ratio.
    _judged("demo", **options)

    status = ""

    def run() -> None:
        nonlocal status
        _judged(dataset, known_ratio=known_ratio, **options)
        # Linux only. getrusage would give the parent's peak, which a child inherits.
        status = Path("/proc/self/status").read_text()

    spent = seconds(run)
    peak, private = (1024 * int(re.findall(rf"{name}:\s*(\d+)", status)[0]) for name in ("VmHWM", "RssAnon"))
    return spent, peak, private, sum(path.stat().st_size for path in cache.rglob("*.safetensors"))


def measure(scratch: Path) -> Iterator[str]:
    cases = {"1× rows": (1, None, 0.25), "10× rows": (10, None, 0.25), "10× rows, 1,000 intents": (10, 1000, 1.0)}
    first = None
    for index, (name, (copies, intents, ratio)) in enumerate(cases.items()):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            result = pool.submit(_one_run, _write_copies(scratch / f"case{index}", copies, intents), ratio).result()
        (spent, peak, private, cache), first = result, first or result
        yield (
            f"{name}, {ratio:.0%} known: {spent:.1f} s ({spent / first[0]:.1f}×), "
            f"peak {peak / 1e6:,.0f} MB ({(peak - first[1]) / 1e6:+,.0f}), "
            f"private at the end {private / 1e6:,.0f} MB ({(private - first[2]) / 1e6:+,.0f}), "
            f"cache {cache / 1e6:,.0f} MB ({(cache - first[3]) / 1e6:+,.0f})"
        )


def _judged(dataset: str | Path, **options: Any) -> None:
    settings, fold, workbench = first_run(dataset, **options)
    next(judge_each([settings], fold, workbench))
