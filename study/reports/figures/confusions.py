"""Which intents are mistaken for which."""

from collections import Counter

from matplotlib.figure import Figure

from study.reports.figures.focus import Focus
from study.reports.figures.lettering import short, wrapped
from study.reports.results import Series
from study.text import count

_MOST_METHODS = 3
_MOST_PAIRS = 10


def most_confused(figure: Figure, focus: Focus) -> str | None:
    """Draw bars for the most frequent mistakes of the first few methods. Return the caption, or None."""
    firsts = {series.method: series for series in reversed(focus.series)}
    shown = [series for series in focus.series if firsts[series.method] is series][:_MOST_METHODS]
    mistakes = {series: _mistakes(focus, series) for series in shown}
    mistakes = {series: pairs for series, pairs in mistakes.items() if pairs}
    if not mistakes:
        return None
    figure.set_size_inches(9, 0.2 + 2.7 * len(mistakes))
    panels = figure.subplots(len(mistakes), squeeze=False)[:, 0]
    for axes, (series, pairs) in zip(panels, mistakes.items(), strict=True):
        names = [f"{short(label)} → {short(predicted)}" for (label, predicted), _ in pairs]
        axes.barh(
            range(len(pairs)),
            [times for _, times in pairs],
            tick_label=names,
            color=focus.palette.colour(series.method),
        )
        axes.invert_yaxis()
        axes.set(
            title=wrapped(focus.label(series), 3.5), xlabel=f"test rows, mean of {count(len(series.runs), 'seed')}"
        )
    methods = "; ".join(map(focus.label, mistakes))
    return f"The most confused intents of {methods}, as true → predicted. {focus.where}."


def _mistakes(focus: Focus, series: Series) -> list[tuple[tuple[str, str], float]]:
    """Return the most frequent pairs of a true and a wrongly predicted intent, each with its mean count in a seed."""
    mistakes: Counter[tuple[str, str]] = Counter()
    for run in series.stored_runs:
        names = [*run["known_classes"], "(unknown)"]
        if rows := focus.predictions(run):
            pairs = zip(rows["label"], rows["predicted"], strict=True)
            mistakes.update((names[label], names[predicted]) for label, predicted in pairs if label != predicted)
    # A sum would count one row again in each seed.
    return [(pair, times / len(series.stored_runs)) for pair, times in mistakes.most_common(_MOST_PAIRS)]
