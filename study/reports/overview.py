"""The report when no table is named: all that the studies hold, dataset by dataset."""

from collections.abc import Iterator
from itertools import groupby

from study.reports import cells, published, searches
from study.reports.cells import SCORE_NAMES
from study.reports.results import Results, Series
from study.reports.table import Column, Row, Table
from study.store.trials import origin
from trainers.errors import unknown_name


def overview(results: Results, against: str | None = None) -> Iterator[Table]:
    names = sorted({name for series in results.series for name in _names(series)})
    if against and against.lower() not in map(str.lower, names):
        raise unknown_name("method or recipe", against, names)
    if results.trials:
        yield searches.summary(results)
    for _, group in groupby(results.series, key=lambda series: series.place):
        shown = list(group)
        yield _scores(shown, results)
        if comparison := _comparison(shown, against or "clab"):
            yield comparison
    yield from searches.details(results)


def _names(series: Series) -> tuple[str, str]:
    return series.method, series.full_recipe


def _scores(shown: list[Series], results: Results) -> Table:
    place = shown[0].place
    rows = [Row((*_names(s), s.encoder), [cells.measured(s, score) for score in SCORE_NAMES]) for s in shown]
    cells.embolden_best(rows)
    notes = list(cells.series_notes(shown))
    for series in shown:
        if series.runs and series.summary("f1_unknown").mean is None and not series.first["cross_validated"]:
            found = origin(series.first, results.winners, results.trials)
            estimate = cells.held_out_estimate(found) if found else "`study search` would estimate it."
            notes.append(f"No test row is unknown, so {series.recipe}'s scores say nothing of rejection. {estimate}")
    table = "main" if place[2] == 1 else "labeled-ratio"
    theirs = {} if shown[0].first["own_data"] else published.published(table, shown[0].first["dataset"], *place[1:])
    methods = {"adb", "clab", *(series.method for series in shown)}
    for index, label in enumerate(label for label in theirs if label.lower() in methods):
        row = [cells.as_published(place, label.lower(), score, theirs[label].get(score)) for score in SCORE_NAMES]
        rows.append(Row((label, "published", published.ENCODER), row, starts_block=index == 0))
    columns = [Column("", name) for name in SCORE_NAMES.values()]
    notes += [published.NOTE] if theirs else []
    return Table(cells.place_name(*place), ("Method", "Recipe", "Encoder"), columns, rows, notes)


def _comparison(shown: list[Series], against: str) -> Table | None:
    reference = next((s for s in shown if against.lower() in map(str.lower, _names(s))), shown[0])
    rows = [Row(_names(s), [cells.compared(s, reference, "f1_all")]) for s in shown if s is not reference]
    if not cells.mark_significant(rows):
        return None
    title = f"{cells.place_name(*reference.place)}: difference from {reference.method} ({reference.full_recipe})"
    return Table(title, ("Method", "Recipe"), [Column("", "F1 all")], rows, [cells.COMPARISON_NOTE])
