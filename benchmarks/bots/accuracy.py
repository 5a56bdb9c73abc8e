"""From a bot's training file to a model, with no options.

    python -m benchmarks.bots.accuracy BOT...

Each BOT is a folder with `train.csv` and `test.csv`. The search is not given the test file. Models must already be
downloaded, and each bot starts with an empty cache.
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.common import command
from study.store.reader import Study


def measured(bot: Path, folder: Path) -> tuple[float, float, float]:
    """Seconds, accuracy, and the share of out-of-scope messages that are accepted."""
    _, searching = command(folder, "search", "--dataset", bot / "train.csv", "--out", "out")
    _, exporting = command(folder, "export", "out", "--to", "model")
    scores = json.loads(command(folder, "evaluate", "model", bot / "test.csv", "--format", "json")[0])
    run = Study(folder / "out").records("runs")[0]
    found = searching + exporting, scores["accuracy"], scores["false_accept"]
    print(f"{bot.name}: {_described(*found)}; {run['method']} ({run['recipe']}) on {run['model']}", flush=True)
    return found


def _described(seconds: float, accuracy: float, accepted: float) -> str:
    return f"{seconds:.0f} s, accuracy {accuracy:.1f}, accepts {accepted:.1f}% of out-of-scope messages"


def main(*bots: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        found = [measured(Path(bot).resolve(), Path(scratch, str(number))) for number, bot in enumerate(bots)]
    print(f"mean: {_described(*map(mean, zip(*found, strict=True)))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
