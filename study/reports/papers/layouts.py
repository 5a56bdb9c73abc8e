"""The papers' tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import NamedTuple

from study.data.place import Place, percent
from study.reports import cells, notes, published
from study.reports.cells import SCORE_NAMES
from study.reports.papers.rows import PaperRow, TableRows, papers_of, tables_rows
from study.reports.results import Results
from study.reports.table import Cell, Column, Table, TableRow, as_block
from study.reports.view import View
from study.store.reader import Record
from study.tables import BENCHMARK_NAMES, TABLES, Line, PaperTable
from study.tuning import OPEN_DEV
from trainers.errors import BadInput, unknown_name


@dataclass(frozen=True)
class _Entry:
    """This is a column within one block of rows, with the place and the score that it shows."""

    column: Column
    place: Place
    score: str


class _Block(NamedTuple):
    """A block has the rows that are compared with each other, such as those at 25% known that were tuned alike."""

    label: str
    entries: list[_Entry]
    rows: list[PaperRow]
    stored_label: str
    """CSV and JSON call it so."""

    def table_row(self, row: PaperRow, its_cells: list[Cell]) -> TableRow:
        """Return one of its rows with these cells."""
        stored_labels = (self.stored_label, row.label, row.tuned_on or "")
        return TableRow((self.label, row.label), its_cells, stored_labels=stored_labels)


def paper_layouts(results: Results, name: str, view: View) -> Iterator[Table]:
    """Yield a paper's table for each recipe that was run, each followed by its differences if those are asked for."""
    if name == "datasets":
        yield _datasets(results, TABLES[name])
        return
    builders = []
    for paper in papers_of(results, name):
        builders += [_TableBuilder(paper, content, view) for content in tables_rows(results, paper)]
    if not builders:
        raise BadInput(f"No run belongs to the table '{name}'. Run `study run --table {name}` first.")
    if view.against and not any(builder.named(view.against) for builder in builders):
        labels = dict.fromkeys(row.label for builder in builders for row in builder.rows)
        raise unknown_name("line", view.against, labels)
    for builder in builders:
        yield from builder.tables()


class _TableBuilder:
    """This lays out one recipe's rows as a paper's table of scores, and as tables of differences."""

    def __init__(self, paper: PaperTable, content: TableRows, view: View) -> None:
        self.paper = paper
        self.rows, self.subtitle, self.notes = content
        self.view = view
        self.series = [series for row in self.rows for series in row.series.values()]
        self.places = sorted({series.place for series in self.series})
        self.benchmarks = {
            series.dataset: series.first["dataset"] for series in self.series if not series.first["own_data"]
        }
        self.protocols = sorted({row.tuned_on for row in self.rows}, key=str)
        self.heads = ("Data" if paper.name == "ablation" else "Known", "Method")
        self.scores = view.scores or paper.scores
        self.tested = view.scores or ["f1_all" if "f1_all" in paper.scores else paper.scores[0]]

    def named(self, name: str) -> PaperRow | None:
        """Return the first row whose label, method or recipe is this name in any case, or None."""

        def names(row: PaperRow) -> list[str]:
            recipes = [(series.full_recipe, series.first["recipe"]) for series in row.series.values()]
            return [row.label, row.line.label, row.line.method, *chain(*recipes)]

        return next((row for row in self.rows if name.lower() in map(str.lower, names(row))), None)

    def tables(self) -> Iterator[Table]:
        """Yield the table of scores, and then those of its differences that the view asks for."""
        reference = self._reference()
        comparison = self._comparison(reference) if reference else None
        scores = self._scores()
        if reference and comparison:
            cells.mark_scores(scores.rows, comparison.rows)
            scores.notes += notes.marks_note(scores.rows, self.tested, reference.label)
        scores.notes += self._published_notes(scores.rows)
        scores.notes += [*notes.tuning_notes(self.series), *notes.protocol_notes(self.series)]
        yield scores
        if comparison and self.view.shows_differences:
            yield comparison
        if self.view.published and self.view.details and (from_published := self._from_published()):
            yield from_published

    def _dataset_name(self, dataset: str) -> str:
        """Spell a benchmark's name as the papers do. Any other dataset keeps its own."""
        return BENCHMARK_NAMES.get(dataset, dataset) if dataset in self.benchmarks else dataset

    def _columns(self, scores: Sequence[str]) -> Iterator[tuple[str, list[_Entry]]]:
        """Yield the label and the columns of each part of the table, such as that for 25% known."""
        datasets = sorted({place.dataset for place in self.places})
        ratios = sorted({place.known_ratio for place in self.places})
        labellings = sorted({(place.labeled_ratio, place.shots) for place in self.places})
        if self.paper.name == "labeled-ratio":
            for ratio, score in product(ratios, scores):
                entries = []
                for dataset, (labeled_ratio, shots) in product(datasets, labellings):
                    column = Column(self._dataset_name(dataset), f"{shots}-shot" if shots else percent(labeled_ratio))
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
                entries = []
                for dataset, score in product(datasets, scores):
                    column = Column(self._dataset_name(dataset), SCORE_NAMES[score])
                    entries.append(_Entry(column, block._replace(dataset=dataset), score))
                yield percent(block.known_ratio) + block.labelling, entries

    def _blocks(self, scores: Sequence[str]) -> list[_Block]:
        """List the blocks. Each has all of the paper's own lines, and any other row that has a score there."""
        blocks = []
        for (stored_label, entries), tuned_on in product(self._columns(scores), self.protocols):
            label = stored_label
            if self.paper.name == "ablation":
                place = entries[0].place
                label = str(place._replace(dataset=self._dataset_name(place.dataset)))
            if OPEN_DEV in self.protocols:
                label += f", {tuned_on}"
            alike = [row for row in self.rows if row.tuned_on == tuned_on]
            rows = [row for row in alike if row.is_the_papers or any(entry.place in row.series for entry in entries)]
            blocks.append(_Block(label, entries, rows, stored_label))
        return blocks

    def _table(self, title: str, blocks: list[_Block], rows: list[TableRow], footnotes: list[str]) -> Table:
        """Put these rows under the columns of these blocks."""
        columns = [entry.column for entry in blocks[0].entries]
        origin = f"{self.subtitle[0].upper()}{self.subtitle[1:]}."
        return Table(
            f"{title}: {self.subtitle}", self.heads, columns, rows, footnotes, names_blocks=True, origin=origin
        )

    def _scores(self) -> Table:
        """Build the table of scores, each with the published one if that is asked for."""
        blocks = self._blocks(self.scores)
        rows: list[TableRow] = []
        recorded: set[tuple[str, str]] = set()
        for block in blocks:
            of_block = []
            for row in block.rows:
                table_row = block.table_row(row, self._measured(block, row))
                if self.view.published:
                    is_first = (block.stored_label, row.line.label) not in recorded
                    recorded.add((block.stored_label, row.line.label))
                    self._add_published(table_row, block, row, is_first)
                of_block.append(table_row)
            cells.embolden_best(of_block)
            rows += as_block(of_block)
        # The paper's title names the paper's scores.
        title = self.paper.title
        if self.scores != self.paper.scores:
            title = ", ".join(SCORE_NAMES[score] for score in self.scores)
        footnotes = [*self.notes, *notes.series_notes(self.series, self.scores, self.view.spread)]
        return self._table(title, blocks, rows, footnotes)

    def _measured(self, block: _Block, row: PaperRow) -> list[Cell]:
        """Return a row's cells with our scores."""
        return [cells.measured(row.series.get(entry.place), entry.score, self.view.spread) for entry in block.entries]

    def _add_published(self, table_row: TableRow, block: _Block, row: PaperRow, is_first: bool) -> None:
        """Put the published scores into a row's cells. Only the first row of a line has their records."""
        theirs = [self._published(entry, row.line) for entry in block.entries]
        for cell, other in zip(table_row.cells, theirs, strict=True):
            cell.published = other.record["mean"] if other.record else None
        records: list[Record] = []
        if is_first:
            # They stand under the paper's own name, whatever was changed or renamed in ours.
            records += TableRow((block.stored_label, row.line.label, "published"), theirs).records()
        records += TableRow((block.stored_label, row.label, "difference"), self._leads(block, row)).records()
        table_row.more_records = records

    def _published(self, entry: _Entry, line: Line) -> Cell:
        """Return the cell with the paper's score for this line and column. It is empty if there is none."""
        benchmark = self.benchmarks.get(entry.place.dataset)
        # A user's line may have the label of one of CLAB's, such as "w/o ADBES".
        if not benchmark or (self.paper.is_users_ablation and line not in TABLES[self.paper.name].lines):
            return Cell()
        theirs = published.published(self.paper.name, entry.place._replace(dataset=benchmark))
        return cells.as_published(entry.place, line.method, entry.score, theirs.get(line.label, {}).get(entry.score))

    def _leads(self, block: _Block, row: PaperRow) -> list[Cell]:
        """Return a row's differences from the published scores, where it has the papers' encoder and protocol."""
        leads = []
        for entry in block.entries:
            series = row.series.get(entry.place)
            if published.is_comparable(series):
                leads.append(
                    cells.from_published(cells.measured(series, entry.score), self._published(entry, row.line))
                )
            else:
                leads.append(Cell())
        return leads

    def _published_notes(self, rows: list[TableRow]) -> Iterator[str]:
        """Yield the notes on the published scores, if these rows have any."""
        if any(cell.published for row in rows for cell in row.cells):
            yield published.IN_CELLS_NOTE
            if self.protocols == [None] and not all(map(published.is_comparable, self.series)):
                yield published.UNLIKE_NOTE

    def _from_published(self) -> Table | None:
        """Build the table of our scores less the published ones. Return None if no row compares with those."""
        blocks = self._blocks(self.scores)
        rows = []
        for block in blocks:
            # The table of scores has their records.
            texts = [(row, [cell.value for cell in self._leads(block, row)]) for row in block.rows]
            rows += as_block([block.table_row(row, list(map(Cell, leads))) for row, leads in texts if any(leads)])
        note = "Only rows with the papers' encoder and protocol are listed."
        return self._table("Difference from the published scores", blocks, rows, [note]) if rows else None

    def _reference(self) -> PaperRow | None:
        """Return the row that the others are compared with, or None if the one that was asked for is not here."""
        reference = self.named(self.view.against or self.paper.reference)
        if self.view.against or (reference and reference.series):
            return reference
        # The paper's reference was not run. Take the last of its lines that was, or else the first row.
        with_runs = [row for row in self.rows if row.series]
        papers_own = [row for row in with_runs if row.is_the_papers]
        return papers_own[-1] if papers_own else with_runs[0]

    def _comparison(self, reference: PaperRow) -> Table | None:
        """Build the table of each row's difference from the reference. Return None if nothing can be compared."""
        # A row meets the reference that was tuned as it was.
        references = {row.tuned_on: row for row in self.rows if row.label == reference.label}
        blocks = self._blocks(self.tested)
        rows = []
        for block in blocks:
            of_block = []
            for row in block.rows:
                if row not in references.values():
                    theirs = references.get(row.tuned_on, reference).series
                    leads = [
                        cells.compared(row.series.get(entry.place), theirs.get(entry.place), entry.score)
                        for entry in block.entries
                    ]
                    of_block.append(block.table_row(row, leads))
            rows += as_block(of_block)
        if not cells.mark_significant(rows):
            return None
        return self._table(f"Difference from {reference.label}", blocks, rows, list(notes.comparison_notes(rows)))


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
    note = "Computed from the data. Words are separated by white space, and counted over all three splits."
    return Table(paper.title, ("Dataset",), [Column("", name) for name in names.values()], rows, [note])
