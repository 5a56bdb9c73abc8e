"""Figures of test scores and mistakes."""

from collections import Counter, defaultdict
from itertools import product

from matplotlib.figure import Figure

from study.reports.cells import place_name
from study.reports.figures.focus import Focus, label_among
from study.text import count, printable


def by_labeled_ratio(figure: Figure, focus: Focus) -> str | None:
    lines: dict[tuple[str, float, str], dict[float, float]] = defaultdict(dict)
    for series in focus.all_series:
        if (mean := series.summary("accuracy").mean) is not None:
            dataset, ratio, labeled = series.place
            lines[dataset, ratio, label_among(series, focus.all_series)][100 * labeled] = mean
    if not (lines := {key: points for key, points in lines.items() if len(points) > 1}):
        return None
    datasets, ratios = sorted({key[0] for key in lines}), sorted({key[1] for key in lines})
    labels, handles = sorted({key[2] for key in lines}), {}
    figure.set_size_inches(2.5 + 3.2 * len(ratios), 1 + 2.8 * len(datasets))
    panels = figure.subplots(len(datasets), len(ratios), squeeze=False).ravel()
    for axes, (dataset, ratio) in zip(panels, product(datasets, ratios), strict=True):
        for index, label in enumerate(labels):
            if points := lines.get((dataset, ratio, label)):
                (handles[label],) = axes.plot(list(points), list(points.values()), marker=".", color=f"C{index}")
        axes.set(title=printable(place_name(dataset, ratio)), xlabel="labelled rows (%)", ylabel="accuracy (%)")
    figure.legend(
        list(handles.values()), list(handles), loc="outside lower center", ncols=6 if max(map(len, labels)) < 12 else 1
    )
    encoders = ", ".join(sorted({series.encoder for series in focus.all_series}))
    return f"Accuracy against the labelled ratio, mean over seeds (ADB Figure 5). Encoder: {encoders}."


def confusions(figure: Figure, focus: Focus) -> str | None:
    series = next((series for series in focus.series if series.method == "clab"), focus.series[0])
    mistakes: Counter[str] = Counter()
    for run in series.runs.values():
        names, rows = [*(name[:35] for name in run["known_classes"]), "(unknown)"], focus.predictions(run)
        pairs = zip(rows["label"], rows["predicted"], strict=True) if rows else ()
        mistakes.update(f"{names[label]} → {names[predicted]}" for label, predicted in pairs if label != predicted)
    if not mistakes:
        return None
    labels, counts = zip(*mistakes.most_common(12), strict=True)
    figure.set_size_inches(8, 3.8)
    axes = figure.subplots()
    axes.barh(range(len(labels)), counts, tick_label=list(map(printable, labels)))
    axes.invert_yaxis()
    axes.set(xlabel=f"test rows, summed over {count(len(series.runs), 'seed')}")
    axes.locator_params(axis="x", integer=True)
    return f"The most confused intents of {focus.label(series)}, as true → predicted. {focus.where}."
