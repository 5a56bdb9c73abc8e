"""The notes under a table of scores or of differences. Each appears only where it applies."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from study.data.place import percent
from study.reports.cells import SCORE_NAMES, SIGNIFICANCE
from study.reports.results import Series
from study.reports.table import MARK, TableRow
from study.reports.uncertainty import draws_its_tasks
from study.searching.standings import METRIC_NAMES, is_confirmed
from study.store.conflicts import describe_conflicts
from study.store.reader import Record
from study.store.settings import read_settings
from study.tables import PAPERS_SCORES, method_name
from study.text import first_few
from study.tuning import HELD_OUT, OPEN_DEV

_TUNING_NOTES = {
    HELD_OUT: "Held-out tuning hides some known intents, to stand for unknown ones.",
    OPEN_DEV: "Open-dev tuning chooses each seed's boundary on dev rows that include its unknown intents.",
}


def series_notes(shown: Iterable[Series], scores: Collection[str], spread: bool) -> Iterator[str]:
    """Yield the notes that a reader needs under any table of these series and scores."""
    shown = list(shown)
    yield from _seeds_notes(shown, spread)
    if spread:
        yield from _spread_notes(shown, scores)
    yield from _scoring_notes(shown, scores)
    yield from _run_notes(shown)


def _seeds_notes(shown: list[Series], spread: bool) -> Iterator[str]:
    """Yield notes on the numbers of seeds and of search seeds behind a cell."""
    counts = _either(series.asked for series in shown)
    summed_up = "mean ± standard deviation" if spread else "the mean"
    over = "from 1 seed" if counts == "1" else f"as {summed_up} over {counts} seeds"
    short = " (k/n) marks a cell with only k of its n seeds." if any(series.is_short for series in shown) else ""
    yield f"In percent, {over}.{short}"
    if joined := [series for series in shown if len(series.searches) > 1]:
        searches = _either(len(series.searches) for series in joined)
        between = " [± ] is the standard deviation between the search seeds' means." if spread else ""
        if len(joined) == len(shown):
            yield f"Each seed's score is the mean over {searches} search seeds.{between}"
        else:
            yield f"Where a search had several seeds, each seed's score is the mean over those {searches}.{between}"


def _either(numbers: Iterable[int]) -> str:
    """List the different numbers, as in "3 or 10"."""
    return " or ".join(map(str, sorted(set(numbers))))


def _spread_notes(shown: list[Series], scores: Collection[str]) -> Iterator[str]:
    """Yield notes on what ± does and does not show."""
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
        models = sorted({f"{method_name(run['method'])} on {Path(run['model']).name}" for run in series.stored_runs})
        if len(models) > 1:
            yield f"The seeds of {series.recipe} have different winners: {first_few(models)}."
        if series.failures:
            seeds = sorted(series.failures)
            reason = next(iter(series.failures.values()))["reason"]
            yield f"Failed: seed {first_few(seeds)} of {method_name(series.method)} on {series.place}. {reason}"
    yield from describe_conflicts("runs", (conflict for series in shown for conflict in series.conflicts))
    if marked := sorted({series.first["dataset"] for series in shown if series.dataset != series.first["dataset"]}):
        yield f"The studies have different rows under the name {first_few(marked)}. A mark after # tells them apart."
    if any(series.first["dataset"] == "stackoverflow" and series.encoder.startswith("all-") for series in shown):
        yield "The all-* encoders were pretrained on StackExchange titles, which helps on stackoverflow."


def tuning_notes(shown: Iterable[Series]) -> Iterator[str]:
    """Yield a note for each protocol by which a benchmark's series were tuned."""
    protocols = {series.tuned_on for series in shown if not series.is_a_bots}
    yield from (note for tuned_on, note in _TUNING_NOTES.items() if tuned_on in protocols)
    if protocols >= _TUNING_NOTES.keys():
        yield "Only rows that were tuned alike are compared."


def protocol_notes(shown: Iterable[Series]) -> Iterator[str]:
    """Yield notes on where a benchmark's series go beyond the papers' protocol."""
    shown = [series for series in shown if not series.is_a_bots]
    if any(series.keeps_a_share and not series.first["search_id"] for series in shown):
        yield (
            "Thresholds by boundary.keep go beyond the papers' protocol: the shipped ones were chosen for a known "
            "share of unknown rows, on seed 0's known intents, some of which are unknown in other seeds."
        )
    if searched := [series for series in shown if series.first["search_id"]]:
        note = "The search goes beyond the papers' protocol: it was told the share of unknown rows"
        # A search's id ends with the seed whose intents it saw.
        runs = (run for series in searched if series.place.known_ratio < 1 for run in series.stored_runs)
        if any(run["search_id"] and not run["search_id"].endswith(f"-{run['seed']}") for run in runs):
            note += ", and it saw seed 0's known intents, some of which are unknown in other seeds"
        yield f"{note}."


def comparison_notes(rows: list[TableRow]) -> Iterator[str]:
    """Yield the notes that explain how these rows' comparisons were tested."""
    records = [cell.record for row in rows for cell in row.cells if cell.record]
    if tested := [record for record in records if record["p"] is not None]:
        yield (
            "A cell has the mean difference over shared seeds, and its uncorrected 95% interval. "
            f"{MARK} marks p < {SIGNIFICANCE} in a paired t-test, after Holm's correction over this table."
        )
    if any(record["over"] != "seeds" for record in tested):
        yield "The seeds share their test rows, so the test counts the chance in those rows as well as in the seeds."
    if any((record["search_seeds"] or 0) > 1 for record in tested):
        yield "Search seeds are averaged first, so the test counts each seed once, and leaves out the search's chance."
    if len(tested) < len(records):
        yield (
            "An untested difference can't be tested: too few test rows or seeds differ, or the seeds share their "
            "test rows and the study has not kept its predictions."
        )


def marks_note(rows: list[TableRow], scores: Collection[str], reference: str) -> Iterator[str]:
    """Yield the note that explains the marks on these rows' scores, if there is a mark. `scores` were tested."""
    if any(cell.is_significant for row in rows for cell in row.cells):
        tested = " or ".join(SCORE_NAMES[score] for score in scores)
        test = f"paired t-test over the seeds, p < {SIGNIFICANCE} after Holm's correction"
        yield f"A {MARK} marks a difference in {tested} from {reference} ({test})."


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
