"""How the longest search went."""

import numpy as np
from matplotlib.figure import Figure

from study.data.place import Place
from study.reports.figures.lettering import short
from study.searching.importances import effects_in_search
from study.searching.standings import lead, leader
from study.store.reader import Record


def _which(trials: list[Record]) -> str:
    first, methods = trials[0], {trial["method"] for trial in trials}
    method = first["method"] if len(methods) == 1 else "any method"
    return f"{method} in the space {first['space']} on {Place.of(first)}"


def history(figure: Figure, trials: list[Record]) -> str | None:
    if not (complete := [trial for trial in trials if trial["state"] == "COMPLETE"]):
        return None
    figure.set_size_inches(6, 3.6)
    axes = figure.subplots()
    # Folds differ by several points, so a pruned trial is placed by how far it trailed on the folds that it ran.
    pruned = {
        trial["number"]: ahead["rankings"][-1] + min(lead(trial, ahead), 0)
        for trial in trials
        if trial["state"] == "PRUNED" and (ahead := leader(t for t in complete if t["number"] < trial["number"]))
    }
    axes.plot(list(pruned), list(pruned.values()), "x", color="grey", label="pruned")
    numbers, values = [t["number"] for t in complete], [t["rankings"][-1] for t in complete]
    axes.plot(numbers, values, "o", label="all folds")
    best = np.maximum.accumulate(values)
    axes.step([*numbers, trials[-1]["number"]], [*best, best[-1]], where="post", label="best so far")
    axes.set(
        xlabel="trial",
        ylabel=f"{'ranking' if complete[0]['rankings'] else trials[0]['metric']} on held-out intents (%)",
    )
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside lower center", ncols=3)
    return f"The search for {_which(trials)}. A pruned trial is as far under the best as it trailed on its own folds."


def importances(figure: Figure, trials: list[Record]) -> str | None:
    if not (best := leader(trials)) or not (points := effects_in_search(trials, best)):
        return None
    keys = sorted(points, key=points.__getitem__)
    figure.set_size_inches(6, 1.2 + 0.3 * len(keys))
    axes = figure.subplots()
    axes.barh(range(len(keys)), [points[key] for key in keys], tick_label=[short(key, 36) for key in keys])
    axes.set(xlabel="points between the best and the worst value")
    return f"What mattered in the search for {_which(trials)}, from {len(trials)} trials."
