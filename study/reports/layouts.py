"""The papers' tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, product

from study.data.place import Place, percent
from study.reports import cells, published
from study.reports.cells import SCORE_NAMES
from study.reports.paper_rows import PaperRow, tables_rows
from study.reports.results import Results
from study.reports.table import Cell, Column, Table, TableRow
from study.tables import PaperTable
from trainers.errors import BadInput, unknown_name


@dataclass(frozen=True)
class _Entry:
    """This is a column within one block of rows, with the place and the score that it shows."""

    column: Column
    place: Place
    score: str


def paper_layouts(
    results: Results, paper: PaperTable, with_published: bool, against: str | None, scores: Sequence[str]
) -> Iterator[Table]:
    """Yield a paper's table for each recipe that was run, each followed by its differences from a reference row."""
    if paper.name == "datasets":
        yield _datasets(results, paper)
        return
    builders = [_TableBuilder(paper, rows, subtitle, notes) for rows, subtitle, notes in tables_rows(results, paper)]
    if not builders:
        raise BadInput(f"No run belongs to the table '{paper.name}'. Run `study run --table {paper.name}` first.")
    if against and not any(builder.named(against) for builder in builders):
        raise unknown_name("line", against, dict.fromkeys(row.label for builder in builders for row in builder.rows))
    for builder in builders:
        yield builder.scores(scores or paper.scores, with_published)
        compared = scores or ["f1_all" if "f1_all" in paper.scores else paper.scores[0]]
        if comparison := builder.comparison(against, compared):
            yield comparison


class _TableBuilder:
    """This lays out one recipe's rows as a paper's table of scores, and as a table of differences."""

    def __init__(self, paper: PaperTable, rows: list[PaperRow], subtitle: str, notes: list[str]) -> None:
        self.paper = paper
        self.rows = rows
        self.subtitle = subtitle
        self.notes = notes
        self.series = [series for row in rows for series in row.series.values()]
        self.places = sorted({series.place for series in self.series})
        self.benchmarks = {
            series.dataset: series.first["dataset"] for series in self.series if not series.first["own_data"]
        }
        self.is_tuned = any(row.tuned_on for row in rows)
        self.heads: tuple[str, ...] = ("Data" if paper.name == "ablation" else "Known", "Method")
        if self.is_tuned:
            self.heads += ("Tuned on",)

    def named(self, name: str) -> PaperRow | None:
        """Return the first row whose label, method or recipe is this name in any case, or None."""

        def names(row: PaperRow) -> list[str]:
            recipes = [(series.full_recipe, series.first["recipe"]) for series in row.series.values()]
            return [row.label, row.line.label, row.line.method, *chain(*recipes)]

        return next((row for row in self.rows if name.lower() in map(str.lower, names(row))), None)

    def _labels(self, block: str, method: str, tuned_on: str | None = None) -> tuple[str, ...]:
        """Return the labels at the start of a row, one for each of the table's heads."""
        return (block, method, tuned_on or "") if self.is_tuned else (block, method)

    def _blocks(self, scores: Sequence[str]) -> Iterator[tuple[str, list[_Entry]]]:
        """Yield the label and the columns of each block of rows, such as the block for 25% known."""
        datasets = sorted({place.dataset for place in self.places})
        ratios = sorted({place.known_ratio for place in self.places})
        labellings = sorted({(place.labeled_ratio, place.shots) for place in self.places})
        if self.paper.name == "labeled-ratio":
            for ratio, score in product(ratios, scores):
                entries = []
                for dataset, (labeled_ratio, shots) in product(datasets, labellings):
                    column = Column(dataset, f"{shots}-shot" if shots else percent(labeled_ratio))
                    entries.append(_Entry(column, Place(dataset, ratio, labeled_ratio, shots), score))
                label = percent(ratio)
                if list(scores) != ["accuracy"]:
                    label += f", {SCORE_NAMES[score]}"
                yield label, entries
        elif self.paper.name == "ablation":
            for place in self.places:
                yield str(place), [_Entry(Column("", SCORE_NAMES[score]), place, score) for score in scores]
        else:
            for block in sorted({place._replace(dataset="") for place in self.places}):
                entries = [
                    _Entry(Column(dataset, SCORE_NAMES[score]), block._replace(dataset=dataset), score)
                    for dataset, score in product(datasets, scores)
                ]
                yield percent(block.known_ratio) + block.labelling, entries

    def _rows_in(self, entries: list[_Entry]) -> list[PaperRow]:
        """Return a block's rows: all of the paper's own lines, and any other row that has a score there."""
        return [row for row in self.rows if row.is_the_papers or any(entry.place in row.series for entry in entries)]

    def scores(self, scores: Sequence[str], with_published: bool) -> Table:
        """Build the table of scores, with the published ones if they are asked for."""
        rows: list[TableRow] = []
        for label, entries in self._blocks(scores):
            block = list(self._block(label, entries, with_published))
            if block:
                block[0].starts_block = True
            cells.embolden_best(block)
            rows += block
        notes = [*self.notes, *cells.series_notes(self.series, scores)]
        if any(cell.record["kind"] == "published" for row in rows for cell in row.cells if cell.record):
            notes.append(published.NOTE)
            if not self.is_tuned and not all(map(published.is_comparable, self.series)):
                notes.append(published.UNLIKE_NOTE)
        # The paper's title names the paper's scores.
        title = self.paper.title if scores == self.paper.scores else ", ".join(SCORE_NAMES[s] for s in scores)
        return Table(f"{title}: {self.subtitle}", self.heads, [entry.column for entry in entries], rows, notes)

    def _block(self, label: str, entries: list[_Entry], with_published: bool) -> Iterator[TableRow]:
        """Yield a block's measured rows. A line's published scores follow its rows of both protocols."""
        lines_shown = []
        for _, alike in groupby(self._rows_in(entries), key=lambda row: (row.label, row.line)):
            for row in alike:
                ours = [cells.measured(row.series.get(entry.place), entry.score) for entry in entries]
                yield TableRow(self._labels(label, row.label, row.tuned_on), ours)
            theirs = [self._published(entry, row) for entry in entries]
            if not with_published or not any(cell.record for cell in theirs):
                continue
            # Under the paper's own name for it, whatever was changed or renamed in ours.
            if row.line not in lines_shown:
                lines_shown.append(row.line)
                yield TableRow(self._labels(label, f"{row.line.label}, published"), theirs)
            differences = [
                cells.from_published(one, other) if published.is_comparable(row.series.get(entry.place)) else Cell()
                for entry, one, other in zip(entries, ours, theirs, strict=True)
            ]
            if any(cell.record for cell in differences):
                yield TableRow(self._labels(label, f"{row.label}, difference"), differences)

    def _published(self, entry: _Entry, row: PaperRow) -> Cell:
        """Return the cell with the paper's score for this row and column. It is empty if there is none."""
        benchmark = self.benchmarks.get(entry.place.dataset)
        line = row.line
        theirs = published.published(self.paper.name, entry.place._replace(dataset=benchmark)) if benchmark else {}
        return cells.as_published(entry.place, line.method, entry.score, theirs.get(line.label, {}).get(entry.score))

    def comparison(self, against: str | None, scores: Sequence[str]) -> Table | None:
        """Build the table of each row's difference from a reference row. Return None if nothing can be compared."""
        reference = self.named(against or self.paper.reference)
        if not against and not (reference and reference.series):
            # The paper's reference was not run. Take the last of its lines that was, or else the first row.
            with_runs = [row for row in self.rows if row.series]
            papers_own = [row for row in with_runs if row.is_the_papers]
            reference = papers_own[-1] if papers_own else with_runs[0]
        if reference is None:
            return None
        # A row meets the reference that was tuned as it was.
        references = {row.tuned_on: row for row in self.rows if row.label == reference.label}
        rows = []
        for label, entries in self._blocks(scores):
            rivals = [row for row in self._rows_in(entries) if row not in references.values()]
            for index, row in enumerate(rivals):
                theirs = references.get(row.tuned_on, reference).series
                leads = [
                    cells.compared(row.series.get(entry.place), theirs.get(entry.place), entry.score)
                    for entry in entries
                ]
                rows.append(TableRow(self._labels(label, row.label, row.tuned_on), leads, starts_block=index == 0))
        if not cells.mark_significant(rows):
            return None
        title = f"Difference from {reference.label}: {self.subtitle}"
        return Table(title, self.heads, [entry.column for entry in entries], rows, list(cells.comparison_notes(rows)))


def _datasets(results: Results, paper: PaperTable) -> Table:
    """Build the table of the datasets' sizes."""
    names = {
        "intents": "Intents",
        "train": "Train",
        "dev": "Dev",
        "test": "Test",
        "most_words": "Most words",
        "mean_words": "Mean words",
    }
    rows = []
    for dataset in results.datasets:
        sizes = []
        for key in names:
            record = {"kind": "dataset", "dataset": dataset["name"], "score": key, "mean": dataset[key]}
            sizes.append(Cell(f"{round(dataset[key], 2):,}", record))
        rows.append(TableRow((dataset["name"],), sizes))
    notes = ["Computed from the data. Words are separated by white space, and counted over all three splits."]
    return Table(paper.title, ("Dataset",), [Column("", name) for name in names.values()], rows, notes)
