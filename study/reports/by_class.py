"""Each intent's F1, with a column for each method."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from study.reports import cells
from study.reports.labels import Labels
from study.reports.renaming import Renames
from study.reports.results import Series
from study.reports.statistics import summarise
from study.reports.table import Cell, Column, Table, TableRow

BY_CLASS = "f1_by_class"
_NOTE = "An intent counts only in the seeds in which it is known, and their number is in brackets."


def by_class(series: list[Series], rename: Renames) -> Iterator[Table]:
    for place, group in groupby(series, key=lambda each: each.place):
        labels = Labels(shown := list(group), rename)
        columns = {each: _cells(each) for each in sorted(shown, key=labels.order)}
        intents = sorted({intent for column in columns.values() for intent in column})
        rows = [TableRow((intent,), [column.get(intent, Cell()) for column in columns.values()]) for intent in intents]
        rows.append(
            TableRow(("(unknown)",), [cells.measured(each, "f1_unknown") for each in columns], starts_block=True)
        )
        notes = [*cells.series_notes(shown, [BY_CLASS]), _NOTE]
        heads = [Column("", labels.whole(each)) for each in columns]
        yield Table(f"{place}: F1 of each intent", ("Intent",), heads, rows, notes)


def _cells(series: Series) -> dict[str, Cell]:
    scores = defaultdict(list)
    for run in series.runs.values():
        for intent, f1 in zip(run["known_classes"], run[BY_CLASS], strict=True) if run[BY_CLASS] else ():
            scores[intent].append(f1)
    found = {}
    for intent, summary in ((intent, summarise(own)) for intent, own in scores.items()):
        record = {"kind": "measured", **series.describe(), "score": BY_CLASS, "intent": intent, **vars(summary)}
        found[intent] = Cell(f"{summary} ({summary.seeds})", record | {"seeds_asked": series.asked})
    return found
