"""What happened while encoders and boundaries learned."""

import numpy as np
from matplotlib.figure import Figure

from study.reports.figures.focus import Focus
from study.reports.figures.lettering import legend_below
from study.reports.results import Series


def similarity(figure: Figure, focus: Focus) -> str | None:
    """Draw the cosine similarity within and between classes during training. Return the caption, or None."""
    figure.set_size_inches(8, 3.3)
    panels = dict(zip(("within", "between"), figure.subplots(1, 2), strict=True))
    for kind, axes in panels.items():
        # Methods that share an encoder share a line.
        lines: dict[tuple[tuple[int, float], ...], list[Series]] = {}
        for series in focus.series:
            curves = [focus.curves(run)[f"similarity_{kind}"] for run in series.stored_runs]
            points = _mean_curve(curves)
            if len(points) > 1:
                lines.setdefault(points, []).append(series)
        for points, sharing in lines.items():
            axes.plot(*zip(*points, strict=True), ms=3, **focus.styles[sharing[0]])
        axes.set(xlabel="step", ylabel="mean cosine similarity", title=f"{kind.capitalize()} classes")
    if not lines:
        return None
    legend_below(figure, panels["between"].lines, [" / ".join(map(focus.label, each)) for each in lines.values()])
    return f"Similarity of dev rows during training, mean over seeds (CLAB Figure 2). {focus.where}."


def _mean_curve(curves: list[dict[int, float]]) -> tuple[tuple[int, float], ...]:
    """Return the mean of the seeds' curves as (step, value) pairs, up to the step at which the shortest ends.

    Seeds log at different steps, so each curve is interpolated at those of the first.
    """
    last = min(max(curve, default=-1) for curve in curves)
    steps = [step for step in sorted({*curves[0], last}) if 0 <= step <= last]
    if not steps:
        return ()
    between = [np.interp(steps, sorted(curve), [curve[step] for step in sorted(curve)]) for curve in curves]
    return tuple(zip(steps, np.mean(between, axis=0).tolist(), strict=True))


def radii(figure: Figure, focus: Focus) -> str | None:
    """Draw the radii of one run as they learn, and return the caption.

    Only the gradient solver stores their path. Without such a run, return None.
    """
    for series in focus.with_balls:
        run = series.runs[min(series.runs)]
        curves = {name: curve for name, curve in focus.curves(run).items() if name.startswith("radius/")}
        if curves:
            figure.set_size_inches(7, 3.5)
            axes = figure.subplots()
            for curve in curves.values():
                axes.plot(list(curve), list(curve.values()))
            axes.set(xlabel="step", ylabel="radius")
            intents = [run["known_classes"][int(name.removeprefix("radius/"))] for name in curves]
            legend_below(figure, axes.lines, intents)
            return f"Radii while they learn: {focus.label(series)}, seed {run['seed']} (ADB Figure 3). {focus.where}."
    return None
