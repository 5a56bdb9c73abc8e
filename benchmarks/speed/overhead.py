"""The host's share of `study search --dataset banking --concurrency 1`, which no GPU can shorten.

With every encoder in the cache, a search is all overhead. That is timed against release 2, and profiled.
"""

import cProfile
import pstats
import shutil
import subprocess
import tarfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

from benchmarks.common import ROOT, command, planned_search, search_here
from benchmarks.models import TINY
from cluster.connection import environment
from study.store.reader import Study
from trainers.common.threads import using_threads

RELEASE_2 = "7551c49"
SEARCH = ("search", "--dataset", "banking", "--concurrency", 1, "--out", "out")
# Each by its function and its file. None calls another.
_STAGES = {
    "loading encoders": [("featurizer", "workbench.py")],
    "features": [("stored_features", "torch_featurizer.py")],
    "fitting boundaries": [("fit_all", "balls.py"), ("fit", "balls.py")],
    "judging": [("judge_on_device", "boundary.py")],
    "ranking, and the threshold": [("add", "trial_scores.py")],
    "making candidates": [("__init__", "trial_scores.py")],
    "proposing": [("propose", "proposals.py")],
    "storing": [("write", "writer.py"), ("end", "journal.py"), ("begin", "journal.py")],
}


def _warm_search(folder: Path, checkout: Path) -> tuple[float, int]:
    """Its seconds, and its trials' folds."""
    shutil.rmtree(folder / "out")
    _, seconds = command(folder, *SEARCH, "--model", TINY, checkout=checkout)
    return seconds, sum(len(trial["rankings"]) for trial in Study(folder / "out").records("trials"))


def _profile(folder: Path, whole: float) -> Iterator[str]:
    def search(out: str) -> None:
        search_here(*planned_search(dataset="banking", model=TINY, concurrency=1, out=folder / out))

    with environment({"STUDY_CACHE_DIR": str(folder / "cache")}), using_threads(1):
        (profile := cProfile.Profile()).runcall(search, "profiled")
        start = time.perf_counter()
        search("plain")
        own = time.perf_counter() - start
    profiled: dict[tuple[str, str], float] = defaultdict(float)
    for (file, _, name), (*_, seconds, _) in pstats.Stats(profile).stats.items():  # type: ignore[attr-defined]
        profiled[name, Path(file).name] += seconds
    scale = own / profiled["search", Path(__file__).name]
    found = {stage: scale * sum(profiled[each] for each in functions) for stage, functions in _STAGES.items()}
    found |= {"the rest of the search": own - sum(found.values()), "Ray, Tune, imports and the report": whole - own}
    yield from (f"  {stage}: {seconds:.1f} s, {seconds / whole:.0%}" for stage, seconds in found.items())


def measure(scratch: Path) -> Iterator[str]:
    with tarfile.open(fileobj=BytesIO(subprocess.check_output(["git", "archive", RELEASE_2], cwd=ROOT))) as archive:
        archive.extractall(scratch / "checkout", filter="data")
    sides = {scratch / "release 2": scratch / "checkout", scratch / "today": ROOT}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda side: command(side, *SEARCH, "--model", TINY, checkout=sides[side]), sides))
    (before, folds_before), (now, folds) = (_warm_search(*side) for side in sides.items())
    yield f"release 2: {before:.1f} s, with {folds_before} folds of trials"
    yield f"today: {now:.1f} s, with {folds}; {now / before:.2f} of release 2's time"
    yield from _profile(scratch / "today", now)
