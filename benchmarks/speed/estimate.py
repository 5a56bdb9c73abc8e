"""The estimate of time against the core time of a search's fold that really runs, on files of three sizes."""

import csv
import random
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import planned_search, start_command
from benchmarks.models import MINILM
from study.data.loading import load_dataset
from study.plan.costs import Pace
from study.plan.estimate import TimeEstimate
from study.searching.scoring.jobs import TrialJob
from trainers.common.threads import using_threads

SIZES = (600, 20), (6_000, 100), (30_000, 500)
_TAGS = "alpha", "bravo", "kilo", "tango"


def made_up_bot(folder: Path, rows: int, intents: int) -> Path:
    """Write a file of CLINC's sentences. Beyond its 150 intents, a word at the end makes new ones."""
    texts_by_intent, draw = defaultdict(list), random.Random(0)
    for row in load_dataset("oos").train:
        texts_by_intent[row.label].append(row.text)
    sources = list(texts_by_intent.values())
    path = folder / f"{rows}-rows.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        for intent in range(intents):
            tag, source = divmod(intent, len(sources))
            texts = draw.sample(sources[source], rows // intents)
            writer.writerows([f"{text} {_TAGS[tag]}", f"intent {intent}"] for text in texts)
    return path


def measure(scratch: Path) -> Iterator[str]:
    files = [made_up_bot(scratch, *size) for size in SIZES]
    for (rows, intents), path in zip(SIZES, files, strict=True):
        with using_threads(1):
            estimated, used = _first_fold(path, scratch)
        yield f"{rows:,} rows in {intents} intents: {estimated / used:.2f} of a first fold's {used:.0f} s"
    yield _first_word_on_a_limit(files[-1], scratch)


def _first_fold(path: Path, scratch: Path) -> tuple[float, float]:
    """Return the estimated and the real core seconds of the starting recipe's first fold, with its encoding."""
    plan, workbench = planned_search(dataset=path, model=MINILM, out=scratch / "unused")
    (search,), estimate = plan.searches, TimeEstimate(plan.inputs)
    estimate.set_pace(Pace(workbench.hardware.matmul_rate()))
    estimated = sum(estimate.frozen_stages(search.place, search.start, with_test=False).values())
    estimated += search.seconds_to_train(search.start, estimate) + search.seconds_to_judge(search.start, estimate)
    started = time.process_time()
    next(TrialJob(search, 0, search.space.nearest()).steps(workbench))
    return estimated, time.process_time() - started


def _first_word_on_a_limit(path: Path, scratch: Path) -> str:
    started = time.perf_counter()
    arguments = "search", "--dataset", path, "--time", "1m"
    with start_command(scratch, *arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        said = next((line.strip() for line in process.stderr or () if "--time" in line), "nothing of its limit")
        seconds = time.perf_counter() - started
        process.terminate()
    return f"with --time 1m, after {seconds:.0f} s: {said}"
