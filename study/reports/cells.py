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
    if series is None:
        return Cell("not run")
    summary = series.summary(score)
    counted = summary.seeds or len(series.runs)
    short = f" ({counted}/{series.asked})" if counted < series.asked else ""
    numbers = {"mean": summary.mean, "std": summary.std, "seeds": summary.seeds, "seeds_asked": series.asked}
    what = series.describe() | {"score": score, "scored_on": series.scored_on}
    return Cell(f"{summary}{short}", {"kind": "measured", **what, **numbers})


def as_published(place: Place, method: str, score: str, value: float | None) -> Cell:
    if value is None:
        return Cell()
    record = {"kind": "published", **place.columns(), "method": method, "model": published.ENCODER, "score": score}
    return Cell(f"{value:.2f}", record | {"mean": value})


def from_published(ours: Cell, theirs: Cell) -> Cell:
    if not ours.record or not theirs.record or ours.record["mean"] is None:
        return Cell()
    difference = ours.record["mean"] - theirs.record["mean"]
    return Cell(
        f"{difference:+.2f}",
        ours.record | {"kind": "difference", "reference": "published", "mean": difference},
    )


def compared(series: Series | None, reference: Series | None, score: str) -> Cell:
    """Seeds pair only on the same rows: a seed draws the known intents."""
    if series is None or reference is None or series.first["data_digest"] != reference.first["data_digest"]:
        return Cell()
    if series.scored_on != reference.scored_on:
        return Cell("other rows")
    if (series.tuned_on == OPEN_DEV) != (reference.tuned_on == OPEN_DEV):
        return Cell("other tuning")
    if not (lead := estimate(series, score, reference)) or lead.seeds < 2:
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
    return Cell(f"{lead}" + f" ({lead.seeds}/{asked})" * (lead.seeds < asked), record)


def mark_significant(rows: list[TableRow]) -> bool:
    """Whether there was any comparison."""
    shown = [(cell, cell.record) for row in rows for cell in row.cells if cell.record]
    tests = [(cell, record) for cell, record in shown if record["p"] is not None]
    for _, record in shown:
        record |= {"p_holm": None, "significant": False}
    for (cell, record), p in zip(tests, holm([record["p"] for _, record in tests]), strict=True):
        record |= {"p_holm": p, "significant": p < SIGNIFICANCE}
        cell.text += " *" if record["significant"] else ""
    return bool(shown)


def comparison_notes(rows: list[TableRow]) -> Iterator[str]:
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
    """In each column, among the cells that were measured on the same rows, with or without open-dev tuning."""
    rivals = defaultdict(list)
    for row in rows:
        for column, cell in enumerate(row.cells):
            if (record := cell.record) and record["kind"] == "measured" and record["mean"] is not None:
                mean = -record["mean"] if record["score"] == "fpr95" else record["mean"]
                rivals[column, record["scored_on"], record["tuned_on"] == OPEN_DEV].append((cell, mean))
    for means in rivals.values():
        for cell, mean in means if len(means) > 1 else ():
            cell.bold = mean == max(other for _, other in means)


def series_notes(shown: Iterable[Series], scores: Collection[str] = ()) -> Iterator[str]:
    shown = list(shown)
    counts = " or ".join(str(number) for number in sorted({series.asked for series in shown}))
    short = " (k/n) marks a cell with only k of its n seeds." * any(series.is_short for series in shown)
    spread = "from 1 seed" if counts == "1" else f"as mean ± standard deviation over {counts} seeds"
    yield f"In percent, {spread}.{short}"
    if several := [series for series in shown if len(series.runs) > 1]:
        summaries = (series.summary(score) for series in several for score in scores if score in SCORE_NAMES)
        if any(summary.seeds > 1 and not summary.varies for summary in summaries):
            yield "A score without ± is the same in every seed, so it is one measurement."
        if not all(map(draws_its_tasks, several)):
            yield "The seeds share their test rows, so ± leaves out how a score would vary on other rows."
    if len({(series.place, series.scored_on) for series in shown}) > len({series.place for series in shown}):
        kinds = " and on ".join(sorted({series.scored_on for series in shown}))
        yield f"Scores on {kinds} do not compare."
    if "fpr95" in scores:
        yield "FPR95 is the share of unknown rows accepted when 95% of known ones are. Lower is better."
    if any(series.place.shots for series in shown):
        yield "A K-shot run has K training rows of each known intent, and at most K dev rows."
    if any(run["f1_by_class"] is None for s in shown for run in s.runs.values()) and set(scores) - set(PAPERS_SCORES):
        yield "Some runs stored only the papers' four scores, and their predictions were not kept."
    yield from dict.fromkeys(cross_validation_note(s.first) for s in shown if s.first.get("cross_validated"))
    for series in shown:
        if len(models := sorted({f"{r['method']} on {Path(r['model']).name}" for r in series.runs.values()})) > 1:
            yield f"The seeds of {series.recipe} have different winners: {first_few(models)}."
        if series.failures:
            seeds, reason = sorted(series.failures), next(iter(series.failures.values()))["reason"]
            yield f"Failed: seed {first_few(seeds)} of {series.method} on {series.place}. {reason}"
    yield from describe_conflicts("runs", (conflict for series in shown for conflict in series.conflicts))
    if marked := sorted({s.first["dataset"] for s in shown if s.dataset != s.first["dataset"]}):
        yield f"The studies have different rows under the name {first_few(marked)}. A mark after # tells them apart."
    if any(s.first["dataset"] == "stackoverflow" and s.encoder.startswith("all-") for s in shown):
        yield "The all-* encoders were pretrained on StackExchange titles, which helps on stackoverflow."
    shown = [series for series in shown if not series.is_a_bots]
    if any(s.keeps_a_share and not s.first["search_id"] for s in shown):
        yield (
            "Thresholds by boundary.keep go beyond the papers' protocol: the shipped ones were chosen for a known "
            "share of unknown rows, on seed 0's known intents, some of which are unknown in other seeds."
        )
    if searched := [series for series in shown if series.first["search_id"]]:
        yield from (note for name, note in _TUNING_NOTES.items() if any(s.tuned_on == name for s in searched))
        yield "A searched recipe goes beyond the papers' protocol: the search was told the share of unknown rows."
        # A search's id ends with the seed whose intents it saw.
        runs = (run for series in searched if series.place.known_ratio < 1 for run in series.runs.values())
        if any(run["search_id"] and not run["search_id"].endswith(f"-{run['seed']}") for run in runs):
            yield "Also, it saw seed 0's known intents, some of which are unknown in other seeds (see --per-seed)."


def held_out_estimate(found: Record) -> str:
    """Say in words what a row of `winners` estimates."""
    metric = METRIC_NAMES[found["metric"]]
    how = "With some known intents held out to stand for unknown ones"
    if found["value"] is None:
        return (
            f"{how}, it accepts {found['false_accepts']:.1f}% of their rows. "
            "There were too few sentences to measure how many in-scope messages it turns away."
        )
    score = f"{how}, at {percent(found['open_share'])} of rows, the search estimated {metric} at {found['value']:.2f}."
    if found["jointly"]:
        return f"{score} That is the mean over all the data of a joint search."
    if not is_confirmed(found):
        return f"{score} It was tuned on those rows, so this is optimistic."
    return (
        f"{score} On those fresh folds it accepts {found['false_accepts']:.1f}% of out-of-scope messages. Of in-scope "
        f"ones it turns away {found['false_rejects']:.1f}%, and names {found['in_scope_accuracy']:.1f}% rightly."
    )


def cross_validation_note(run: Record) -> str:
    share = percent(read_settings(run["settings"])["boundary"]["open_share"])
    return (
        "Cross-validated, as there is no test file. Each seed is a fold that holds out some rows, and hides a third "
        f"of the intents to stand for unknown ones, at {share} of rows. Live messages are usually harder."
    )
