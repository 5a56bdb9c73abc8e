"""The cells and notes that all layouts share."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from study.data.place import Place, percent
from study.reports import published
from study.reports.results import Series
from study.reports.statistics import holm
from study.reports.table import Cell, TableRow
from study.reports.uncertainty import draws_its_tasks, estimate
from study.searching.standings import METRIC_NAMES, is_confirmed
from study.store.conflicts import describe_conflicts
from study.store.reader import Record
from study.store.settings import read_settings
from study.tables import PAPERS_SCORES
from study.text import first_few
from study.tuning import HELD_OUT, OPEN_DEV

SCORE_NAMES = PAPERS_SCORES | {
    "auroc": "AUROC",
    "aupr": "AUPR",
    "fpr95": "FPR95",
    "in_scope_accuracy": "In-scope accuracy",
    "oos_recall": "Out-of-scope recall",
}
SIGNIFICANCE = 0.05
_TUNING_NOTES = {
    HELD_OUT: "held-out: known intents, hidden in turn, stood for unknown ones when the settings were chosen.",
    OPEN_DEV: (
        "open-dev: each seed chose its boundary on dev rows that include its unknown intents. "
        "Such a row is compared only with others of its kind."
    ),
}


def measured(series: Series | None, score: str) -> Cell:
    """Return a cell with a score's mean and spread over the series' seeds. It says so if seeds are missing."""
    if series is None:
        return Cell("not run")
    summary = series.summary(score)
    counted = summary.seeds or len(series.runs)
    short = f" ({counted}/{series.asked})" if counted < series.asked else ""
    numbers = {"mean": summary.mean, "std": summary.std, "seeds": summary.seeds, "seeds_asked": series.asked}
    what = series.describe() | {"score": score, "scored_on": series.scored_on}
    return Cell(f"{summary}{short}", {"kind": "measured", **what, **numbers})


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
            cell.text += " *"
    return bool(shown)


def comparison_notes(rows: list[TableRow]) -> Iterator[str]:
    """Yield the notes that explain how these rows' comparisons were tested."""
    records = [cell.record for row in rows for cell in row.cells if cell.record]
    if tested := [record for record in records if record["p"] is not None]:
        yield (
            "The mean difference over the seeds that both have, and its 95% interval. "
            f"* marks p < {SIGNIFICANCE} in a paired t-test, after Holm's correction over this table."
        )
    if any(record["over"] != "seeds" for record in tested):
        yield "The seeds share their test rows, so the test counts the chance in those rows as well as in the seeds."
    if len(tested) < len(records):
        yield (
            "An untested difference can't be tested: too few test rows or seeds differ, or the seeds share their "
            "test rows and the study has not kept its predictions."
        )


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


def series_notes(shown: Iterable[Series], scores: Collection[str] = ()) -> Iterator[str]:
    """Yield all the notes that a reader needs under a table of these series and scores."""
    shown = list(shown)
    yield from _spread_notes(shown, scores)
    yield from _scoring_notes(shown, scores)
    yield from _run_notes(shown)
    yield from _protocol_notes([series for series in shown if not series.is_a_bots])


def _spread_notes(shown: list[Series], scores: Collection[str]) -> Iterator[str]:
    """Yield notes on the number of seeds, and on what ± does and does not show."""
    counts = " or ".join(str(number) for number in sorted({series.asked for series in shown}))
    short = " (k/n) marks a cell with only k of its n seeds." if any(series.is_short for series in shown) else ""
    spread = "from 1 seed" if counts == "1" else f"as mean ± standard deviation over {counts} seeds"
    yield f"In percent, {spread}.{short}"
    if several := [series for series in shown if len(series.runs) > 1]:
        summaries = (series.summary(score) for series in several for score in scores if score in SCORE_NAMES)
        if any(summary.seeds > 1 and not summary.varies for summary in summaries):
            yield "A score without ± is the same in every seed, so it is one measurement."
        if not all(map(draws_its_tasks, several)):
            yield "The seeds share their test rows, so ± leaves out how a score would vary on other rows."


def _scoring_notes(shown: list[Series], scores: Collection[str]) -> Iterator[str]:
    """Yield notes on which rows the scores come from, and on scores that need explaining or are missing."""
    if len({(series.place, series.scored_on) for series in shown}) > len({series.place for series in shown}):
        kinds = " and on ".join(sorted({series.scored_on for series in shown}))
        yield f"Scores on {kinds} do not compare."
    if "fpr95" in scores:
        yield "FPR95 is the share of unknown rows accepted when 95% of known ones are. Lower is better."
    if any(series.place.shots for series in shown):
        yield "A K-shot run has K training rows of each known intent, and at most K dev rows."
    runs = [run for series in shown for run in series.runs.values()]
    if any(run["f1_by_class"] is None for run in runs) and set(scores) - set(PAPERS_SCORES):
        yield "Some runs stored only the papers' four scores, and their predictions were not kept."
    yield from dict.fromkeys(
        cross_validation_note(series.first) for series in shown if series.first.get("cross_validated")
    )


def _run_notes(shown: list[Series]) -> Iterator[str]:
    """Yield notes on mixed winners, failed seeds, conflicts between studies, and doubts about the data."""
    for series in shown:
        models = sorted({f"{run['method']} on {Path(run['model']).name}" for run in series.runs.values()})
        if len(models) > 1:
            yield f"The seeds of {series.recipe} have different winners: {first_few(models)}."
        if series.failures:
            seeds = sorted(series.failures)
            reason = next(iter(series.failures.values()))["reason"]
            yield f"Failed: seed {first_few(seeds)} of {series.method} on {series.place}. {reason}"
    yield from describe_conflicts("runs", (conflict for series in shown for conflict in series.conflicts))
    if marked := sorted({series.first["dataset"] for series in shown if series.dataset != series.first["dataset"]}):
        yield f"The studies have different rows under the name {first_few(marked)}. A mark after # tells them apart."
    if any(series.first["dataset"] == "stackoverflow" and series.encoder.startswith("all-") for series in shown):
        yield "The all-* encoders were pretrained on StackExchange titles, which helps on stackoverflow."


def _protocol_notes(shown: list[Series]) -> Iterator[str]:
    """Yield notes on how a benchmark's series were tuned, and where that goes beyond the papers' protocol."""
    if any(series.keeps_a_share and not series.first["search_id"] for series in shown):
        yield (
            "Thresholds by boundary.keep go beyond the papers' protocol: the shipped ones were chosen for a known "
            "share of unknown rows, on seed 0's known intents, some of which are unknown in other seeds."
        )
    if searched := [series for series in shown if series.first["search_id"]]:
        for tuned_on, note in _TUNING_NOTES.items():
            if any(series.tuned_on == tuned_on for series in searched):
                yield note
        yield "A searched recipe goes beyond the papers' protocol: the search was told the share of unknown rows."
        # A search's id ends with the seed whose intents it saw.
        runs = (run for series in searched if series.place.known_ratio < 1 for run in series.runs.values())
        if any(run["search_id"] and not run["search_id"].endswith(f"-{run['seed']}") for run in runs):
            yield "Also, it saw seed 0's known intents, some of which are unknown in other seeds (see --per-seed)."


def held_out_estimate(winner: Record) -> str:
    """Say in words what a row of `winners` estimates."""
    metric = METRIC_NAMES[winner["metric"]]
    how = "With some known intents held out to stand for unknown ones"
    if winner["value"] is None:
        return (
            f"{how}, it accepts {winner['false_accepts']:.1f}% of their rows. "
            "There were too few sentences to measure how many in-scope messages it turns away."
        )
    score = (
        f"{how}, at {percent(winner['open_share'])} of rows, the search estimated {metric} at {winner['value']:.2f}."
    )
    if winner["jointly"]:
        return f"{score} That is the mean over all the data of a joint search."
    if not is_confirmed(winner):
        return f"{score} It was tuned on those rows, so this is optimistic."
    return (
        f"{score} On those fresh folds it accepts {winner['false_accepts']:.1f}% of out-of-scope messages. Of in-scope "
        f"ones it turns away {winner['false_rejects']:.1f}%, and names {winner['in_scope_accuracy']:.1f}% rightly."
    )


def cross_validation_note(run: Record) -> str:
    """Say in words how a cross-validated run was scored."""
    share = percent(read_settings(run["settings"])["boundary"]["open_share"])
    return (
        "Cross-validated, as there is no test file. Each seed is a fold that holds out some rows, and hides a third "
        f"of the intents to stand for unknown ones, at {share} of rows. Live messages are usually harder."
    )
