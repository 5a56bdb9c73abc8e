"""The docs' tables of the papers' methods, and of their claims."""

from collections import defaultdict
from itertools import product, starmap

from study.data.place import Place
from study.reports import cells
from study.reports.published import published
from study.reports.results import Results, Series
from study.reports.table import Cell, Column, Table, TableRow
from study.store.reader import Record
from study.tables import BENCHMARK_NAMES, TABLES, Line, PaperTable
from study.tuning import HELD_OUT, OPEN_DEV

# A claim, the table that tests it, the line that is said to be better, and the line that it is said to beat.
CLAIMS = (
    ("CLAB over ADB", "main", "CLAB", "ADB"),
    ("ADBES over ADB", "ablation", "CLAB", "w/o ADBES"),
    ("KCCL over cross-entropy", "ablation", "CLAB", "w/o KCCL"),
    ("KCL over cross-entropy", "contrastive", "KCL+ADBES", "ADBES"),
    ("KCCL over cross-entropy", "contrastive", "KCCL+ADBES", "ADBES"),
    ("KCCL over KCL", "contrastive", "KCCL+ADBES", "KCL+ADBES"),
    *(("More positives over one", "positives", f"K={k}", "K=1") for k in range(2, 11)),
)

PROTOCOLS = (HELD_OUT, OPEN_DEV)


def _by_place(results: Results, recipe: str, line: Line) -> dict[Place, Series]:
    """Return a line's series at each place. A space's winners count as one recipe, such as "paper, held-out"."""
    found = {}
    for series in results.series:
        name = f"{series.space}, {series.tuned_on}" if series.space else series.recipe
        if (name, series.method, series.first["variant"]) == (recipe, line.method, line.variant):
            found[series.place] = series
    return found


def _by_label(results: Results, recipe: str, paper: PaperTable) -> dict[str, dict[Place, Series]]:
    """Return the series of each of a table's lines at each place, by the line's label."""
    return {line.label: _by_place(results, recipe, line) for line in paper.lines}


def plain_table(heads: tuple[str, ...], columns: list[str], rows: list[TableRow]) -> Table:
    return Table("", heads, [Column("", name) for name in columns], rows)


def beside_published(results: Results, name: str, recipe: str, scores: tuple[str, ...]) -> Table:
    """The lines of a paper's table that have been run."""
    paper = TABLES[name]
    found = _by_label(results, recipe, paper)
    rows = []
    for place in starmap(Place, product(paper.datasets, paper.known_ratios, paper.labeled_ratios)):
        block = []
        for label in (label for label in found if place in found[label]):
            theirs = published(name, place).get(label, {})
            row = [
                cell
                for score in scores
                for cell in (
                    cells.measured(found[label][place], score),
                    cells.as_published(place, label, score, theirs.get(score)),
                )
            ]
            block.append(TableRow((str(place), label), row))
        cells.embolden_best(block)
        rows += block
    return plain_table(
        ("data", "method"), [n for score in scores for n in (cells.SCORE_NAMES[score], "published")], rows
    )


def tuned(results: Results, name: str) -> Table:
    """Build the table of F1 all by both protocols, for those of a paper's lines that have been tuned."""
    paper = TABLES[name]
    rows = []
    for dataset, ratio, line in product(paper.datasets, paper.known_ratios, paper.lines):
        place = Place(dataset, ratio)
        by_protocol = [_by_place(results, f"paper, {protocol}", line).get(place) for protocol in PROTOCOLS]
        if any(by_protocol):
            ours = [cells.measured(series, "f1_all") for series in by_protocol]
            theirs = cells.as_published(place, line.label, "f1_all", published(name, place)[line.label]["f1_all"])
            rows.append(TableRow((str(place), line.label), [*ours, theirs]))
    return plain_table(("data", "method"), [*PROTOCOLS, "published"], rows)


def tuned_methods(results: Results, protocol: str) -> Table:
    """Build the main table by one protocol, with a column of mean F1 all for each method that has been tuned."""
    paper = TABLES["main"]
    found = _by_label(results, f"paper, {protocol}", paper)
    labels = [label for label, places in found.items() if places]
    rows = []
    for place in starmap(Place, product(paper.datasets, paper.known_ratios)):
        ours = [cells.measured(found[label].get(place), "f1_all", spread=False) for label in labels]
        score = published("main", place)[paper.reference]["f1_all"]
        theirs = cells.as_published(place, paper.reference, "f1_all", score)
        rows.append(TableRow((f"{BENCHMARK_NAMES[place.dataset]} {place.known_ratio:.0%}",), [*ours, theirs]))
    return plain_table(("data, known",), [*labels, f"{paper.reference}, published"], rows)


def accuracies(results: Results, name: str, recipe: str) -> Table:
    """A column for each line of a paper's table, with any published score in brackets."""
    paper = TABLES[name]
    found = _by_label(results, recipe, paper)

    def cell(label: str, place: Place) -> Cell:
        theirs = published(name, place).get(label, {}).get("accuracy")
        return Cell(cells.measured(found[label].get(place), "accuracy").text + (f" ({theirs:.2f})" if theirs else ""))

    rows = [
        TableRow((str(place),), [cell(label, place) for label in found])
        for place in starmap(Place, product(paper.datasets, paper.known_ratios, paper.labeled_ratios))
        # Without this, `labeled-ratio` would list every cell of `main`.
        if any(place._replace(labeled_ratio=min(paper.labeled_ratios)) in places for places in found.values())
    ]
    return plain_table(("data",), list(found), rows)


def over_baselines(results: Results, recipe: str) -> Table:
    """Each boundary's lead in F1 over each baseline that has been run."""
    found = _by_label(results, recipe, TABLES["main"])
    boundaries = ("ADB", "CLAB")
    baselines = [label for label, places in found.items() if places and label not in boundaries]
    rows = [
        TableRow(
            (label, str(place)),
            [cells.compared(series, found[baseline].get(place), "f1_all") for baseline in baselines],
        )
        for label in boundaries
        for place, series in found[label].items()
        if place[2] == 1 and any(place in found[baseline] for baseline in baselines)
    ]
    cells.mark_significant(rows)
    return plain_table(("method", "data"), [f"over {baseline}" for baseline in baselines], rows)


def claims(results: Results, recipe: str) -> Table:
    rows = []
    for claim, name, better, worse in CLAIMS:
        lines = {line.label: line for line in TABLES[name].lines}
        first, second = (_by_place(results, recipe, lines[label]) for label in (better, worse))
        for place in (place for place in first if place[2] == 1):
            if (cell := cells.compared(first[place], second.get(place), "f1_all")).record:
                rows.append(TableRow((claim, f"{better} − {worse}", str(place)), [cell]))
    cells.mark_significant(rows)
    for row in rows:
        record = row.cells[0].record or {}
        row.cells.append(
            Cell("not shown" if not record["significant"] else "holds" if record["mean"] > 0 else "reversed")
        )
    return plain_table(("claim", "lines", "data"), ["difference in F1 all", "here"], rows)


def verdicts(results: Results, recipe: str) -> Table:
    """Each claim in one row: in how many of its comparisons it holds, and how large the differences are."""
    compared = [(row.labels[0], row.cells[0]) for row in claims(results, recipe).rows]
    leads = over_baselines(results, recipe)
    for row in leads.rows:
        compared += [(f"{row.labels[0]} {column}", cell) for column, cell in zip(leads.columns, row.cells, strict=True)]
    found: dict[str, list[Record]] = defaultdict(list)
    for claim, cell in compared:
        found[claim] += [cell.record] if cell.record else []
    rows = []
    for claim, records in found.items():
        means, signs = [r["mean"] for r in records], [r["significant"] * (1 if r["mean"] > 0 else -1) for r in records]
        span = " to ".join(dict.fromkeys(f"{mean:+.2f}" for mean in (min(means), max(means))))
        rows.append(TableRow((claim,), [*(Cell(str(signs.count(sign))) for sign in (1, 0, -1)), Cell(span)]))
    return plain_table(("claim",), ["holds", "not shown", "reversed", "difference in F1 all"], rows)
