"""Each intent's F1, with a column for each method."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from study.reports import cells, notes
from study.reports.labels import Labels
from study.reports.renaming import Renames
from study.reports.results import Series
from study.reports.statistics import summarise
from study.reports.table import Cell, Column, Table, TableRow
from study.reports.view import View

BY_CLASS = "f1_by_class"
_NOTE = "An intent counts only in the seeds in which it is known, and their number is in brackets."


def by_class(all_series: list[Series], rename: Renames, view: View) -> Iterator[Table]:
    """Yield a table for each place, with a row for each intent and a column for each series."""
    for place, group in groupby(all_series, key=lambda series: series.place):
        shown = list(group)
        labels = Labels(shown, rename)
        columns = {series: _cells(series, view.spread) for series in sorted(shown, key=labels.order)}
        intents = sorted({intent for column in columns.values() for intent in column})
        rows = [TableRow((intent,), [column.get(intent, Cell()) for column in columns.values()]) for intent in intents]
        unknown_cells = [cells.measured(series, "f1_unknown", view.spread) for series in columns]
        rows.append(TableRow(("(unknown)",), unknown_cells, starts_block=True))
        footnotes = [*notes.series_notes(shown, [BY_CLASS], view.spread), _NOTE]
        if view.details:
            footnotes += [*notes.tuning_notes(shown), *notes.protocol_notes(shown)]
        heads = [Column("", labels.full_label(series)) for series in columns]
        yield Table(f"{place}: F1 of each intent", ("Intent",), heads, rows, footnotes)


def _cells(series: Series, spread: bool) -> dict[str, Cell]:
    """Return a cell for each intent, with its F1 over the seeds in which it is known."""
    scores = defaultdict(list)
    for run in series.runs.values():
        if run[BY_CLASS]:
            for intent, f1 in zip(run["known_classes"], run[BY_CLASS], strict=True):
                scores[intent].append(f1)
    cell_of_intent = {}
    for intent, f1_by_seed in scores.items():
        summary = summarise(f1_by_seed)
        record = {"kind": "measured", **series.describe(), "score": BY_CLASS, "intent": intent, **vars(summary)}
        cell_of_intent[intent] = Cell(
            f"{summary.mean:.2f}",
            record | {"seeds_asked": series.asked},
            spread=summary.std if spread and summary.varies else None,
            seeds=str(summary.seeds),
        )
    return cell_of_intent
