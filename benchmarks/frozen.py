"""One seed of the frozen `best` recipe on BANKING from an empty cache, against release 1."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.releases import CURRENT, release_1
from study.store.reader import Study


def measure(scratch: Path) -> Iterator[str]:
    found = []
    for version in (release_1(scratch), CURRENT):
        folder = scratch / version.name
        version.study(folder, "run", "--dataset", "banking", "--recipe", "best", "--seeds", 1, "--out", "out")
        (run,) = Study(folder / "out").records("runs")
        size = sum(path.stat().st_size for path in (folder / "cache").rglob("*") if path.is_file())
        found.append((size, run["busy_seconds"]))
        yield f"{version.name}: cache {size / 1e6:.0f} MB, {run['busy_seconds']:.0f} s busy, F1 {run['f1_all']:.2f}"
    (size_then, seconds_then), (size, seconds) = found
    yield f"{size / size_then:.2f} of release 1's cache, and {seconds / seconds_then:.2f} of its time to encode"
