"""What happened while encoders and boundaries learned."""

import numpy as np
from matplotlib.figure import Figure

from study.reports.figures.focus import Focus
from study.text import printable


def similarity(figure: Figure, focus: Focus) -> str | None:
    figure.set_size_inches(8, 3.3)
    panels = dict(zip(("within", "between"), figure.subplots(1, 2), strict=True))
    for kind, axes in panels.items():
        # Methods that share an encoder share a line.
        lines: dict[tuple[tuple[int, float], ...], list[str]] = {}
        for series in focus.series:
            curves = [focus.curves(run)[f"similarity_{kind}"] for run in series.runs.values()]
            if steps := sorted(set.intersection(*map(set, curves))):
                points = tuple((step, float(np.mean([curve[step] for curve in curves]))) for step in steps)
                lines.setdefault(points, []).append(focus.label(series))
        for points, labels in lines.items():
            axes.plot(*zip(*points, strict=True), marker=".", label=" / ".join(labels))
        axes.set(xlabel="step", ylabel="mean cosine similarity", title=f"{kind.capitalize()} classes")
    if not lines:
        return None
    figure.legend(*panels["between"].get_legend_handles_labels(), loc="outside lower center", ncols=min(len(lines), 4))
    return f"Similarity of dev rows during training, mean over seeds (CLAB Figure 2). {focus.where}."


def radii(figure: Figure, focus: Focus) -> str | None:
    """Only the gradient solver has a path to show."""
    for series in focus.with_balls:
        run = series.runs[min(series.runs)]
        curves = {name: curve for name, curve in focus.curves(run).items() if name.startswith("radius/")}
        if curves:
            figure.set_size_inches(7, 3.5)
            axes = figure.subplots()
            for name, curve in curves.items():
                intent = run["known_classes"][int(name.removeprefix("radius/"))]
                axes.plot(list(curve), list(curve.values()), label=printable(intent[:35]))
            axes.set(xlabel="step", ylabel="radius")
            figure.legend(loc="outside right center")
            return f"Radii while they learn: {focus.label(series)}, seed {run['seed']} (ADB Figure 3). {focus.where}."
    return None
