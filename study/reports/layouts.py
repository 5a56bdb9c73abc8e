"""The papers' tables. Each recipe and encoder gets a table of its own."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from study.reports import cells, published
from study.reports.cells import SCORE_NAMES, percent
from study.reports.results import Results, Series
from study.reports.table import Cell, Column, Row, Table
from study.tables import Line, PaperTable
from trainers.errors import BadInput, unknown_name

Place = tuple[str, float, float]


@dataclass(frozen=True)
class _Entry:
    """A column, within one block of rows."""

    column: Column
    place: Place
    score: str


def paper_layouts(results: Results, paper: PaperTable, with_published: bool, against: str | None) -> Iterator[Table]:
    if paper.name == "datasets":
        yield _datasets(results, paper)
        return
    lines = {line.label.lower(): line for line in paper.lines}
    if (reference := lines.get((against or paper.reference).lower())) is None:
        raise unknown_name("line", str(against), [line.label for line in paper.lines])
    families = defaultdict(list)
    for series in series_of(results, paper):
        families[series.recipe, series.encoder, series.first["model_digest"]].append(series)
    if not families:
        raise BadInput(f"No run belongs to the table '{paper.name}'. Run `study run --table {paper.name}` first.")
    for (recipe, encoder, _), family in families.items():
        builder = _TableBuilder(paper, family, f"recipe {recipe}, encoder {encoder}")
        yield builder.scores(with_published)
        if comparison := builder.comparison(reference):
            yield comparison


def series_of(results: Results, paper: PaperTable) -> list[Series]:
    """At the paper's own known ratios if any was run at those, and otherwise at the ratios that were."""
    lines = {(line.method, line.variant) for line in paper.lines}
    fitting = [s for s in results.series if (s.method, s.first["variant"]) in lines]
    if len(paper.labeled_ratios) == 1:
        fitting = [s for s in fitting if s.place[2] == 1] or fitting
    usual = {s.place[0] for s in fitting if s.place[1] in paper.known_ratios}
    return [s for s in fitting if s.place[1] in paper.known_ratios or s.place[0] not in usual]


class _TableBuilder:
    def __init__(self, paper: PaperTable, family: list[Series], subtitle: str) -> None:
        self.paper, self.family, self.subtitle = paper, family, subtitle
        self.series = {(s.place, s.method, s.first["variant"]): s for s in family}
        self.datasets = sorted({s.place[0] for s in family})
        self.ratios = sorted({s.place[1] for s in family})
        self.labeled = sorted({s.place[2] for s in family})
        self.benchmarks = {s.dataset: s.first["dataset"] for s in family if not s.first["own_data"]}
        self.heads = ("Data" if paper.name == "ablation" else "Known", "Method")

    def _at(self, place: Place, line: Line) -> Series | None:
        return self.series.get((place, line.method, line.variant))

    def _blocks(self, scores: tuple[str, ...]) -> Iterator[tuple[str, list[_Entry]]]:
        if self.paper.name == "labeled-ratio":
            for ratio in self.ratios:
                places = product(self.datasets, [ratio], self.labeled)
                yield percent(ratio), [_Entry(Column(p[0], percent(p[2])), p, scores[0]) for p in places]
        elif self.paper.name == "ablation":
            for place in sorted({series.place for series in self.family}):
                yield cells.place_name(*place), [_Entry(Column("", SCORE_NAMES[s]), place, s) for s in scores]
        else:
            for ratio, labeled in product(self.ratios, self.labeled):
                entries = product(self.datasets, scores)
                label = percent(ratio) + (f", {percent(labeled)} labelled" if labeled < 1 else "")
                yield label, [_Entry(Column(d, SCORE_NAMES[s]), (d, ratio, labeled), s) for d, s in entries]

    def scores(self, with_published: bool) -> Table:
        rows: list[Row] = []
        for label, entries in self._blocks(self.paper.scores):
            block = []
            for line in self.paper.lines:
                ours = [cells.measured(self._at(entry.place, line), entry.score) for entry in entries]
                block.append(Row((label, line.label), ours))
                theirs = [self._published(entry, line) for entry in entries]
                if with_published and any(cell.record for cell in theirs):
                    block.append(Row((label, f"{line.label}, published"), theirs))
                    block.append(
                        Row(
                            (label, f"{line.label}, difference"),
                            list(map(cells.from_published, ours, theirs)),
                        )
                    )
            cells.embolden_best(block)
            block[0].starts_block = True
            rows += block
        notes = [*cells.series_notes(self.family), *([published.NOTE] if with_published else [])]
        return Table(
            f"{self.paper.title}: {self.subtitle}", self.heads, [entry.column for entry in entries], rows, notes
        )

    def _published(self, entry: _Entry, line: Line) -> Cell:
        benchmark = self.benchmarks.get(entry.place[0])
        theirs = published.published(self.paper.name, benchmark, *entry.place[1:]) if benchmark else {}
        return cells.as_published(entry.place, line.method, entry.score, theirs.get(line.label, {}).get(entry.score))

    def comparison(self, reference: Line) -> Table | None:
        score = "f1_all" if "f1_all" in self.paper.scores else self.paper.scores[0]
        rows = []
        for label, entries in self._blocks((score,)):
            for index, line in enumerate(line for line in self.paper.lines if line is not reference):
                row = [cells.compared(self._at(s.place, line), self._at(s.place, reference), score) for s in entries]
                rows.append(Row((label, line.label), row, starts_block=index == 0))
        if not cells.mark_significant(rows):
            return None
        title = f"Difference from {reference.label}: {self.subtitle}"
        return Table(title, self.heads, [entry.column for entry in entries], rows, [cells.COMPARISON_NOTE])


def _datasets(results: Results, paper: PaperTable) -> Table:
    names = {
        "intents": "Intents",
        "train": "Train",
        "dev": "Dev",
        "test": "Test",
        "most_words": "Most words",
        "mean_words": "Mean words",
    }
    rows = [
        Row(
            (dataset["name"],),
            [
                Cell(
                    f"{round(dataset[key], 2):,}",
                    {"kind": "dataset", "dataset": dataset["name"], "score": key, "mean": dataset[key]},
                )
                for key in names
            ],
        )
        for dataset in results.datasets
    ]
    notes = ["Computed from the data. Words are separated by white space, and counted over all three splits."]
    return Table(paper.title, ("Dataset",), [Column("", name) for name in names.values()], rows, notes)
