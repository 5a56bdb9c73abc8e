"""The report when no table is named: one table of all scores, or with details the tables of each place and search."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from study.reports import cells, notes, published
from study.reports.cells import SCORE_NAMES
from study.reports.labels import Labels
from study.reports.results import Results, Series
from study.reports.search_seeds import joined
from study.reports.searches import gains, runners_up, summary
from study.reports.table import Cell, Column, Table, TableRow, as_block
from study.reports.view import View
from study.searching.standings import winner_behind
from study.tables import PAPERS_SCORES
from study.tuning import OPEN_DEV
from trainers.errors import unknown_name


def overview(results: Results, view: View) -> list[Table]:
    """Return the tables of all that the studies hold. There is none if they hold nothing."""
    shown = joined(results, results.series)
    by_place = [list(group) for _, group in groupby(shown, key=lambda series: series.place)]
    # The columns of one table for all places are made for all of them.
    common = _Columns(shown, results, view) if shown and not view.details else None
    places = [_Rows(group, common or _Columns(group, results, view)) for group in by_place]
    if view.against and not any(rows.named(view.against) for rows in places):
        names = {name for series in shown for name in (series.method, series.full_recipe)}
        raise unknown_name("method or recipe", view.against, sorted(names))
    if view.details:
        return list(_in_detail(results, places))
    if not places and not results.trials:
        return []
    table = _in_one_table(places) if places else summary.in_short(results)
    table.findings = gains.findings(results)
    differences = [rows.comparison for rows in places if rows.comparison and view.shows_differences]
    return [table, *differences]


def _in_detail(results: Results, places: list["_Rows"]) -> Iterator[Table]:
    """Yield the searches' summary, the scores and the differences of each place, and then the searches' details."""
    if results.trials:
        yield summary.in_detail(results)
    for rows in places:
        yield rows.table()
        if rows.comparison:
            yield rows.comparison
    yield from runners_up.details(results)


class _Columns:
    """This says which labels and scores the rows of some series have."""

    def __init__(self, shown: list[Series], results: Results, view: View) -> None:
        self.results = results
        self.view = view
        self.labels = Labels(shown, results.rename)
        self.scores = view.scores or list(PAPERS_SCORES)
        self.tested = view.scores or ["f1_all"]
        self.swept = [key for key in self.labels.swept if key != "model"]
        self.heads = "Method", "Recipe", *map(self.labels.head, self.swept)
        # A bot has no unknown intents, and so only one way to be tuned.
        protocols = {series.tuned_on for series in shown if series.tuned_on and not series.is_a_bots}
        self.names_tuning = bool(protocols) if view.details else OPEN_DEV in protocols
        if self.names_tuning:
            self.heads += ("Tuned on",)

    def row(self, series: Series, its_cells: list[Cell], *more_labels: str) -> TableRow:
        """Return a series' row, with a label for each of the heads and then the further ones."""
        values = (self.labels.value_text(series, key) for key in self.swept)
        tuning = [series.tuned_on or "not tuned"] if self.names_tuning else []
        rest = self.labels.recipe(series, self.swept), *values, *tuning, *more_labels
        stored_labels = self.results.rename(series.method), *rest
        return TableRow((self.labels.method(series), *rest), its_cells, stored_labels=stored_labels)

    def footnotes(self, shown: list[Series]) -> Iterator[str]:
        """Yield the notes on these series' labels and scores."""
        yield from self.labels.notes()
        yield from notes.series_notes(shown, self.scores, self.view.spread)
        for series in shown:
            if series.runs and series.summary("f1_unknown").mean is None and not series.first["cross_validated"]:
                winner = winner_behind(series.first, self.results.winners)
                estimate = notes.held_out_estimate(winner) if winner else "`study search` would estimate it."
                recipe = self.labels.recipe(series)
                yield f"No test row is unknown, so {recipe}'s scores say nothing of rejection. {estimate}"
        if self.names_tuning:
            yield from notes.tuning_notes(shown)


class _Rows:
    """This lays out the series of one place as rows of scores, and as a table of differences."""

    def __init__(self, shown: list[Series], columns: _Columns) -> None:
        self.columns = columns
        self.labels = columns.labels
        self.place = shown[0].place
        self.shown = sorted(shown, key=self.labels.order)
        # What a sweep leaves alone is its baseline.
        unswept = (each for each in self.shown if all(self.labels.value(each, key) is None for key in columns.swept))
        self.reference = self.named(columns.view.against or "clab") or next(unswept, self.shown[0])
        self.comparison = self._comparison()

    def named(self, name: str) -> Series | None:
        """Return the first series whose method or recipe is this name in any case, or None."""

        def names(series: Series) -> list[str]:
            return [series.method, series.full_recipe, self.labels.method(series), self.labels.recipe(series)]

        return next((series for series in self.shown if name.lower() in map(str.lower, names(series))), None)

    def measured(self) -> list[TableRow]:
        """Return a row of scores for each series, with the encoder as its last label."""
        columns = self.columns
        rows = []
        for series in self.shown:
            scores = [cells.measured(series, score, columns.view.spread) for score in columns.scores]
            rows.append(columns.row(series, scores, series.encoder))
        cells.embolden_best(rows)
        if self.comparison:
            cells.mark_scores(rows, self.comparison.rows)
        return rows

    def published(self) -> Iterator[TableRow]:
        """Yield a row of published scores for each method of interest that the papers ran at this place."""
        first = self.shown[0].first
        place = self.place
        scores = self.columns.scores
        table = "main" if place.has_all_rows else "labeled-ratio"
        theirs = {} if first["own_data"] else published.published(table, place._replace(dataset=first["dataset"]))
        methods = self.columns.results.methods or {"adb", "clab", *(series.method for series in self.shown)}
        blanks = [""] * (len(self.columns.heads) - 2)
        for label, values in theirs.items():
            if label.lower() in methods and values.keys() & scores:
                row = [cells.as_published(place, label.lower(), score, values.get(score)) for score in scores]
                yield TableRow((label, "published", *blanks, published.ENCODER), row)

    @property
    def reference_name(self) -> str:
        """Name the row that the others are compared with."""
        return self.labels.full_label(self.reference)

    def table(self) -> Table:
        """Build the table of this place's scores, with any published ones below ours."""
        columns = self.columns
        ours = self.measured()
        theirs = as_block(list(self.published()))
        footnotes = [*columns.footnotes(self.shown), *notes.protocol_notes(self.shown)]
        footnotes += notes.marks_note(ours, columns.tested, self.reference_name)
        if theirs:
            footnotes.append(published.NOTE)
        names = [Column("", SCORE_NAMES[score]) for score in columns.scores]
        heads = *columns.heads, "Encoder"
        return self._narrowed(Table(str(self.place), heads, names, ours + theirs, footnotes, origin=f"{self.place}."))

    def _comparison(self) -> Table | None:
        """Build the table of each series' difference from the reference. Return None if nothing can be compared."""
        reference = self.reference
        scores = self.columns.tested
        # A row that was tuned on open dev rows meets the same method as it was tuned so, and the others never do.
        references = {
            series.tuned_on == OPEN_DEV: series for series in reversed(self.shown) if series.method == reference.method
        }
        references[reference.tuned_on == OPEN_DEV] = reference
        rows = []
        for series in self.shown:
            if series not in references.values():
                theirs = references.get(series.tuned_on == OPEN_DEV, reference)
                rows.append(self.columns.row(series, [cells.compared(series, theirs, score) for score in scores]))
        if not cells.mark_significant(rows):
            return None
        recipes = " or ".join(self.labels.recipe(series) for _, series in sorted(references.items()))
        title = f"{self.place}: difference from {self.labels.method(reference)} ({recipes})"
        names = [Column("", SCORE_NAMES[score]) for score in scores]
        return self._narrowed(Table(title, self.columns.heads, names, rows, list(notes.comparison_notes(rows))))

    def _narrowed(self, table: Table) -> Table:
        """Move a recipe or an encoder that all rows share into a note, to make room for a sweep's columns."""
        if not self.columns.swept:
            return table
        for head in ("Encoder", "Recipe"):
            if label := _shared_label(table, head):
                table = table.without_label(table.heads.index(head))
                table.notes.insert(0, f"{head}: {label}.")
        return replace(table, may_stack=False)


def _shared_label(table: Table, head: str) -> str | None:
    """Return the label that all rows have under this head, or None if they differ or there is no such head."""
    labels = {row.labels[table.heads.index(head)] for row in table.rows} if head in table.heads else set()
    return labels.pop() if len(labels) == 1 else None


def _in_one_table(places: list[_Rows]) -> Table:
    """Build one table with a block for each place. Its title has the recipe and the encoder if all rows share them."""
    columns = places[0].columns
    names = [Column("", SCORE_NAMES[score]) for score in columns.scores]
    ours = []
    for rows in places:
        ours += as_block([replace(row, labels=(str(rows.place), *row.labels)) for row in rows.measured()])
    table = Table("", ("Data", *columns.heads, "Encoder"), names, ours, may_stack=not columns.swept, names_blocks=True)
    shared = []
    for head in ("Recipe", "Tuned on", "Encoder"):
        if label := _shared_label(table, head):
            table = table.without_label(table.heads.index(head))
            shared.append(f"{head.lower()} {label}")

    blocks = table.blocks()
    theirs = [[_below_ours(row, str(rows.place), table.heads) for row in rows.published()] for rows in places]
    table.rows = [row for block, below in zip(blocks, theirs, strict=True) for row in block + below]
    if len(places) == 1:
        as_block(theirs[0])
        table = table.without_label(0)
    table.title = ": ".join(filter(None, (str(places[0].place) if len(places) == 1 else "Scores", ", ".join(shared))))
    table.origin = f"{table.title}."

    shown = [series for rows in places for series in rows.shown]
    references = {rows.reference_name for rows in places if rows.comparison}
    reference = references.pop() if len(references) == 1 else "the row that --details names"
    table.notes = [*columns.footnotes(shown), *notes.marks_note(ours, columns.tested, reference)]
    if any(theirs):
        table.notes += [published.NOTE, *notes.protocol_notes(shown)]
    return table


def _below_ours(row: TableRow, place: str, heads: tuple[str, ...]) -> TableRow:
    """Return a row of published scores with labels for these heads."""
    method = row.labels[0] if "Recipe" in heads else f"{row.labels[0]}, published"
    labels = {"Data": place, "Method": method, "Recipe": "published", "Encoder": published.ENCODER}
    return replace(row, labels=tuple(labels.get(head, "") for head in heads))
