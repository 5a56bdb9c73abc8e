"""Score against budget: the best validation score after so many trials, and after so many core-seconds."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product

import numpy as np

from study.data.place import places_in
from study.reports.results import Results
from study.reports.searches.expected_best import Progress, as_it_went, in_any_order
from study.reports.searches.names import Searches, data_name, marks_for, repeats, searched_method
from study.reports.table import Cell, Column, Table, TableRow, as_block
from study.searching.standings import METRIC_NAMES, rankings_of
from study.store.reader import Record
from study.tables import method_name
from trainers.errors import BadInput

EXPECTED = "expected"
BEST_SO_FAR = "best so far"
_MOST_COLUMNS = 5
_ESTIMATOR_NOTES = {
    EXPECTED: (
        "“Expected” is for independent draws after the starting settings. It is the exact mean of the best over all "
        "their orders, with each at their mean cost. A pruned trial is placed by how far it trailed on its folds."
    ),
    BEST_SO_FAR: "“Best so far” is for trials whose order matters. It is the best complete trial as the search went.",
}


def core_seconds(row: Record) -> float:
    """Return the core-seconds of a trial, or of a winner's fresh folds. Older rows have no cores, and count one."""
    return (row["seconds"] or 0.0) * (row["cores"] or 1)


@dataclass(frozen=True)
class BudgetLine:
    """A line is the progress of one method with one sampler, as the mean over the repeats of its search."""

    first: Record
    """This is the first trial of its first search."""
    method: str
    space: str
    estimator: str
    searches: list[Progress]
    """Each is cut to the trials that all of them have."""

    @property
    def data(self) -> str:
        return data_name(self.first, with_seed=False)

    @property
    def metric(self) -> str:
        return METRIC_NAMES[self.first["metric"]]

    @property
    def trials(self) -> int:
        return len(self.searches[0].best)

    @property
    def last_cost(self) -> float:
        """Return the core-seconds by which all of its searches have ended."""
        return max(float(search.cost[-1]) for search in self.searches)

    def after_trials(self, trials: float) -> float:
        """Return the mean best score after so many trials, or NaN if one of its searches has none there."""
        if trials > self.trials:
            return math.nan
        return float(np.mean([search.best[int(trials) - 1] for search in self.searches]))

    def after_cost(self, cost: float) -> float:
        """Return the mean best score within so many core-seconds, or NaN if one of its searches has none yet."""
        return float(np.mean([search.best_within(cost) for search in self.searches]))


def budget_lines(searches: Searches) -> list[BudgetLine]:
    """Return a line for each method, space, sampler and pruner on each data, where there were trials to compare."""
    scored = {search_id: trials for search_id, trials in searches.items() if len(trials) > 1 and _scores_of(trials)}
    lines = []
    for repeated in repeats(scored):
        trials = repeated[0]
        estimator = EXPECTED if trials[0]["sampler"] == "random" else BEST_SO_FAR
        shortest = min(map(len, repeated))
        progress = [_progress(its_trials, estimator).cut(shortest) for its_trials in repeated]
        lines.append(BudgetLine(trials[0], searched_method(trials), trials[-1]["space"], estimator, progress))
    return sorted(lines, key=lambda line: (places_in(line.first), line.metric))


def _scores_of(trials: list[Record]) -> dict[int, float]:
    """Give each trial's score in the search's metric, by its number. A pruned one never stands above the best."""
    if not any(trial["state"] == "COMPLETE" and trial["value"] is not None for trial in trials):
        return {}
    # Methods may rank their trials by different scores, so only the metric compares between searches.
    by_metric = [trial | {"rankings": trial["running_values"], "head_start": 0.0} for trial in trials]
    scores = rankings_of(by_metric)
    best = max(scores[trial["number"]] for trial in trials if trial["state"] == "COMPLETE")
    return {number: min(score, best) for number, score in scores.items()}


def _progress(trials: list[Record], estimator: str) -> Progress:
    """Return one search's best score and cost after each number of trials."""
    scores = _scores_of(trials)
    costs = [core_seconds(trial) for trial in trials]
    of_complete = [scores[trial["number"]] if trial["state"] == "COMPLETE" else math.nan for trial in trials]
    if estimator == BEST_SO_FAR:
        return as_it_went(of_complete, costs)
    start = None if math.isnan(of_complete[0]) else of_complete[0]
    return in_any_order(start, [scores.get(trial["number"], math.nan) for trial in trials[1:]], costs)


def telling_labels(lines: Sequence[BudgetLine], rename: Callable[[str], str]) -> list[dict[str, str]]:
    """Return each line's labels by their heads: its method and sampler, and whatever else differs among the lines."""
    labels = [
        {
            "Method": rename(method_name(line.method)),
            "Sampler": line.first["sampler"],
            "Pruner": line.first["pruner"],
            "Space": line.space,
            "Metric": line.metric,
        }
        for line in lines
    ]
    heads = ["Method", "Sampler"]
    heads += [head for head in ("Pruner", "Space", "Metric") if len({each[head] for each in labels}) > 1]
    names = [(line.data, *each.values()) for line, each in zip(lines, labels, strict=True)]
    for each, mark in zip(labels, marks_for(names, [line.first for line in lines]), strict=True):
        each["Method"] += mark
    return [{head: each[head] for head in heads} for each in labels]


def budget_notes(lines: Sequence[BudgetLine]) -> Iterator[str]:
    """Yield the notes that say what these lines' scores are, and how each was estimated."""
    counts = sorted({len(line.searches) for line in lines})
    repeated = f"the mean over {' or '.join(map(str, counts))} searches that differ in their seed"
    yield f"A line is {'one search' if counts == [1] else repeated}."
    yield "These scores are from the folds that chose the trials, so they are optimistic. They are not test scores."
    yield from (note for name, note in _ESTIMATOR_NOTES.items() if any(line.estimator == name for line in lines))


def budget_tables(results: Results) -> list[Table]:
    """Build the table of the best scores by the number of trials, and that of the best scores by core-seconds."""
    lines = budget_lines(results.trials_by_search())
    if not lines:
        raise BadInput("The table 'budget' needs a search with two trials or more. Run `study search` first.")
    most_trials = max(line.trials for line in lines)
    counts = sorted({1, *(min(number, most_trials) for number in _round_numbers(2, most_trials))})
    first_cost = min(max(float(search.cost[0]) for search in line.searches) for line in lines)
    costs = _round_numbers(first_cost, max(line.last_cost for line in lines))
    labels = telling_labels(lines, results.rename)
    by_trials = _table(lines, labels, "trials", counts, BudgetLine.after_trials)
    by_trials.notes = list(budget_notes(lines))
    by_cost = _table(lines, labels, "core_seconds", costs, BudgetLine.after_cost)
    by_cost.columns.append(Column("", "Ended at"))
    for row, line in zip(by_cost.rows, lines, strict=True):
        row.cells.append(Cell(f"{line.last_cost:,.1f}"))
    by_cost.notes = [
        "A search keeps its last score once it has ended. Times are as measured: a trial that found its encoder "
        "in the cache cost less, and a worker's first trial also paid for loading the libraries."
    ]
    return [by_trials, by_cost]


def _round_numbers(low: float, high: float) -> list[float]:
    """List a few numbers such as 1, 2, 5 and 10, from `low` up to the first that reaches `high`."""
    numbers = []
    for power, digit in product(range(-1, 9), (1, 2, 5)):
        number = digit * 10.0**power
        if number >= low:
            numbers.append(number)
        if number >= high:
            break
    step = math.ceil(len(numbers) / _MOST_COLUMNS) or 1
    return sorted(numbers[::-step])


def _table(
    lines: list[BudgetLine],
    labels: list[dict[str, str]],
    unit: str,
    budgets: Sequence[float],
    best_after: Callable[[BudgetLine, float], float],
) -> Table:
    """Build a table with a row for each line, and a column for each of these budgets."""
    rows = []
    for line, its_labels in zip(lines, labels, strict=True):
        cells = [_cell(line, unit, budget, best_after(line, budget)) for budget in budgets]
        rows.append(TableRow((line.data, *its_labels.values(), line.estimator), cells))
    for _, block in groupby(rows, key=lambda row: row.labels[0]):
        as_block(list(block))
    name = unit.replace("_", "-")
    metrics = " or ".join(dict.fromkeys(line.metric for line in lines))
    columns = [Column(name.capitalize(), f"{budget:,.10g}") for budget in budgets]
    heads = "Data", *labels[0], "Estimate"
    return Table(f"Best validation {metrics} after so many {name}", heads, columns, rows, names_blocks=True)


def _cell(line: BudgetLine, unit: str, budget: float, best: float) -> Cell:
    """Return the cell with a line's best score at one budget. It is empty if that is NaN."""
    if math.isnan(best):
        return Cell()
    first = line.first
    search = {"method": line.method, "recipe": line.space, "sampler": first["sampler"], "pruner": first["pruner"]}
    numbers = {"score": first["metric"], "mean": best, unit: int(budget) if unit == "trials" else budget}
    how = {"estimator": line.estimator, "search_seeds": len(line.searches)}
    return Cell(f"{best:.2f}", {"kind": "budget", **places_in(first)[0].columns(), **search, **numbers, **how})
