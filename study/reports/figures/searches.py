"""How a search went, and what it shows of each setting."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from study.reports.figures.colours import Palette
from study.reports.figures.lettering import short
from study.reports.searches.names import shown_value
from study.searching.importance import importances as importance
from study.searching.importance.effects import CONFIDENCE, is_logarithmic, is_numeric
from study.searching.standings import rankings_of, scored
from study.store.reader import Record
from study.tables import method_name

_RANKING = "ranking score on held-out intents"
_PANELS_IN_A_ROW = 4
# In parallel coordinates, a trial passes under the axis of a setting that it does not use.
_UNUSED_HEIGHT = -0.15


class Drawn(NamedTuple):
    """This is the search that a figure shows, with its title and the methods' colours."""

    trials: list[Record]
    title: str
    palette: Palette


def _scatter(axes: Axes, search: Drawn, trials: Sequence[Record], positions: Sequence[float]) -> None:
    """Plot each trial's ranking score at its position: as a cross if it was pruned, or a dot in its method's colour."""
    rankings = rankings_of(search.trials)
    points: dict[Any, list[tuple[float, float]]] = defaultdict(list)
    for trial, position in zip(trials, positions, strict=True):
        points[trial["method"] if trial["state"] == "COMPLETE" else None].append((position, rankings[trial["number"]]))
    if pruned := points.pop(None, None):
        axes.plot(*zip(*pruned, strict=True), "x", markersize=5, color="0.6", label="pruned")
    for method, complete in points.items():
        label = short(method_name(method))
        axes.plot(*zip(*complete, strict=True), "o", markersize=5, color=search.palette.colour(method), label=label)


def history(figure: Figure, search: Drawn) -> str | None:
    """Draw each trial's score in the order of the trials, with the best so far. Return the caption, or None."""
    trials = search.trials
    complete = [trial["number"] for trial in trials if trial["state"] == "COMPLETE"]
    if not complete:
        return None
    figure.set_size_inches(6, 3.6)
    axes = figure.subplots()
    ran = scored(trials)
    rankings = rankings_of(trials)
    _scatter(axes, search, ran, [trial["number"] for trial in ran])
    best = np.maximum.accumulate([rankings[number] for number in complete])
    axes.step([*complete, trials[-1]["number"]], [*best, best[-1]], where="post", color="0.3", label="best so far")
    axes.set(xlabel="trial", ylabel=_RANKING)
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside lower center", ncols=3)
    return f"The search on {search.title}. A pruned trial is placed by how far it trailed on its own folds."


def _varied(tried: Sequence[dict[str, Any]]) -> list[str]:
    """Return the keys of the settings that had more than one value."""
    keys = dict.fromkeys(key for values in tried for key in values)
    return [key for key in keys if len({json.dumps(values[key]) for values in tried if key in values}) > 1]


def _positions(key: str, values: Sequence[Any]) -> tuple[list[float], list[str]]:
    """Return each value's position on an axis, and the names of the positions.

    Numbers are their own positions, and need no names. Other values stand at 0, 1 and so on.
    """
    if is_numeric(values):
        return list(values), []
    levels = list({json.dumps(value): value for value in values}.values())
    levels.sort(key=lambda level: (0, level, "") if isinstance(level, int | float) else (1, 0, json.dumps(level)))
    return [levels.index(value) for value in values], [short(shown_value(key, level), 22) for level in levels]


def _label(axes: Axes, key: str, values: Sequence[Any], names: list[str], log_scaled: list[str]) -> None:
    """Give a setting's x-axis its title, its ticks and its scale."""
    axes.set_xlabel(short(key, 32))
    if names:
        slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 24 else {}
        axes.set_xticks(range(len(names)), names, **slanted)
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif is_logarithmic(key, values, log_scaled):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if max(values) < 200 * min(values) else (1,), numticks=5))
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    else:
        axes.locator_params(axis="x", nbins=3)
        axes.xaxis.set_major_formatter("{x:g}")


def by_setting(figure: Figure, search: Drawn) -> str | None:
    """Draw the ranking score against each setting that varied, in a panel each. Return the caption, or None."""
    trials = search.trials
    ran = scored(trials)
    boundaries = importance.tried_boundaries(trials)
    proposed = importance.proposed_settings(ran)
    keys = _varied(proposed) + _varied(boundaries.values)
    if not keys:
        return None
    rows = math.ceil(len(keys) / _PANELS_IN_A_ROW)
    columns = math.ceil(len(keys) / rows)
    figure.set_size_inches(0.8 + 2.4 * columns, 0.4 + 2.4 * rows)
    for panel, key in enumerate(keys, 1):
        axes = figure.add_subplot(rows, columns, panel)
        values = [settings[key] for settings in proposed + boundaries.values if key in settings]
        positions, names = _positions(key, values)
        if key.startswith("boundary."):
            axes.plot(positions, boundaries.scores, ".", color="0.3", alpha=0.4, markersize=4)
        else:
            with_key = [trial for trial, settings in zip(ran, proposed, strict=True) if key in settings]
            _scatter(axes, search, with_key, positions)
        _label(axes, key, values, names, importance.log_scaled(trials))
    figure.supylabel(_RANKING, fontsize="medium")
    of_boundaries = (
        " Small grey dots are the boundaries that one leading trial tried." if _varied(boundaries.values) else ""
    )
    return f"The score against each setting, on {search.title}. Crosses are pruned trials.{of_boundaries}"


def parallel_coordinates(figure: Figure, search: Drawn) -> str | None:
    """Draw each trial as a line through its settings' values and its score. Return the caption, or None."""
    trials = search.trials
    rankings = rankings_of(trials)
    ran = sorted(scored(trials), key=lambda trial: rankings[trial["number"]])
    proposed = importance.proposed_settings(ran)
    keys = _varied(proposed)
    if not keys:
        return None
    scores = [rankings[trial["number"]] for trial in ran]
    figure.set_size_inches(max(6, 1.2 + 1.15 * len(keys)), 4.4)
    axes = figure.subplots()
    heights = np.full((len(ran), len(keys) + 1), _UNUSED_HEIGHT)
    for column, key in enumerate([*keys, "ranking"]):
        # The last column is no setting, and shows the scores.
        by_row = {row: values[key] for row, values in enumerate(proposed) if key in values} or dict(enumerate(scores))
        column_heights, marks = _heights(key, list(by_row.values()), importance.log_scaled(trials))
        heights[list(by_row), column] = column_heights
        if len(by_row) < len(ran):
            marks[_UNUSED_HEIGHT] = "not used"
        axes.axvline(column, color="0.6", linewidth=0.8, zorder=0)
        for height, name in marks.items():
            box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
            axes.text(column, height, name, ha="center", va="center", fontsize=7, bbox=box)
    lines = LineCollection([list(enumerate(row)) for row in heights], array=scores, cmap="viridis_r", linewidths=1.2)
    # One very poor trial would give all others the same colour.
    lines.set_clim(np.quantile(scores, 0.1), max(scores))
    axes.add_collection(lines)
    names = [short(key.rpartition(".")[2], 18) for key in (*keys, "ranking")]
    axes.set(xticks=range(len(names)), xticklabels=names, yticks=[], xlim=(-0.5, len(keys) + 0.4))
    axes.set_ylim(heights.min() - 0.06, 1.06)
    axes.spines[:].set_visible(False)
    return f"Each trial as a line through its settings, on {search.title}. Darker lines scored higher."


def _heights(key: str, values: list[Any], log_scaled: list[str]) -> tuple[np.ndarray, dict[float, str]]:
    """Return each value's height on an axis from 0 to 1, and the labels of some heights."""
    positions, names = _positions(key, values)
    scaled = np.log(positions) if not names and is_logarithmic(key, values, log_scaled) else np.array(positions, float)
    heights = (scaled - scaled.min()) / (np.ptp(scaled) or 1)
    if names:
        return heights, dict(
            zip(np.linspace(0, 1, len(names)).tolist(), (short(name, 16) for name in names), strict=True)
        )
    return heights, {0: shown_value(key, min(values)), 1: shown_value(key, max(values))}


def importances(figure: Figure, search: Drawn) -> str | None:
    """Draw how many points each setting is worth, with its interval. Return the caption, or None."""
    trials = search.trials
    effects = importance.importances(trials)[::-1]
    highs = [effect.high for effect in effects if effect.points is not None]
    if not highs:
        return None
    figure.set_size_inches(6.5, 1.1 + 0.3 * len(effects))
    axes = figure.subplots()
    for row, effect in enumerate(effects):
        if effect.points is None:
            axes.text(0, row, " too few trials that differ in it", va="center", color="grey")
        else:
            colour = "black" if effect.shown else "0.6"
            axes.plot([effect.low, effect.high], [row, row], color=colour, linewidth=2, solid_capstyle="butt")
            axes.plot(effect.points, row, "o", color=colour, markerfacecolor=colour if effect.shown else "white")
    axes.set_yticks(range(len(effects)), [short(effect.setting, 36) for effect in effects])
    axes.set(xlim=(0, 1.04 * max(*highs, 0.1)), ylim=(-0.7, len(effects) - 0.3))
    axes.set_xlabel("points between the best and the worst value")
    return (
        f"What mattered on {search.title}, with {CONFIDENCE:.0%} intervals. "
        "Of a grey setting, the trials cannot tell whether it matters."
    )


def by_speed(figure: Figure, search: Drawn) -> str | None:
    """Draw each trial's score against its time to predict. Return the caption, or None."""
    trials = search.trials
    ran = [trial for trial in scored(trials) if trial["predict_ms"]]
    times = [trial["predict_ms"] for trial in ran]
    limit = trials[-1]["max_predict_ms"]
    if not times or (len(set(times)) < 2 and not limit):
        return None
    figure.set_size_inches(6, 3.6)
    axes = figure.subplots()
    _scatter(axes, search, ran, times)
    if limit and limit < 3 * max(times):
        axes.axvline(limit, color="0.3", linestyle="--", label="--max-predict-ms")
    axes.set(xlabel="milliseconds to predict one text", ylabel=_RANKING, xlim=(0, None))
    figure.legend(loc="outside lower center", ncols=3)
    return f"The score against the time to predict, on one worker, for {search.title}."
