"""The report when no table is named: all that the studies hold, dataset by dataset."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from study.reports import cells, published
from study.reports.cells import SCORE_NAMES
from study.reports.results import Results, Series
from study.reports.table import Cell, Column, Row, Table
from study.store.conflicts import describe_conflicts
from study.store.reader import Record, winning_trial
from trainers.errors import unknown_name


def overview(results: Results, against: str | None = None) -> Iterator[Table]:
    names = sorted({name for series in results.series for name in _names(series)})
    if against and against.lower() not in map(str.lower, names):
        raise unknown_name("method or recipe", against, names)
    if results.trials:
        yield _searches(results)
    for _, group in groupby(results.series, key=lambda series: series.place):
        shown = list(group)
        yield _scores(shown, results.trials)
        if comparison := _comparison(shown, against or "clab"):
            yield comparison


def _names(series: Series) -> tuple[str, str]:
    return series.method, series.full_recipe


def _scores(shown: list[Series], trials: list[Record]) -> Table:
    place = shown[0].place
    rows = [Row((*_names(s), s.encoder), [cells.measured(s, score) for score in SCORE_NAMES]) for s in shown]
    cells.embolden_best(rows)
    notes = list(cells.series_notes(shown))
    for series in shown:
        if series.runs and series.summary("f1_unknown").mean is None:
            trial = winning_trial(series.first, trials)
            estimate = cells.held_out_estimate(trial) if trial else "`study search` would estimate it."
            notes.append(f"No test row is unknown, so {series.recipe}'s scores say nothing of rejection. {estimate}")
    table = "main" if place[2] == 1 else "labeled-ratio"
    theirs = {} if shown[0].first["own_data"] else published.published(table, shown[0].first["dataset"], *place[1:])
    methods = {"adb", "clab", *(series.method for series in shown)}
    for index, label in enumerate(label for label in theirs if label.lower() in methods):
        row = [cells.as_published(place, label.lower(), score, theirs[label].get(score)) for score in SCORE_NAMES]
        rows.append(Row((label, "published", published.ENCODER), row, starts_block=index == 0))
    columns = [Column("", name) for name in SCORE_NAMES.values()]
    notes += [published.NOTE] if theirs else []
    return Table(cells.place_name(*place), ("Method", "Recipe", "Encoder"), columns, rows, notes)


def _comparison(shown: list[Series], against: str) -> Table | None:
    reference = next((s for s in shown if against.lower() in map(str.lower, _names(s))), shown[0])
    rows = [Row(_names(s), [cells.compared(s, reference, "f1_all")]) for s in shown if s is not reference]
    if not cells.mark_significant(rows):
        return None
    title = f"{cells.place_name(*reference.place)}: difference from {reference.method} ({reference.full_recipe})"
    return Table(title, ("Method", "Recipe"), [Column("", "F1 all")], rows, [cells.COMPARISON_NOTE])


def _searches(results: Results) -> Table:
    rows, notes = (
        [],
        ["Validation scores, on known intents that each trial held out. They are not test scores."],
    )
    for trials in results.trials_by_search().values():
        first, states = trials[0], Counter(trial["state"] for trial in trials)
        best = max((t for t in trials if t["state"] == "COMPLETE"), key=lambda t: t["value"], default=None)
        seed = f", seed {first['seed']}" if first["seed"] else ""
        labels = (
            cells.place_name(first["dataset"], first["known_ratio"]) + seed,
            first["method"],
            first["space"],
        )
        outcome = [Cell(), Cell()]
        if best:
            record = {name: best[name] for name in ("dataset", "known_ratio", "method")}
            record |= {
                "kind": "search",
                "recipe": f"{best['space']}-trial{best['number']}",
                "score": best["metric"],
            }
            outcome = [
                Cell(str(best["number"])),
                Cell(f"{best['value']:.2f}", record | {"mean": best["value"]}),
            ]
        rows.append(Row(labels, [*(Cell(str(states[s])) for s in ("COMPLETE", "PRUNED", "FAIL")), *outcome]))
        notes += dict.fromkeys(f"A trial failed: {trial['reason']}" for trial in trials if trial["reason"])
    shown = results.trials_by_search()
    conflicts = (c for c in results.studies.conflicts["trials"] if c.record["search_id"] in shown)
    notes += describe_conflicts("trials", conflicts)
    columns = [Column("", name) for name in ("Complete", "Pruned", "Failed", "Best trial", "Score")]
    return Table("Searches", ("Data", "Method", "Space"), columns, rows, notes)
