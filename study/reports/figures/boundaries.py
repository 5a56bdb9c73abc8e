"""Where the balls' boundaries lie among the test rows."""

import numpy as np
from matplotlib.figure import Figure

from study.reports.cells import SCORE_NAMES
from study.reports.figures.focus import Focus
from study.reports.figures.lettering import legend_below, wrapped
from study.store.reader import Record
from trainers.features import UNKNOWN
from trainers.scores import score

_SCALES = np.linspace(0.6, 1.4, 17)
_SECTORS = 5


def f1_by_radius(figure: Figure, focus: Focus) -> str | None:
    """Draw the test F1 as the learned radii are scaled, and return the caption."""
    return _by_radius(figure, focus, "f1_all", "CLAB Figure 3")


def accuracy_by_radius(figure: Figure, focus: Focus) -> str | None:
    """Draw the test accuracy as the learned radii are scaled, and return the caption."""
    return _by_radius(figure, focus, "accuracy", "ADB Figure 4")


def _stretch(focus: Focus, run: Record) -> float:
    """Return the factor by which `boundary.keep` multiplied every radius, as it shifts distance / radius − 1."""
    return 1 + focus.curves(run)["shift"].get(0, 0.0)


def _at_each_scale(focus: Focus, run: Record, name: str) -> list[float]:
    """Return a run's test score with its radii at each scale. The list is empty if its predictions were not kept."""
    rows = focus.predictions(run)
    if not rows:
        return []
    reach = 1 + rows["score"] / _stretch(focus, run)
    answers = (np.where(reach > scale, UNKNOWN, rows["nearest"]) for scale in _SCALES)
    return [getattr(score(rows["label"], predicted, len(run["known_classes"])), name) for predicted in answers]


def _by_radius(figure: Figure, focus: Focus, name: str, source: str) -> str | None:
    """Draw a test score against the scale of the radii, with a line for each series. Return the caption, or None."""
    figure.set_size_inches(6, 3.5)
    axes = figure.subplots()
    names = []
    for series in focus.with_balls:
        by_seed = []
        for seed in series.runs:
            runs = (part.runs[seed] for part in series.parts)
            if by_search_seed := [scores for run in runs if (scores := _at_each_scale(focus, run, name))]:
                by_seed.append(np.mean(by_search_seed, axis=0))
        if by_seed:
            mean = np.mean(by_seed, axis=0)
            std = np.std(by_seed, axis=0, ddof=1 if len(by_seed) > 1 else 0)
            axes.plot(_SCALES, mean, ms=3, **focus.styles[series])
            names.append(focus.label(series))
            axes.fill_between(_SCALES, mean - std, mean + std, alpha=0.15, color=focus.palette.colour(series.method))
    if not axes.lines:
        return None
    axes.axvline(1, color="grey", linestyle="--", linewidth=1)
    axes.set(xlabel="radius, as a multiple of the learned one", ylabel=f"{SCORE_NAMES[name]} on test (%)")
    legend_below(figure, axes.lines[:-1], names)
    return f"{SCORE_NAMES[name]} against radius, mean ± standard deviation over seeds ({source}). {focus.where}."


def polar_distances(figure: Figure, focus: Focus) -> str | None:
    """Draw how far test rows lie from their intent's centre, with a sector for each intent. Return the caption."""
    firsts = [(series, series.runs[min(series.runs)]) for series in focus.with_balls[:3]]
    firsts = [(series, run) for series, run in firsts if focus.predictions(run)]
    if not firsts:
        return None
    figure.set_size_inches(4.4 * len(firsts), 4.4)
    dots = {}
    panels = figure.subplots(1, len(firsts), squeeze=False, subplot_kw={"polar": True})[0]
    for axes, (series, run) in zip(panels, firsts, strict=True):
        rows = focus.predictions(run)
        intents = run["known_classes"][:_SECTORS]
        width = 2 * np.pi / len(intents)
        random = np.random.default_rng(0)
        for index, intent in enumerate(intents):
            unknown = (rows["label"] == UNKNOWN) & (rows["nearest"] == index)
            of_intent = (rows["label"] == index) & (rows["nearest"] == index)
            for chosen, colour in ((unknown, "0.7"), (of_intent, f"C{index}")):
                angles = (index + random.uniform(0.05, 0.95, chosen.sum())) * width
                dots[intent] = axes.scatter(angles, rows["distance"][chosen], s=5, color=colour)
            radius = focus.curves(run)["final_radius"][index] * _stretch(focus, run)
            axes.plot(np.linspace(index, index + 1, 40) * width, np.full(40, radius), color="black", linewidth=1.2)
        axes.set_xticks(np.arange(len(intents)) * width, [""] * len(intents))
        axes.set(title=f"{wrapped(focus.label(series), 3.4)}\nseed {run['seed']}", ylim=(0, None))
        axes.yaxis.grid(False)
        axes.locator_params(axis="y", nbins=4)
    legend_below(figure, list(dots.values()), list(dots))
    return (
        "Test rows' distances to their nearest centre, a sector for each intent: its own rows in colour, "
        f"unknown rows in grey, and its boundary in black (CLAB Figure 4). {focus.where}."
    )
