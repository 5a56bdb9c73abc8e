"""The one dataset and ratio that figures show, and its stored curves and predictions."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from study.reports.figures.colours import Palette
from study.reports.labels import Labels
from study.reports.results import Results, Series
from study.store.reader import Record
from study.store.scores import indices_of
from study.text import printable
from trainers.settings.methods import NAMED, Method

# More lines than these can't be told apart.
_MOST_SERIES = 10
Curve = dict[int, float]


class Focus:
    """This is the place that figures show: the one with the most series, unless the report's options choose another."""

    def __init__(self, results: Results, shown: list[Series], score: str | None, palette: Palette) -> None:
        self.all_series = shown
        self.score = score
        self.palette = palette
        self.rename = results.rename
        sizes = Counter(series.place for series in shown)
        self.place = max(sizes, key=lambda place: (place.has_all_rows, place.labeled_ratio, sizes[place], place.shots))
        self.here = [series for series in shown if series.place == self.place]
        self.labels = Labels(self.here, results.rename)

        def interest(series: Series) -> tuple[Any, ...]:
            """Return a key that sorts the series of most interest first."""
            asked = [*results.methods, series.method].index(series.method)
            return asked, series.method in NAMED, series.method not in ("clab", "da-adb"), self.labels.order(series)

        self.series = sorted(self.here, key=interest)[:_MOST_SERIES]
        """Those that were asked about come first, and a user's own before the papers'."""
        self.styles = palette.styles({series: series.method for series in self.series})
        """This has the colour, dashes and marker of each series' line."""
        self._studies = results.studies
        self._run_ids = [run["run_id"] for series in self.series for run in series.stored_runs]

    @property
    def where(self) -> str:
        """Name the place and the encoders, for a caption."""
        encoders = ", ".join(sorted({series.encoder for series in self.series}))
        return printable(f"{self.place}, {encoders}")

    def label(self, series: Series) -> str:
        """Name a series, for a legend or a title."""
        return self.labels.full_label(series)

    @property
    def with_balls(self) -> list[Series]:
        """Return the series whose detector draws a ball around each intent."""
        detectors = {series: {Method.parse(part.method).detector for part in series.parts} for series in self.series}
        return [series for series in self.series if detectors[series] <= {"adb", "adbes"}]

    @cached_property
    def _predictions(self) -> pa.Table:
        return self._studies.of_runs("predictions", self._run_ids)

    @cached_property
    def _curves(self) -> dict[str, dict[str, Curve]]:
        """Read the curves of all shown runs, by the run's id and then by the curve's name."""
        curves: dict[str, dict[str, Curve]] = defaultdict(lambda: defaultdict(dict))
        for row in self._studies.of_runs("curves", self._run_ids).to_pylist():
            curves[row["run_id"]][row["name"]][row["step"]] = row["value"]
        return curves

    def curves(self, run: Record) -> dict[str, Curve]:
        """Return a run's curves by name. Each maps a step to a value."""
        return self._curves[run["run_id"]]

    def predictions(self, run: Record) -> dict[str, np.ndarray]:
        """Return a run's test predictions by column, with intents as indices into its known classes.

        The result is empty in a study that keeps only scores.
        """
        rows = self._predictions.filter(pc.field("run_id") == run["run_id"])
        if not len(rows):
            return {}
        intents = {name: indices_of(rows[name], run["known_classes"]) for name in ("label", "predicted", "nearest")}
        return intents | {column: rows[column].to_numpy() for column in ("distance", "score")}
