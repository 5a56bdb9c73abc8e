"""The report when no table is named: all that the studies hold, dataset by dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from study.reports import cells, published, searches
from study.reports.cells import PAPERS_SCORES, SCORE_NAMES
from study.reports.labels import Labels
from study.reports.results import Results, Series
from study.reports.table import Column, Table, TableRow
from study.searching.standings import winner_behind
from study.tuning import OPEN_DEV
from trainers.errors import unknown_name


def overview(results: Results, against: str | None, scores: Sequence[str]) -> Iterator[Table]:
    """Yield the searches' summary, the scores and the differences of each place, and then the searches' details."""
    places = [_Rows(list(group), results) for _, group in groupby(results.series, key=lambda series: series.place)]
    if against and not any(rows.named(against) for rows in places):
        names = {name for series in results.series for name in (series.method, series.full_recipe)}
        raise unknown_name("method or recipe", against, sorted(names))
    if results.trials:
        yield searches.summary(results)
    for rows in places:
        yield rows.scores(scores or list(PAPERS_SCORES))
        if comparison := rows.comparison(against or "clab", scores or ["f1_all"]):
            yield comparison
    yield from searches.details(results)


class _Rows:
    """This lays out the series of one place as a table of scores, and as a table of differences."""

    def __init__(self, shown: list[Series], results: Results) -> None:
        self.results = results
        self.labels = Labels(shown, results.rename)
        self.place = shown[0].place
        self.shown = sorted(shown, key=self.labels.order)
        self.swept = [key for key in self.labels.swept if key != "model"]
        self.heads = "Method", "Recipe", *map(self.labels.head, self.swept)
        # A bot has no unknown intents, and so only one way to be tuned.
        self.names_tuning = any(series.tuned_on and not series.is_a_bots for series in shown)
        if self.names_tuning:
            self.heads += ("Tuned on",)

    def _labels(self, series: Series) -> tuple[str, ...]:
        """Return the labels at the start of a series' row, one for each of the table's heads."""
        values = (self.labels.value_text(series, key) for key in self.swept)
        tuning = [series.tuned_on or "not tuned"] if self.names_tuning else []
        return self.labels.method(series), self.labels.recipe(series, self.swept), *values, *tuning

    def named(self, name: str) -> Series | None:
        """Return the first series whose method or recipe is this name in any case, or None."""

        def names(series: Series) -> list[str]:
            return [series.method, series.full_recipe, self.labels.method(series), self.labels.recipe(series)]

        return next((series for series in self.shown if name.lower() in map(str.lower, names(series))), None)

    def scores(self, scores: Sequence[str]) -> Table:
        """Build the table of scores, with any published ones below ours."""
        rows = []
        for series in self.shown:
            measured = [cells.measured(series, score) for score in scores]
            rows.append(TableRow((*self._labels(series), series.encoder), measured))
        cells.embolden_best(rows)
        notes = [*self.labels.notes(), *cells.series_notes(self.shown, scores)]
        for series in self.shown:
            if series.runs and series.summary("f1_unknown").mean is None and not series.first["cross_validated"]:
                winner = winner_behind(series.first, self.results.winners)
                estimate = cells.held_out_estimate(winner) if winner else "`study search` would estimate it."
                recipe = self.labels.recipe(series)
                notes.append(f"No test row is unknown, so {recipe}'s scores say nothing of rejection. {estimate}")
        if theirs := list(self._published(scores)):
            theirs[0].starts_block = True
            rows += theirs
            notes.append(published.NOTE)
        columns = [Column("", SCORE_NAMES[score]) for score in scores]
        return self._narrowed(Table(str(self.place), (*self.heads, "Encoder"), columns, rows, notes))

    def _published(self, scores: Sequence[str]) -> Iterator[TableRow]:
        """Yield a row of published scores for each method of interest that the papers ran at this place."""
        first = self.shown[0].first
        place = self.place
        table = "main" if place.has_all_rows else "labeled-ratio"
        theirs = {} if first["own_data"] else published.published(table, place._replace(dataset=first["dataset"]))
        methods = self.results.methods or {"adb", "clab", *(series.method for series in self.shown)}
        blanks = [""] * (len(self.heads) - 2)
        for label, values in theirs.items():
            if label.lower() in methods and values.keys() & scores:
                row = [cells.as_published(place, label.lower(), score, values.get(score)) for score in scores]
                yield TableRow((label, "published", *blanks, published.ENCODER), row)

    def comparison(self, against: str, scores: Sequence[str]) -> Table | None:
        """Build the table of each series' difference from `against`. Return None if nothing can be compared."""
        # What a sweep leaves alone is its baseline.
        unswept = (series for series in self.shown if all(self.labels.value(series, key) is None for key in self.swept))
        reference = self.named(against) or next(unswept, self.shown[0])
        # A row that was tuned on open dev rows meets the same method as it was tuned so, and the others never do.
        references = {
            series.tuned_on == OPEN_DEV: series for series in reversed(self.shown) if series.method == reference.method
        }
        references[reference.tuned_on == OPEN_DEV] = reference
        rows = []
        for series in self.shown:
            if series not in references.values():
                theirs = references.get(series.tuned_on == OPEN_DEV, reference)
                rows.append(TableRow(self._labels(series), [cells.compared(series, theirs, score) for score in scores]))
        if not cells.mark_significant(rows):
            return None
        recipes = " or ".join(self.labels.recipe(series) for _, series in sorted(references.items()))
        title = f"{self.place}: difference from {self.labels.method(reference)} ({recipes})"
        columns = [Column("", SCORE_NAMES[score]) for score in scores]
        return self._narrowed(Table(title, self.heads, columns, rows, list(cells.comparison_notes(rows))))

    def _narrowed(self, table: Table) -> Table:
        """Move a recipe or an encoder that all rows share into a note, to make room for a sweep's columns."""
        for head in ("Encoder", "Recipe"):
            if self.swept and head in table.heads:
                index = table.heads.index(head)
                labels = {row.labels[index] for row in table.rows}
                if len(labels) == 1:
                    table = table.without_label(index)
                    table.notes.insert(0, f"{head}: {labels.pop()}.")
        return replace(table, may_stack=not self.swept)
