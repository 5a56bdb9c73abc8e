"""From a bot's training file to a model, with no options.

    python -m benchmarks.bots.accuracy FOLDER BOT... [--checkout DIR]

Each BOT is a folder with `train.csv` and `test.csv`. The search is not given the test file. Models must already be
downloaded, and each bot starts with an empty cache. FOLDER keeps each bot's study, cache and model, and a bot that it
has is not run again. `--checkout` runs another release's code, as a baseline.
"""

import json
from pathlib import Path
from statistics import mean

import typer

from benchmarks.common import ROOT, command
from study.searching.standings import settings_of
from study.store.reader import Study


def timed(bot: Path, folder: Path, checkout: Path = ROOT) -> float:
    """Return the seconds from the file to the model."""
    record = folder / "seconds.json"
    if not record.exists():
        report, searching = command(folder, "search", "--dataset", bot / "train.csv", "--out", "out", checkout=checkout)
        (folder / "report.txt").write_text(report)
        _, exporting = command(folder, "export", "out", "--to", "model", checkout=checkout)
        record.write_text(json.dumps([searching, exporting]))
    return sum(json.loads(record.read_text()))


def measured(bot: Path, folder: Path, checkout: Path) -> tuple[float, float, float, float]:
    """Return the seconds, the accuracy, and the percentages of false accepts and false rejects."""
    seconds = timed(bot, folder, checkout)
    printed, _ = command(folder, "evaluate", "model", bot / "test.csv", "--format", "json", checkout=checkout)
    scores = json.loads(printed)
    figures = seconds, scores["accuracy"], scores["false_accept"], scores["false_reject"]
    print(f"{bot.name}: {_described(*figures)}; {_winner(folder / 'out')}", flush=True)
    return figures


def _winner(study: Path) -> str:
    (winner,) = Study(study).records("winners")
    settings = settings_of(winner)
    models = " + ".join(Path(name).name for name in settings.models)
    expected = f"expected accuracy {winner['value'] or 0:.1f}"
    return f"{settings.method} on {models}, {settings.trained_layers} layers trained, {expected}"


def _described(seconds: float, accuracy: float, accepted: float, rejected: float) -> str:
    return f"{seconds:.0f} s, accuracy {accuracy:.1f}, false accepts {accepted:.1f}, false rejects {rejected:.1f}"


def main(folder: Path, bots: list[Path], checkout: Path = ROOT) -> None:
    figures = [measured(bot.resolve(), (folder / bot.name).resolve(), checkout.resolve()) for bot in bots]
    print(f"mean: {_described(*map(mean, zip(*figures, strict=True)))}")


if __name__ == "__main__":
    typer.run(main)
