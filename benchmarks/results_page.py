"""`python -m benchmarks.results_page` writes the docs' tables from the study in docs/results.

A page marks a table's place with `<!-- NAME -->` and `<!-- end -->`. NAME is a key of `BLOCKS`.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product, starmap
from pathlib import Path

from study.data.place import Place, percent
from study.reports import cells
from study.reports.formats import as_markdown
from study.reports.published import published
from study.reports.results import Results, Series
from study.reports.statistics import paired
from study.reports.table import Cell, Column, Row, Table
from study.tables import TABLES, Line

ROOT = Path(__file__).parent.parent
PAGES = (ROOT / "README.md", ROOT / "docs/results.md")


# docs/results.md names each one's source.
BEST_PUBLISHED = {
    "banking": (78.86, 84.93, 88.39),
    "oos": (84.54, 88.86, 90.53),
    "stackoverflow": (86.61, 87.68, 89.46),
}
RATIOS = (0.25, 0.5, 0.75)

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


INGREDIENTS = {
    "without words": ("ce+kernel", "best[encoder.words=0]-trial0"),
    "without words, nearest rows alone": ("ce+neighbours", "best[encoder.words=0]-trial0"),
    "without words, ADBES's balls": ("ce+adbes", "best[encoder.words=0]-trial0"),
    "all-MiniLM-L6-v2": ("ce+kernel", "best[model=all-MiniLM-L6-v2]-trial0"),
    "each seed searches its own intents": ("ce+kernel", "best-per-seed-1-trials"),
}


def _by_place(results: Results, recipe: str, line: Line) -> dict[Place, Series]:
    wanted = recipe, line.method, line.variant
    return {s.place: s for s in results.series if (s.recipe, s.method, s.first["variant"]) == wanted}


def _table(heads: tuple[str, ...], columns: list[str], rows: list[Row]) -> Table:
    return Table("", heads, [Column("", name) for name in columns], rows)


def beside_published(results: Results, name: str, recipe: str, scores: tuple[str, ...]) -> Table:
    """The lines of a paper's table that have been run."""
    paper = TABLES[name]
    found = {line.label: _by_place(results, recipe, line) for line in paper.lines}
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
            block.append(Row((str(place), label), row))
        cells.embolden_best(block)
        rows += block
    return _table(("data", "method"), [n for score in scores for n in (cells.SCORE_NAMES[score], "published")], rows)


def accuracies(results: Results, name: str, recipe: str) -> Table:
    """A column for each line of a paper's table, with any published score in brackets."""
    paper = TABLES[name]
    found = {line.label: _by_place(results, recipe, line) for line in paper.lines}

    def cell(label: str, place: Place) -> Cell:
        theirs = published(name, place).get(label, {}).get("accuracy")
        return Cell(cells.measured(found[label].get(place), "accuracy").text + (f" ({theirs:.2f})" if theirs else ""))

    rows = [
        Row((str(place),), [cell(label, place) for label in found])
        for place in starmap(Place, product(paper.datasets, paper.known_ratios, paper.labeled_ratios))
        # Without this, `labeled-ratio` would list every cell of `main`.
        if any(place._replace(labeled_ratio=min(paper.labeled_ratios)) in places for places in found.values())
    ]
    return _table(("data",), list(found), rows)


def over_baselines(results: Results, recipe: str) -> Table:
    """Each boundary's lead in F1 over each baseline that has been run."""
    found = {line.label: _by_place(results, recipe, line) for line in TABLES["main"].lines}
    boundaries = ("ADB", "CLAB")
    baselines = [label for label, places in found.items() if places and label not in boundaries]
    rows = [
        Row(
            (label, str(place)),
            [cells.compared(series, found[baseline].get(place), "f1_all") for baseline in baselines],
        )
        for label in boundaries
        for place, series in found[label].items()
        if place[2] == 1
    ]
    cells.mark_significant(rows)
    return _table(("method", "data"), [f"over {baseline}" for baseline in baselines], rows)


def claims(results: Results, recipe: str) -> Table:
    rows = []
    for claim, name, better, worse in CLAIMS:
        lines = {line.label: line for line in TABLES[name].lines}
        first, second = (_by_place(results, recipe, lines[label]) for label in (better, worse))
        for place in (place for place in first if place[2] == 1):
            if (cell := cells.compared(first[place], second.get(place), "f1_all")).record:
                rows.append(Row((claim, f"{better} − {worse}", str(place)), [cell]))
    cells.mark_significant(rows)
    for row in rows:
        record = row.cells[0].record or {}
        row.cells.append(
            Cell("not shown" if not record["significant"] else "holds" if record["mean"] > 0 else "reversed")
        )
    return _table(("claim", "lines", "data"), ["difference in F1 all", "here"], rows)


def _best_series(results: Results) -> Iterator[tuple[Series, float]]:
    for series in (series for series in results.series if series.recipe == "best"):
        dataset, ratio, *_ = series.place
        yield series, BEST_PUBLISHED[dataset][RATIOS.index(ratio)]


def headline(results: Results) -> Table:
    texts = {
        series.place[:2]: f"{cells.measured(series, 'f1_all').text} ({bar})" for series, bar in _best_series(results)
    }
    rows = [Row((name,), [Cell(texts.get((name, ratio), "not run")) for ratio in RATIOS]) for name in BEST_PUBLISHED]
    return _table(("data",), [f"{percent(ratio)} known" for ratio in RATIOS], rows)


def _against_bars(barred: Iterator[tuple[Series, float]], bar_name: str) -> Table:
    rows = []
    for series, bar in barred:
        scores = [run["f1_all"] for run in series.runs.values()]
        gain = paired(scores, [bar] * len(scores))
        lead = Cell(f"{gain.difference:+.2f} [{gain.low:+.2f}, {gain.high:+.2f}]")
        others = [cells.measured(series, score) for score in ("f1_unknown", "accuracy")]
        rows.append(Row((str(series.place),), [cells.measured(series, "f1_all"), Cell(str(bar)), lead, *others]))
    return _table(("data",), ["F1 all", bar_name, "difference", "F1 unknown", "Accuracy"], rows)


def best(results: Results) -> Table:
    return _against_bars(_best_series(results), "best published")


def like_for_like(results: Results, prefix: str) -> Table:
    """The winners of bert.yaml whose recipes' names start with `prefix`."""
    winners = (series for series in results.series if series.recipe.startswith(prefix))
    return _against_bars(
        ((series, published("main", series.place)["CLAB"]["f1_all"]) for series in winners), "CLAB, published"
    )


def ingredients(results: Results) -> Table:
    """On BANKING at 25 %, each against `best`."""
    here = {(s.method, s.recipe): s for s in results.series if s.place == Place("banking", 0.25)}
    reference = here["ce+kernel", "best"]
    differences = [
        Row((label,), [cells.compared(here[key], reference, "f1_all")]) for label, key in INGREDIENTS.items()
    ]
    cells.mark_significant(differences)
    for row, key in zip(differences, INGREDIENTS.values(), strict=True):
        row.cells.insert(0, cells.measured(here[key], "f1_all"))
    first = Row(("best",), [cells.measured(reference, "f1_all"), Cell()])
    return _table(("recipe",), ["F1 all", "difference from best"], [first, *differences])


_F1S = ("f1_all", "f1_unknown", "f1_known")
BLOCKS: dict[str, Callable[[Results], Table]] = {
    "headline": headline,
    "best": best,
    "like for like": partial(like_for_like, prefix="bert-trial"),
    "like for like, per seed": partial(like_for_like, prefix="bert-per-seed"),
    "ingredients": ingredients,
    **{f"baselines, {recipe}": partial(over_baselines, recipe=recipe) for recipe in ("paper", "default")},
    **{f"{name}, default": partial(accuracies, name=name, recipe="default") for name in ("accuracy", "labeled-ratio")},
    **{f"claims, {recipe}": partial(claims, recipe=recipe) for recipe in ("paper", "default")},
    **{
        f"{name}, {recipe}": partial(beside_published, name=name, recipe=recipe, scores=scores)
        for recipe in ("paper", "default")
        for name, scores in {
            "main": _F1S,
            "ablation": _F1S,
            "contrastive": _F1S,
            "positives": ("f1_all",),
        }.items()
    },
}


def filled(page: str, results: Results) -> str:
    def block(match: re.Match[str]) -> str:
        lines = as_markdown([BLOCKS[match[1]](results)]).splitlines()
        return "\n".join(
            [f"<!-- {match[1]} -->", *(line for line in lines if line.startswith("|")), "", "<!-- end -->"]
        )

    return re.sub(r"<!-- ([^>]+) -->\n.*?<!-- end -->", block, page, flags=re.DOTALL)


if __name__ == "__main__":
    committed = Results([ROOT / "docs/results"])
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8"), committed), encoding="utf-8")
