"""From a bot's training file to a model, with no options.

    python -m benchmarks.bots.accuracy FOLDER BOT...

Each BOT is a folder with `train.csv` and `test.csv`. The search is not given the test file. Models must already be
downloaded, and each bot starts with an empty cache. FOLDER keeps each bot's study, cache and model, and a bot that it
has is not run again.
"""

import json
import sys
from pathlib import Path
from statistics import mean

from benchmarks.common import command
from study.searching.standings import settings_of
from study.store.reader import Study


def timed(bot: Path, folder: Path) -> float:
    """The seconds from the file to the model."""
    if not (record := folder / "seconds.json").exists():
        report, searching = command(folder, "search", "--dataset", bot / "train.csv", "--out", "out")
        (folder / "report.txt").write_text(report)
        record.write_text(json.dumps([searching, command(folder, "export", "out", "--to", "model")[1]]))
    return sum(json.loads(record.read_text()))


def measured(bot: Path, folder: Path) -> tuple[float, float, float]:
    """Seconds, accuracy, and the share of out-of-scope messages that are accepted."""
    seconds = timed(bot, folder)
    scores = json.loads(command(folder, "evaluate", "model", bot / "test.csv", "--format", "json")[0])
    found = seconds, scores["accuracy"], scores["false_accept"]
    print(f"{bot.name}: {_described(*found)}; {_winner(folder / 'out')}", flush=True)
    return found


def _winner(study: Path) -> str:
    (winner,) = Study(study).records("winners")
    settings = settings_of(winner)
    models = " + ".join(Path(name).name for name in settings.models)
    gain = "none" if winner["gain"] is None else "{gain:+.1f} [{gain_low:+.1f}, {gain_high:+.1f}]".format(**winner)
    return f"{settings.method} on {models}, {settings.trained_layers} layers trained, gain on fresh folds {gain}"


def _described(seconds: float, accuracy: float, accepted: float) -> str:
    return f"{seconds:.0f} s, accuracy {accuracy:.1f}, accepts {accepted:.1f}% of out-of-scope messages"


def main(folder: str, *bots: str) -> None:
    found = [measured(Path(bot).resolve(), Path(folder, Path(bot).name).resolve()) for bot in bots]
    print(f"mean: {_described(*map(mean, zip(*found, strict=True)))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
