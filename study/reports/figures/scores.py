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
    """Draw a test score against the share of rows that were labelled. Return the caption, or None."""
    shown = [series for series in focus.all_series if not series.place.shots]
    score = focus.score or "accuracy"
    encoders = _by_rows(figure, focus, shown, score, lambda place: 100 * place.labeled_ratio, "labelled rows (%)")
    return encoders and f"{SCORE_NAMES[score]} against the labelled ratio, {_BARS} (ADB Figure 5). {encoders}"


def by_shots(figure: Figure, focus: Focus) -> str | None:
    """Draw a test score against the number of training rows of each intent. Return the caption, or None."""
    shown = [series for series in focus.all_series if series.place.shots and series.place.labeled_ratio == 1]
    score = focus.score or "f1_all"
    encoders = _by_rows(figure, focus, shown, score, lambda place: place.shots, "training rows of each intent")
    return encoders and f"{SCORE_NAMES[score]} against the shots, {_BARS}. {encoders}"


def _by_rows(
    figure: Figure, focus: Focus, shown: list[Series], score: str, amount: Callable[[Place], float], axis: str
) -> str | None:
    """Draw a score against an amount of training rows, with a panel for each dataset and known ratio.

    Return a sentence that names the encoders, or None if no line has two points.
    """
    lines: dict[tuple[str, float, str], dict[float, Estimate]] = defaultdict(dict)
    labels = Labels(shown or focus.all_series, focus.rename)
    for series in shown:
        if point := estimate(series, score):
            lines[series.dataset, series.place.known_ratio, labels.full_label(series)][amount(series.place)] = point
    lines = {key: points for key, points in lines.items() if len(points) > 1}
    if not lines:
        return None
    datasets = sorted({dataset for dataset, _, _ in lines})
    ratios = sorted({ratio for _, ratio, _ in lines})
    names = sorted({name for _, _, name in lines})
    methods = {labels.full_label(series): series.method for series in shown}
    styles = focus.palette.styles({name: methods[name] for name in names})
    handles = {}
    figure.set_size_inches(2.5 + 3.2 * len(ratios), 0.8 + 2.8 * len(datasets))
    panels = figure.subplots(len(datasets), len(ratios), squeeze=False).ravel()
    for axes, (dataset, ratio) in zip(panels, product(datasets, ratios), strict=True):
        for name in names:
            if points := lines.get((dataset, ratio, name)):
                handles[name] = _line(axes, points, styles[name])
        axes.set(title=wrapped(str(Place(dataset, ratio)), 2.8), xlabel=axis, ylabel=f"{SCORE_NAMES[score]} (%)")
        axes.locator_params(axis="x", integer=True)
    legend_below(figure, list(handles.values()), list(handles))
    return f"Encoder: {', '.join(sorted({series.encoder for series in shown}))}."


def by_setting(figure: Figure, focus: Focus) -> str | None:
    """Draw a test score against each swept setting, in a panel each. Return the caption, or None.

    Each value of the other settings has a line. A series that the sweep leaves alone is a band.
    """
    labels = focus.labels
    score = focus.score or "f1_all"
    if not labels.swept:
        return None
    estimates = {series: estimate(series, score) for series in sorted(focus.here, key=labels.order)}
    shown = {series: point for series, point in estimates.items() if point}
    if not shown:
        return None
    figure.set_size_inches(1.5 + 4.5 * len(labels.swept), 3.6)
    panels = figure.subplots(1, len(labels.swept), squeeze=False, sharey=True)[0]
    handles: dict[str, Any] = {}
    methods: dict[str, str] = {}
    for axes, key in zip(panels, labels.swept, strict=True):
        values = {series: labels.value(series, key) for series in shown}
        values = {series: value for series, value in values.items() if value is not None}
        if not all(isinstance(value, int | float) for value in values.values()):
            values = {series: short(labels.value_text(series, key), 18) for series in values}
        elif values and 0 < 30 * min(values.values()) <= max(values.values()):
            axes.set_xscale("log")
        lines: dict[str, dict[Any, Estimate]] = defaultdict(dict)
        for series in shown:
            if series in values or all(labels.value(series, other) is None for other in labels.swept):
                name = labels.full_label(series, [key])
                lines[name][values.get(series)] = shown[series]
                methods[name] = series.method
        styles = focus.palette.styles(methods)
        for name, points in lines.items():
            style = styles[name]
            handles[name] = _band(axes, points[None], style["color"]) if None in points else _line(axes, points, style)
        if numbers := sorted({value for value in values.values() if not isinstance(value, str)}):
            ticks = numbers[:: 1 + len(numbers) // 9]
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            axes.minorticks_off()
        axes.set(xlabel=short(labels.head(key), 50))
    panels[0].set(ylabel=f"{SCORE_NAMES[score]} on test (%)")
    legend_below(figure, list(handles.values()), list(handles))
    return f"{SCORE_NAMES[score]} against {' and '.join(labels.swept)}, {_BARS}. {focus.where}."


def _margin(point: Estimate) -> float:
    """Return half the width of an estimate's interval. Without an interval it is NaN, which draws no bar."""
    return math.nan if point.high is None else point.high - point.mean


def _line(axes: Axes, points: Mapping[Any, Estimate], style: dict[str, Any]) -> Any:
    """Draw a line with error bars through the points, in this style. Return its handle for the legend."""
    positions = list(points) if isinstance(next(iter(points)), str) else sorted(points)
    means = [points[position].mean for position in positions]
    margins = [_margin(points[position]) for position in positions]
    return axes.errorbar(positions, means, margins, ms=4, capsize=3, **style)


def _band(axes: Axes, point: Estimate, colour: str) -> Any:
    """Draw an estimate across the panel, as a dashed line in a band. Return its handle for the legend."""
    if point.low is not None and point.high is not None:
        axes.axhspan(point.low, point.high, color=colour, alpha=0.12, linewidth=0)
    return axes.axhline(point.mean, color=colour, linestyle="--")
