"""The best validation score against the trials and the core-seconds that it took."""

from collections.abc import Callable
from itertools import groupby

import numpy as np
from matplotlib.figure import Figure

from study.reports.figures.colours import Palette
from study.reports.figures.lettering import legend_below, wrapped
from study.reports.searches.budget import budget_lines, budget_notes, telling_labels
from study.reports.searches.names import Searches

# Costs that span more than this factor get a logarithmic axis.
_WIDE_SPAN = 30


def by_budget(figure: Figure, searches: Searches, palette: Palette, rename: Callable[[str], str]) -> str | None:
    """Draw a line for each method and sampler, in a row of panels for each data. Return the caption, or None."""
    lines = budget_lines(searches)
    if not lines:
        return None
    labels = telling_labels(lines, rename)
    names = [f"{', '.join(each.values())} ({line.estimator})" for line, each in zip(lines, labels, strict=True)]
    styles = palette.styles({name: line.method for name, line in zip(names, lines, strict=True)})
    named = zip(lines, names, strict=True)
    rows = [list(row) for _, row in groupby(named, key=lambda pair: (pair[0].data, pair[0].metric))]
    figure.set_size_inches(8.5, 0.3 + 3 * len(rows))
    handles = {}
    for (by_trials, by_cost), row in zip(figure.subplots(len(rows), 2, squeeze=False, sharey="row"), rows, strict=True):
        all_costs = []
        for line, name in row:
            counts = range(1, line.trials + 1)
            costs = np.unique([search.cost for search in line.searches])
            all_costs += costs.tolist()
            (handles[name],) = by_trials.plot(counts, list(map(line.after_trials, counts)), ms=3, **styles[name])
            by_cost.step(costs, list(map(line.after_cost, costs)), where="post", ms=3, **styles[name])
        by_trials.set(title=wrapped(line.data, 3.8), xlabel="trials", ylabel=f"best validation {line.metric} (%)")
        by_trials.locator_params(axis="x", integer=True)
        by_cost.set(xlabel="core-seconds")
        if 0 < _WIDE_SPAN * min(all_costs) < max(all_costs):
            by_cost.set_xscale("log")
    legend_below(figure, list(handles.values()), list(handles))
    return " ".join(["The best validation score against the budget.", *budget_notes(lines)])
