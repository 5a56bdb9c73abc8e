"""Tune CLAB with BERT-base by the stock tools and by ours, and draw the winners' test F1 against core-seconds.

    python -m benchmarks.stock.compare FOLDER [FIGURE.png]

Each study is held to one core and starts with an empty cache, so its core-seconds are its seconds, start-up included.
All studies get the same time. Finished studies in FOLDER are not run again.
At any moment, a study's winner is its best trial by validation score. The test rows choose nothing.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from queue import Queue
from typing import Any

import numpy as np

from benchmarks.common import planned_search
from benchmarks.models import BERT
from benchmarks.stock.curves import Curve, draw, seconds_to_reach, seconds_to_stay
from study.data.protocols import protocol_of
from study.fitting.fit import judge_each
from study.options import flag
from study.reports.statistics import over_seeds, summarise
from study.searching.standings import leader
from study.store.reader import Study
from trainers.scores import score
from trainers.settings import Settings

SEARCH = {"dataset": "banking", "space": "paper", "method": "clab", "model": BERT, "shots": 5, "seeds": 0}
SECONDS = 720
SEARCH_SEEDS = range(5)
TEST_SEEDS = range(3)
_free_cores: Queue[int] = Queue()


def run_on_one_core(folder: Path, *arguments: object) -> None:
    """Run a Python module in a new folder on a free core, and note when it began and ended."""
    if (folder / "times.json").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    core = _free_cores.get()
    line = ["taskset", "--cpu-list", str(core), sys.executable, "-m", *map(str, arguments)]
    environment = os.environ | {"STUDY_CACHE_DIR": str(folder / "cache"), "PYTHONPATH": str(Path(__file__).parents[2])}
    began = time.time()
    try:
        with (folder / "output.txt").open("w") as output:
            subprocess.run(line, cwd=folder, env=environment, stdout=output, stderr=output, check=True)
    finally:
        _free_cores.put(core)
    (folder / "times.json").write_text(json.dumps([began, time.time()]))
    shutil.rmtree(folder / "cache", ignore_errors=True)


def times_of(folder: Path) -> tuple[float, float]:
    """Return the time at which a study began, and the seconds that it took."""
    began, ended = json.loads((folder / "times.json").read_text())
    return began, ended - began


def run_studies(root: Path) -> None:
    """Run both studies for each search seed, as many at a time as there are cores."""
    cores = os.sched_getaffinity(0)
    for core in cores:
        _free_cores.put(core)

    def run_stock(seed: int) -> None:
        options = json.dumps(SEARCH | {"search_seed": seed})
        run_on_one_core(root / f"stock-{seed}", "benchmarks.stock.tune_study", options, SECONDS, "trials.jsonl")

    def run_ours(seed: int) -> None:
        options = SEARCH | {"search_seed": seed, "time": f"{SECONDS}s", "executor": "process", "out": "out"}
        words = [word for name, value in options.items() for word in (flag(name), value)]
        run_on_one_core(root / f"ours-{seed}", "study", "search", *words)

    with ThreadPoolExecutor(len(cores)) as pool:
        studies = [pool.submit(run, seed) for run in (run_stock, run_ours) for seed in SEARCH_SEEDS]
        for study in studies:
            study.result()


@cache
def _planned() -> Any:
    return planned_search(**SEARCH, out="absent")


@cache
def f1_on_test(params: str) -> float:
    """Return the mean test F1 of a few seeds with these settings. The same code scores both studies' winners."""
    plan, workbench = _planned()
    (search,) = plan.searches
    settings = Settings.model_validate_json(params)
    f1s = []
    for seed in TEST_SEEDS:
        fold = protocol_of(plan.inputs.datasets[search.dataset], search.place, seed, settings).scored(0)
        ((_, verdict),) = judge_each([settings], fold, workbench)
        f1s.append(score(fold.labels, verdict.predicted, len(fold.known)).f1_all)
    return summarise(f1s).mean or 0.0


def stock_curve(folder: Path) -> Curve:
    """Return each moment at which the stock study had a new winner, with that winner's test F1."""
    began, seconds = times_of(folder)
    best = -np.inf
    points = []
    for trial in map(json.loads, (folder / "trials.jsonl").read_text().splitlines()):
        if trial["score"] > best:
            best = trial["score"]
            points.append((trial["time"] - began, f1_on_test(json.dumps(trial["params"]))))
    return Curve(points, seconds)


def our_curve(folder: Path) -> Curve:
    """Return the same for our search. Its last point is the winner of its confirmation."""
    began, seconds = times_of(folder)
    study = Study(folder / "out")
    trials = sorted(study.records("trials"), key=lambda trial: trial["number"])
    points = []
    for count, trial in enumerate(trials, 1):
        if leader(trials[:count]) is trial:
            ended = (folder / f"out/trials/{trial['search_id']}-{trial['number']}.arrow").stat().st_mtime
            points.append((ended - began, f1_on_test(trial["params"])))
    (winner,) = study.records("winners")
    return Curve([*points, (seconds, f1_on_test(winner["params"]))], seconds)


def main(root: Path, figure: Path | None) -> None:
    """Run what is missing, and print a row for each search seed and the ratio of the mean curves."""
    run_studies(root)
    stock = [stock_curve(root / f"stock-{seed}") for seed in SEARCH_SEEDS]
    ours = [our_curve(root / f"ours-{seed}") for seed in SEARCH_SEEDS]
    print("| search seed | stock: trials | stock: F1 | ours: seconds to that F1 | ours: trials | ours: F1 |")
    print("|--:|--:|--:|--:|--:|--:|")
    for seed, theirs, mine in zip(SEARCH_SEEDS, stock, ours, strict=True):
        their_trials = len(json.loads((root / f"stock-{seed}/folds.json").read_text()))
        reached = seconds_to_reach([mine], theirs.final)
        trials = len(Study(root / f"ours-{seed}/out").records("trials"))
        print(f"| {seed} | {their_trials} | {theirs.final:.2f} | {reached:.0f} | {trials} | {mine.final:.2f} |")
    stock_f1 = summarise(curve.final for curve in stock)
    stock_seconds = np.mean([curve.seconds for curve in stock])
    last_found = np.mean([curve.points[-1][0] for curve in stock])
    our_seconds = np.mean([curve.seconds for curve in ours])
    print(f"Stock ends at {stock_f1} after {stock_seconds:.0f} s, with a winner that it had after {last_found:.0f} s.")
    print(f"Ours ends at {summarise(curve.final for curve in ours)} after {our_seconds:.0f} s.")
    print(f"Our lead: {over_seeds([mine.final - theirs.final for theirs, mine in zip(stock, ours, strict=True)])}.")
    for verb, seconds_to in (("first reaches", seconds_to_reach), ("stays above", seconds_to_stay)):
        seconds = seconds_to(ours, stock_f1.mean or 0)
        when = "never" if np.isinf(seconds) else f"after {seconds:.0f} s, 1/{stock_seconds / seconds:.1f} of its time"
        print(f"Our mean {verb} the stock study's: {when}.")
    if figure:
        draw({"study search": ours, "Ray Tune, OptunaSearch and ASHA": stock}, figure)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]) if sys.argv[2:] else None)
