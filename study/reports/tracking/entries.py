"""A stored run or trial, as trackers take it."""

from typing import NamedTuple, Protocol

from search_spaces.values import as_typed
from study.data.place import Place
from study.reports.cells import SCORE_NAMES
from study.store.reader import Record
from study.store.settings import flat, read_settings
from trainers.features import Point


class TrackedEntry(NamedTuple):
    """This holds all that a tracker is told of one run or trial."""

    id: str
    name: tuple[str, ...]
    """The name's parts go from the general to the particular."""
    settings: dict[str, str]
    scores: dict[str, float]
    curves: list[Point]

    @staticmethod
    def of_run(run: Record, curves: list[Record]) -> "TrackedEntry":
        """Make the entry of a stored run, with its test scores and its training curves."""
        return TrackedEntry(
            run["run_id"],
            (str(Place.of(run)), f"{run['method']} {run['recipe']}", f"seed {run['seed']}"),
            _settings(run, run["settings"]) | {"recipe": run["recipe"]},
            {f"test/{name}": run[name] for name in SCORE_NAMES if run[name] is not None},
            [Point(point["step"], f"{point['stage']}/{point['name']}", point["value"]) for point in curves],
        )

    @staticmethod
    def of_trial(trial: Record) -> "TrackedEntry":
        """Make the entry of a stored trial, with its ranking score after each fold as a curve."""
        scores = {}
        if trial["state"] == "COMPLETE" and trial["value"] is not None:
            scores[f"validation/{trial['metric']}"] = trial["value"]
        return TrackedEntry(
            f"{trial['search_id']}-{trial['number']}",
            (str(Place.of(trial)), f"search {trial['space']} seed {trial['seed']}", f"trial {trial['number']}"),
            _settings(trial, trial["params"]) | {"state": trial["state"]},
            scores,
            [Point(fold, "validation/ranking", value) for fold, value in enumerate(trial["rankings"], 1)],
        )


def _settings(row: Record, text: str) -> dict[str, str]:
    """Return a row's place, its seed and its stored settings as texts, by dotted key."""
    settings = Place.of(row).columns() | {"seed": row["seed"]} | flat(read_settings(text))
    return {key: as_typed(value) for key, value in settings.items()}


class Tracker(Protocol):
    how_to_view: str

    def log(self, entry: TrackedEntry) -> None:
        """Log the entry, unless it has been logged before."""
