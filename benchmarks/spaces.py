"""The default search and `auto` on BANKING, beside release 1's default search.

    python -m benchmarks.spaces FOLDER

Each starts with an empty cache, and leaves its study under FOLDER.
"""

import sys
from pathlib import Path

from benchmarks.releases import CURRENT, release_1
from study.reports.statistics import summarise
from study.store.reader import Study


def main(folder: str) -> None:
    (scratch := Path(folder).resolve()).mkdir(parents=True)
    times = []
    for version, space in ((release_1(scratch), "default"), (CURRENT, "auto"), (CURRENT, "default")):
        place = scratch / f"{version.name}, {space}"
        times.append(version.study(place, "search", "--dataset", "banking", "--space", space, "--out", "out")[1])
        runs = sorted(Study(place / "out").records("runs"), key=lambda run: run["seed"])
        scores, winner = [run["f1_all"] for run in runs], "{method} ({recipe}) on {model}".format(**runs[0])
        print(f"{place.name}: {times[-1]:.0f} s, {times[-1] / times[0]:.2f} of release 1's; {winner}")
        print(f"  F1 {summarise(scores)}; by seed: {', '.join(f'{score:.2f}' for score in scores)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
