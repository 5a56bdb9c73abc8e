"""How the longest search went."""

import numpy as np
from matplotlib.figure import Figure

from study.reports.cells import place_name
from study.store.effects import effects_in_search
from study.store.reader import Record
from study.store.trials import leader, rankings
from study.text import printable


def _which(trials: list[Record]) -> str:
    first, methods = trials[0], {trial["method"] for trial in trials}
    method = first["method"] if len(methods) == 1 else "any method"
    return f"{method} in the space {first['space']} on {place_name(first['dataset'], first['known_ratio'])}"


def history(figure: Figure, trials: list[Record]) -> str | None:
    if not (complete := [trial for trial in trials if trial["state"] == "COMPLETE"]):
        return None
    figure.set_size_inches(6, 3.6)
    axes = figure.subplots()
    # Folds differ by several points, so a pruned trial compares only with others' first folds.
    scored = [trial for trial in trials if rankings(trial)]
    axes.plot(
        [t["number"] for t in scored],
        [rankings(t)[0] for t in scored],
        "x",
        color="grey",
        label="first fold",
    )
    numbers, values = [t["number"] for t in complete], [rankings(t)[-1] for t in complete]
    axes.plot(numbers, values, "o", label="all folds")
    best = np.maximum.accumulate(values)
    axes.step([*numbers, trials[-1]["number"]], [*best, best[-1]], where="post", label="best so far")
    axes.set(
        xlabel="trial",
        ylabel=f"{'ranking' if complete[0]['rankings'] else trials[0]['metric']} on held-out intents (%)",
    )
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside lower center", ncols=3)
    return f"The search for {_which(trials)}. A trial without a dot was pruned."


def importances(figure: Figure, trials: list[Record]) -> str | None:
    if not (best := leader(trials)) or not (points := effects_in_search(trials, best)):
        return None
    keys = sorted(points, key=points.__getitem__)
    figure.set_size_inches(6, 1.2 + 0.3 * len(keys))
    axes = figure.subplots()
    axes.barh(range(len(keys)), [points[key] for key in keys], tick_label=list(map(printable, keys)))
    axes.set(xlabel="points between the best and the worst value")
    return f"What mattered in the search for {_which(trials)}, from {len(trials)} trials."
