"""Test scores against the rows that were labelled, and against a swept setting."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from study.data.place import Place
from study.reports.cells import SCORE_NAMES
from study.reports.figures.focus import Focus
from study.reports.figures.lettering import legend_below, short, wrapped
from study.reports.labels import Labels
from study.reports.results import Series
from study.reports.statistics import Estimate
from study.reports.uncertainty import estimate

_BARS = "mean over seeds with its 95% interval where one can be given"


def by_labeled_ratio(figure: Figure, focus: Focus) -> str | None:
    shown, score = [series for series in focus.all_series if not series.place.shots], focus.score or "accuracy"
    encoders = _by_rows(figure, focus, shown, score, lambda place: 100 * place.labeled_ratio, "labelled rows (%)")
    return encoders and f"{SCORE_NAMES[score]} against the labelled ratio, {_BARS} (ADB Figure 5). {encoders}"


def by_shots(figure: Figure, focus: Focus) -> str | None:
    shown, score = (
        [s for s in focus.all_series if s.place.shots and s.place.labeled_ratio == 1],
        focus.score or "f1_all",
    )
    encoders = _by_rows(figure, focus, shown, score, lambda place: place.shots, "training rows of each intent")
    return encoders and f"{SCORE_NAMES[score]} against the shots, {_BARS}. {encoders}"


def _by_rows(
    figure: Figure, focus: Focus, shown: list[Series], score: str, amount: Callable[[Place], float], axis: str
) -> str | None:
    lines: dict[tuple[str, float, str], dict[float, Estimate]] = defaultdict(dict)
    labels = Labels(shown or focus.all_series, focus.rename)
    for series in shown:
        if found := estimate(series, score):
            lines[series.dataset, series.place.known_ratio, labels.whole(series)][amount(series.place)] = found
    if not (lines := {key: points for key, points in lines.items() if len(points) > 1}):
        return None
    datasets, ratios = sorted({key[0] for key in lines}), sorted({key[1] for key in lines})
    names, handles = sorted({key[2] for key in lines}), {}
    figure.set_size_inches(2.5 + 3.2 * len(ratios), 0.8 + 2.8 * len(datasets))
    panels = figure.subplots(len(datasets), len(ratios), squeeze=False).ravel()
    for axes, (dataset, ratio) in zip(panels, product(datasets, ratios), strict=True):
        for index, name in enumerate(names):
            if points := lines.get((dataset, ratio, name)):
                handles[name] = _line(axes, points, index)
        axes.set(title=wrapped(str(Place(dataset, ratio)), 2.8), xlabel=axis, ylabel=f"{SCORE_NAMES[score]} (%)")
        axes.locator_params(axis="x", integer=True)
    legend_below(figure, list(handles.values()), list(handles))
    return f"Encoder: {', '.join(sorted({series.encoder for series in shown}))}."


def by_setting(figure: Figure, focus: Focus) -> str | None:
    """A panel for each swept setting, with a line for each value of the others. What it leaves alone is a band."""
    labels, score = focus.labels, focus.score or "f1_all"
    here = sorted(focus.here, key=labels.order) if labels.swept else []
    if not (shown := {series: found for series in here if (found := estimate(series, score))}):
        return None
    figure.set_size_inches(1.5 + 4.5 * len(labels.swept), 3.6)
    panels, handles = figure.subplots(1, len(labels.swept), squeeze=False, sharey=True)[0], dict[str, Any]()
    for axes, key in zip(panels, labels.swept, strict=True):
        values = {series: value for series in shown if (value := labels.value(series, key)) is not None}
        if not all(isinstance(value, int | float) for value in values.values()):
            values = {series: short(labels.value_text(series, key), 18) for series in values}
        elif values and 0 < 30 * min(values.values()) <= max(values.values()):
            axes.set_xscale("log")
        lines: dict[str, dict[Any, Estimate]] = defaultdict(dict)
        for series in shown:
            if series in values or all(labels.value(series, other) is None for other in labels.swept):
                lines[labels.whole(series, [key])][values.get(series)] = shown[series]
        for name, points in lines.items():
            index = list(handles).index(name) if name in handles else len(handles)
            handles[name] = _band(axes, points[None], index) if None in points else _line(axes, points, index)
        if numbers := sorted({value for value in values.values() if not isinstance(value, str)}):
            axes.set_xticks(numbers[:: 1 + len(numbers) // 9], [f"{n:g}" for n in numbers[:: 1 + len(numbers) // 9]])
            axes.minorticks_off()
        axes.set(xlabel=short(labels.head(key), 50))
    panels[0].set(ylabel=f"{SCORE_NAMES[score]} on test (%)")
    legend_below(figure, list(handles.values()), list(handles))
    return f"{SCORE_NAMES[score]} against {' and '.join(labels.swept)}, {_BARS}. {focus.where}."


def _margin(found: Estimate) -> float:
    """NaN draws no bar."""
    return math.nan if found.high is None else found.high - found.mean


def _line(axes: Axes, points: Mapping[Any, Estimate], index: int) -> Any:
    places = list(points) if isinstance(next(iter(points)), str) else sorted(points)
    means, margins = [points[place].mean for place in places], [_margin(points[place]) for place in places]
    return axes.errorbar(places, means, margins, marker="osD^v"[index // 10 % 5], ms=4, capsize=3, color=f"C{index}")


def _band(axes: Axes, found: Estimate, index: int) -> Any:
    if found.low is not None and found.high is not None:
        axes.axhspan(found.low, found.high, color=f"C{index}", alpha=0.12, linewidth=0)
    return axes.axhline(found.mean, color=f"C{index}", linestyle="--")
