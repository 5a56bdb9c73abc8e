"""From a bot's training file to a model, with no options, beside release 1.

    python -m benchmarks.bots BOT...

Each BOT is a folder with `train.csv` and `test.csv`. Neither search is given the test file. Models must already be
downloaded, and each command starts with an empty cache.
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.releases import CURRENT, Version, release_1
from study.store.reader import Study


def measured(version: Version, bot: Path, folder: Path) -> tuple[float, float, float]:
    """Seconds, accuracy, and the share of out-of-scope messages that are accepted."""
    _, searching = version.study(folder, "search", "--dataset", bot / "train.csv", "--out", "out")
    _, exporting = version.study(folder, "export", "out", "--to", "model")
    scores = json.loads(version.study(folder, "evaluate", "model", bot / "test.csv", "--format", "json")[0])
    run = Study(folder / "out").records("runs")[0]
    found = searching + exporting, scores["accuracy"], scores["false_accept"]
    print(f"  {version.name}: {_described(*found)}; {run['method']} ({run['recipe']}) on {run['model']}", flush=True)
    return found


def _described(seconds: float, accuracy: float, accepted: float) -> str:
    return f"{seconds:.0f} s, accuracy {accuracy:.1f}, accepts {accepted:.1f}% of out-of-scope messages"


def main(*bots: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        found: dict[Version, list[tuple[float, float, float]]] = {release_1(Path(scratch)): [], CURRENT: []}
        for bot in (Path(name).resolve() for name in bots):
            print(bot.name)
            for version, rows in found.items():
                rows.append(measured(version, bot, Path(scratch, version.name, bot.name)))
    means = [list(map(mean, zip(*rows, strict=True))) for rows in found.values()]
    for version, numbers in zip(found, means, strict=True):
        print(f"mean, {version.name}: {_described(*numbers)}")
    print(f"time, as a ratio to release 1's: {means[1][0] / means[0][0]:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
