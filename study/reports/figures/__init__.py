"""Figures, drawn from what runs stored. A figure for which the studies hold nothing is left out."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import matplotlib
from matplotlib.figure import Figure

from study.reports.figures import boundaries, scores, searches, training
from study.reports.figures.focus import Focus
from study.reports.results import Results, Series

Subject = TypeVar("Subject")

_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9,
    "pdf.fonttype": 42,
}

_OF_RUNS = {
    "similarity": training.similarity,
    "radius-scale-f1": boundaries.f1_by_radius,
    "distances": boundaries.polar_distances,
    "radii": training.radii,
    "radius-scale-accuracy": boundaries.accuracy_by_radius,
    "labeled-ratio": scores.by_labeled_ratio,
    "confusions": scores.confusions,
}
_OF_SEARCHES = {"search-history": searches.history, "search-importances": searches.importances}


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    pdf: bytes


def draw_figures(results: Results, shown: list[Series]) -> list[Picture]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Such as a glyph that the font lacks.
        warnings.simplefilter("ignore")
        pictures: list[Picture] = []
        if finished := [series for series in shown if series.runs]:
            pictures += _pictures(_OF_RUNS, Focus(results.studies, finished))
        if trials := results.trials_by_search():
            pictures += _pictures(_OF_SEARCHES, max(trials.values(), key=len))
        return pictures


def _pictures(drawers: Mapping[str, Callable[[Figure, Subject], str | None]], subject: Subject) -> Iterator[Picture]:
    for name, draw in drawers.items():
        figure = Figure(layout="constrained")
        if caption := draw(figure, subject):
            yield Picture(name, caption, _saved(figure, "png"), _saved(figure, "pdf"))


def _saved(figure: Figure, kind: str) -> bytes:
    figure.savefig(file := io.BytesIO(), format=kind, dpi=130)
    return file.getvalue()
