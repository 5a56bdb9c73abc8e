"""A study's test F1 over its time, the mean of several such curves, and their figure."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter


class Curve(NamedTuple):
    """A curve has the seconds after which each new winner was found, with that winner's test F1."""

    points: list[tuple[float, float]]
    seconds: float
    """The study took this long in all."""

    @property
    def final(self) -> float:
        """Return the test F1 of the last winner."""
        return self.points[-1][1]

    def at(self, seconds: float) -> float:
        """Return the test F1 of the winner at this moment, or NaN if there is none yet."""
        return next((f1 for found, f1 in reversed(self.points) if found <= seconds), math.nan)


def mean_curve(curves: Sequence[Curve]) -> Curve:
    """Average several curves, from the moment at which all have a winner."""
    first = max(curve.points[0][0] for curve in curves)
    moments = sorted({found for curve in curves for found, _ in curve.points if found >= first})
    points = [(moment, mean(curve.at(moment) for curve in curves)) for moment in moments]
    return Curve(points, max(curve.seconds for curve in curves))


def seconds_to_reach(curves: Sequence[Curve], f1: float) -> float:
    """Return the first moment at which the curves' mean is at or above this F1, or infinity if it never is."""
    return next((moment for moment, value in mean_curve(curves).points if value >= f1), math.inf)


def seconds_to_stay(curves: Sequence[Curve], f1: float) -> float:
    """Return the moment from which the curves' mean stays at or above this F1, or infinity if it ends below."""
    reached = math.inf
    for moment, value in reversed(mean_curve(curves).points):
        if value < f1:
            break
        reached = moment
    return reached


def draw(curves_by_name: Mapping[str, Sequence[Curve]], path: Path) -> None:
    """Draw each study's mean as a thick line, and its search seeds as thin ones."""
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for (name, curves), colour in zip(curves_by_name.items(), ("#0072b2", "#d55e00"), strict=True):
        lines: list[tuple[Curve, dict[str, Any]]] = [(curve, {"linewidth": 0.7, "alpha": 0.35}) for curve in curves]
        lines.append((mean_curve(curves), {"linewidth": 2.2, "label": name}))
        for curve, style in lines:
            moments, f1s = zip(*curve.points, (curve.seconds, curve.final), strict=True)
            axes.step(moments, f1s, where="post", color=colour, **style)
    axes.set(xscale="log", xlabel="Core-seconds", ylabel="Test F1 of the best trial so far")
    axes.set_xticks([30, 100, 300, 1000])
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside upper center", ncols=2)
    figure.savefig(path, dpi=130)
