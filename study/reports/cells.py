"""The cells that all layouts share."""

from collections import defaultdict

from study.data.place import Place
from study.reports import published
from study.reports.results import Series
from study.reports.statistics import holm
from study.reports.table import MARK, Cell, TableRow
from study.reports.uncertainty import draws_its_tasks, estimate
from study.store.reader import Record
from study.tables import PAPERS_SCORES
from study.tuning import OPEN_DEV

SCORE_NAMES = PAPERS_SCORES | {
    "auroc": "AUROC",
    "aupr": "AUPR",
    "fpr95": "FPR95",
    "in_scope_accuracy": "In-scope accuracy",
    "oos_recall": "Out-of-scope recall",
}
SIGNIFICANCE = 0.05


def measured(series: Series | None, score: str, spread: bool = True) -> Cell:
    """Return a cell with a score's mean and spreads over the series' seeds. It says so if seeds are missing."""
    if series is None:
        return Cell("not run")
    summary = series.summary(score)
    search_spread = series.search_spread(score)
    counted = summary.seeds or len(series.runs)
    numbers = {"mean": summary.mean, "std": summary.std, "seeds": summary.seeds, "seeds_asked": series.asked}
    what = series.describe() | {"score": score, "scored_on": series.scored_on}
    return Cell(
        "n/a" if summary.mean is None else f"{summary.mean:.2f}",
        {"kind": "measured", **what, **numbers, "search_std": search_spread},
        spread=summary.std if spread and summary.varies else None,
        search_spread=search_spread if spread else None,
        seeds=f"{counted}/{series.asked}" if counted < series.asked else "",
    )


def as_published(place: Place, method: str, score: str, value: float | None) -> Cell:
    """Return a cell with a paper's score, or an empty one if the paper has none."""
    if value is None:
        return Cell()
    record = {"kind": "published", **place.columns(), "method": method, "model": published.ENCODER, "score": score}
    return Cell(f"{value:.2f}", record | {"mean": value})


def from_published(ours: Cell, theirs: Cell) -> Cell:
    """Return a cell with our mean minus the published one, or an empty one if either is missing."""
    if not ours.record or not theirs.record or ours.record["mean"] is None:
        return Cell()
    difference = ours.record["mean"] - theirs.record["mean"]
    return Cell(
        f"{difference:+.2f}",
        ours.record | {"kind": "difference", "reference": "published", "mean": difference},
    )


def compared(series: Series | None, reference: Series | None, score: str) -> Cell:
    """Return a cell with the series' lead over the reference, paired by seed, or with the reason why they don't pair.

    Seeds pair only on the same data, as a seed draws the known intents.
    """
    if series is None or reference is None or series.first["data_digest"] != reference.first["data_digest"]:
        return Cell()
    if series.scored_on != reference.scored_on:
        return Cell("other rows")
    if (series.tuned_on == OPEN_DEV) != (reference.tuned_on == OPEN_DEV):
        return Cell("other tuning")
    lead = estimate(series, score, reference)
    if not lead or lead.seeds < 2:
        return Cell()
    record = {
        "kind": "comparison",
        **series.describe(),
        "reference": f"{reference.method} ({reference.full_recipe})",
        "score": score,
        **vars(lead),
        "over": "seeds" if draws_its_tasks(series) and draws_its_tasks(reference) else "rows and seeds",
    }
    asked = max(series.asked, reference.asked)
    short = f" ({lead.seeds}/{asked})" if lead.seeds < asked else ""
    return Cell(f"{lead}{short}", record)


def mark_significant(rows: list[TableRow]) -> bool:
    """Star the comparisons that are significant after Holm's correction. Return whether there is any comparison."""
    shown = [(cell, cell.record) for row in rows for cell in row.cells if cell.record]
    tests = [(cell, record) for cell, record in shown if record["p"] is not None]
    for _, record in shown:
        record |= {"p_holm": None, "significant": False}
    for (cell, record), p in zip(tests, holm([record["p"] for _, record in tests]), strict=True):
        record |= {"p_holm": p, "significant": p < SIGNIFICANCE}
        if record["significant"]:
            cell.value += f" {MARK}"
    return bool(shown)


def mark_scores(scores: list[TableRow], differences: list[TableRow]) -> None:
    """Mark each score whose difference from its reference is significant."""
    significant = set()
    for row in differences:
        significant |= {_identity(cell.record) for cell in row.cells if cell.record and cell.record["significant"]}
    for row in scores:
        for cell in row.cells:
            if cell.record and cell.record["kind"] == "measured":
                cell.is_significant = _identity(cell.record) in significant


def _identity(record: Record) -> tuple[object, ...]:
    """Return a key that is equal for the records of one score of one series."""
    return Place.of(record), *(record[name] for name in ("method", "model", "recipe", "tuned_on", "score"))


def embolden_best(rows: list[TableRow]) -> None:
    """Embolden the best score of each column, among the cells that were measured and tuned in the same way."""
    rivals = defaultdict(list)
    for row in rows:
        for column, cell in enumerate(row.cells):
            record = cell.record
            if record and record["kind"] == "measured" and record["mean"] is not None:
                mean = -record["mean"] if record["score"] == "fpr95" else record["mean"]
                rivals[column, record["scored_on"], record["tuned_on"] == OPEN_DEV].append((cell, mean))
    for means in rivals.values():
        if len(means) > 1:
            best = max(mean for _, mean in means)
            for cell, mean in means:
                cell.bold = mean == best
