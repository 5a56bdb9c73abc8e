"""`study report --table main` over 5,000 made-up runs, against a program that only reads them with pyarrow."""

import subprocess
import sys
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

import numpy as np

from benchmarks.speed.timing import best_of_turns
from study.reports.cells import SCORE_NAMES
from study.store.writer import open_for_writing
from study.tables import TABLES


def made_up_study(folder: Path) -> Path:
    table, random = TABLES["main"], np.random.default_rng(0)
    grid = product(range(10), table.datasets, table.known_ratios, [line.method for line in table.lines], range(10))
    with open_for_writing(folder) as store:
        for number, (recipe, dataset, ratio, method, seed) in enumerate(islice(grid, 5000)):
            run = {"run_id": str(number), "group_id": str(number // 10), "recipe": f"made-up-{recipe}", "model": "none"}
            where = {"dataset": dataset, "known_ratio": ratio, "labeled_ratio": 1.0, "method": method, "seed": seed}
            scores = {name: random.uniform(60, 90) for name in SCORE_NAMES}
            store.write("runs", str(number), [{**run, **where, **scores, "variant": "", "params": " " * 1000}])
    return folder


def measure(scratch: Path) -> Iterator[str]:
    folder = made_up_study(scratch / "study")

    def python(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, cwd=folder)

    ours, reading = best_of_turns(
        2,
        lambda: python("-m", "study", "report", "--table", "main"),
        lambda: python("-c", "import pyarrow.dataset as d; d.dataset('runs', format='arrow').to_table()"),
    )
    yield f"{ours:.1f} s, {ours / reading:.1f} times the reading alone"
