"""The docs' tables of our own recipes and searches."""

from collections.abc import Iterable

from benchmarks.pages.paper_tables import plain_table
from study.data.place import Place, percent
from study.reports import cells
from study.reports.published import published
from study.reports.results import Results, Series
from study.reports.table import Cell, Table, TableRow
from study.reports.uncertainty import estimate

# docs/results.md names each one's source.
BEST_PUBLISHED = {
    "banking": (78.86, 84.93, 88.39),
    "oos": (84.54, 88.86, 90.53),
    "stackoverflow": (86.61, 87.68, 89.46),
}
RATIOS = (0.25, 0.5, 0.75)

# In-scope accuracy and out-of-scope recall, from Larson et al. 2019.
CLINC_PUBLISHED = {"with a threshold": (96.2, 52.3), "trained on the out-of-scope rows": (96.9, 40.3)}

# F1 on BANKING at 25 %: CLAB's from its paper, and the others' from thuiar/TEXTOIR.
NEWER_PUBLISHED = {"CLAB": 75.87, "KNNCL": 77.01, "EliDecide": 77.75}

INGREDIENTS = {
    "without words": ("ce+kernel", "best[encoder.words=0]-trial0"),
    "without words, nearest rows alone": ("ce+neighbours", "best[encoder.words=0]-trial0"),
    "without words, ADBES's balls": ("ce+adbes", "best[encoder.words=0]-trial0"),
    "all-MiniLM-L6-v2": ("ce+kernel", "best[model=all-MiniLM-L6-v2]-trial0"),
    "each seed searches its own intents": ("ce+kernel", "best-per-seed-1-trials"),
}


def _with_best_published(results: Results, recipe: str) -> list[tuple[Series, float]]:
    shown = (series for series in results.series if series.recipe == recipe)
    return [(series, BEST_PUBLISHED[series.dataset][RATIOS.index(series.place.known_ratio)]) for series in shown]


def headline(results: Results, recipe: str) -> Table:
    texts = {s.place: f"{cells.measured(s, 'f1_all').text} ({bar})" for s, bar in _with_best_published(results, recipe)}
    rows = [TableRow((name,), [Cell(texts.get(Place(name, r), "not run")) for r in RATIOS]) for name in BEST_PUBLISHED]
    return plain_table(("data",), [f"{percent(ratio)} known" for ratio in RATIOS], rows)


def _interval(series: Series) -> Cell:
    """It stands where a difference would, as these runs have another encoder or protocol than the published ones."""
    found = estimate(series, "f1_all")
    return Cell(f"{found.low:.2f} to {found.high:.2f}" if found else "")


def _against_bars(barred: Iterable[tuple[Series, float]], bar_name: str) -> Table:
    rows = []
    for series, bar in barred:
        f1, *others = (cells.measured(series, score) for score in ("f1_all", "f1_unknown", "accuracy"))
        rows.append(TableRow((str(series.place),), [f1, _interval(series), Cell(str(bar)), *others]))
    return plain_table(("data",), ["F1 all", "95% interval", bar_name, "F1 unknown", "Accuracy"], rows)


def against_best_published(results: Results, recipe: str) -> Table:
    return _against_bars(_with_best_published(results, recipe), "best published")


def like_for_like(results: Results) -> Table:
    """The winners of bert.yaml. A search for each seed is also compared with the one search for all."""
    once = {series.place: series for series in results.series if series.recipe.startswith("bert-trial")}
    rows = []
    for series in (*once.values(), *(s for s in results.series if s.recipe.startswith("bert-per-seed"))):
        bar, is_once = published("main", series.place)["CLAB"]["f1_all"], series is once[series.place]
        gain = Cell() if is_once else cells.compared(series, once[series.place], "f1_all")
        row = [cells.measured(series, "f1_all"), _interval(series), Cell(str(bar)), gain]
        rows.append(TableRow((str(series.place), "one" if is_once else "for each seed"), row))
    return plain_table(("data", "search"), ["F1 all", "95% interval", "CLAB, published", "over one search"], rows)


def ingredients(results: Results) -> Table:
    """On BANKING at 25 %, each against `best`."""
    here = {(s.method, s.recipe): s for s in results.series if s.place == Place("banking", 0.25)}
    reference = here["ce+kernel", "best"]
    differences = [
        TableRow((label,), [cells.compared(here[key], reference, "f1_all")]) for label, key in INGREDIENTS.items()
    ]
    cells.mark_significant(differences)
    for row, key in zip(differences, INGREDIENTS.values(), strict=True):
        row.cells.insert(0, cells.measured(here[key], "f1_all"))
    first = TableRow(("best",), [cells.measured(reference, "f1_all"), Cell()])
    return plain_table(("recipe",), ["F1 all", "difference from best"], [first, *differences])


def _on_banking(results: Results, recipe: str) -> dict[str, Series]:
    """Return each method's series with this recipe on BANKING at 25 %."""
    wanted = Place("banking", 0.25), recipe, ""
    return {s.method: s for s in results.series if (s.place, s.recipe, s.first["variant"]) == wanted}


def newer_methods(results: Results) -> Table:
    """On BANKING at 25 %, with the `default` recipe."""
    here = _on_banking(results, "default")
    rows = []
    for label, theirs in NEWER_PUBLISHED.items():
        series = here[label.lower()]
        gain = Cell() if label == "CLAB" else cells.compared(series, here["clab"], "f1_all")
        scores = (cells.measured(series, score) for score in ("f1_all", "f1_unknown", "accuracy"))
        rows.append(TableRow((label,), [*scores, gain, Cell(str(theirs))]))
    return plain_table(("method",), ["F1 all", "F1 unknown", "Accuracy", "F1 over CLAB", "F1, published"], rows)


def da_adb(results: Results) -> Table:
    """Build the table of ADB and DA-ADB on BANKING at 25 %, each from a search of one trial in the `default` space."""
    searched = _on_banking(results, "default-trial0")
    rows = []
    for label in ("ADB", "DA-ADB"):
        series = searched[label.lower()]
        row = [cells.measured(series, score) for score in ("f1_all", "auroc", "fpr95")]
        gain = Cell() if label == "ADB" else cells.compared(series, searched["adb"], "f1_all")
        rows.append(TableRow((label,), [*row, gain, Cell(str(published("main", series.place)[label]["f1_all"]))]))
    return plain_table(("method",), ["F1 all", "AUROC", "FPR95", "F1 over ADB", "F1, published"], rows)


def clinc(results: Results) -> Table:
    scores, rows = ("in_scope_accuracy", "oos_recall"), []
    for series in (series for series in reversed(results.series) if series.first["own_data"]):
        how = (
            "trained on dev and the out-of-scope rows too"
            if series.settings["encoder.all_rows"]
            else "with a threshold"
        )
        rows.append(TableRow((f"ours: {series.encoder}, {how}",), [cells.measured(series, score) for score in scores]))
    for name, theirs in CLINC_PUBLISHED.items():
        rows.append(TableRow((f"published: BERT, {name}",), [Cell(str(score)) for score in theirs]))
    return plain_table(("model",), [cells.SCORE_NAMES[score] for score in scores], rows)
