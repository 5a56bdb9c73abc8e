"""The one dataset and ratio that figures show, and its stored curves and predictions."""

from collections import Counter, defaultdict
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from study.reports.cells import place_name
from study.reports.results import Series
from study.store.reader import Record, Studies
from study.text import printable
from trainers.features import UNKNOWN
from trainers.methods import Method

# As many lines as there are colours.
_MOST_SERIES = 10
Curve = dict[int, float]


def label_among(series: Series, shown: list[Series]) -> str:
    one_recipe = len({other.full_recipe for other in shown}) == 1
    return printable(series.method if one_recipe else f"{series.method}, {series.full_recipe}")


class Focus:
    """The place with the most series. `study report --dataset --known-ratio` chooses another."""

    def __init__(self, studies: Studies, shown: list[Series]) -> None:
        self.all_series = shown
        sizes = Counter(series.place for series in shown)
        self.place = max(sizes, key=lambda place: (place[2], sizes[place]))
        self.series = [series for series in shown if series.place == self.place][:_MOST_SERIES]
        self._studies = studies
        self._run_ids = [run["run_id"] for series in self.series for run in series.runs.values()]
        self._predictions = studies.of_runs("predictions", self._run_ids)

    @property
    def where(self) -> str:
        encoders = ", ".join(sorted({series.encoder for series in self.series}))
        return printable(f"{place_name(*self.place)}, {encoders}")

    def label(self, series: Series) -> str:
        return label_among(series, self.series)

    @property
    def with_balls(self) -> list[Series]:
        return [series for series in self.series if Method.parse(series.method).detector in ("adb", "adbes")]

    @cached_property
    def _curves(self) -> dict[str, dict[str, Curve]]:
        curves: dict[str, dict[str, Curve]] = defaultdict(lambda: defaultdict(dict))
        for row in self._studies.of_runs("curves", self._run_ids).to_pylist():
            curves[row["run_id"]][row["name"]][row["step"]] = row["value"]
        return curves

    def curves(self, run: Record) -> dict[str, Curve]:
        return self._curves[run["run_id"]]

    def predictions(self, run: Record) -> dict[str, np.ndarray]:
        """With intents as indices into the run's known classes. Empty in a study of scores only."""
        rows = self._predictions.filter(pc.field("run_id") == run["run_id"])
        if not len(rows):
            return {}
        index = {name: i for i, name in enumerate(run["known_classes"])}
        intents = {
            column: np.array([index.get(name, UNKNOWN) for name in rows[column].to_pylist()])
            for column in ("label", "predicted", "nearest")
        }
        return intents | {column: rows[column].to_numpy() for column in ("distance", "score")}
