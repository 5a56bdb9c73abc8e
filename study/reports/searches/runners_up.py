"""A search's best trials, and the settings that mattered in it."""

import json
from collections.abc import Iterator

from study.reports.results import Results
from study.reports.searches.names import search_titles, shown_value
from study.reports.table import Cell, Column, Table, TableRow
from study.searching.importance.effects import CONFIDENCE, Effect
from study.searching.importance.importances import importances
from study.searching.standings import head_start, rankings_of
from study.store.reader import Record
from study.store.settings import flat, read_settings

_RUNNERS_UP = 3
_MOST_SETTINGS = 8
_LABEL_WIDTH = 44


def details(results: Results) -> Iterator[Table]:
    """Yield each search's runners-up and what mattered in it. Where each seed has a search, show only seed 0's."""
    searches = results.trials_by_search()
    titles = search_titles(searches)
    for search_id, trials in searches.items():
        winner = results.winner_of(search_id)
        if not winner or winner["seed"] or winner["value"] is None:
            continue
        trials = [trial for trial in trials if trial["number"] < winner["trials_tried"] and trial["state"] != "FAIL"]
        start = next((trial for trial in trials if trial["number"] == (winner["start"] or 0)), None)
        if len(trials) > 1 and start:
            yield _runners_up(titles[search_id], trials, start, winner)
        if table := what_mattered(titles[search_id], trials):
            yield table


def _runners_up(where: str, trials: list[Record], start: Record, winner: Record) -> Table:
    """Build the table of a search's best trials, each with its changes to the start and its lead over it."""
    rankings = rankings_of(trials)
    leads = {number: ranking - rankings[start["number"]] for number, ranking in rankings.items()}
    ranked = sorted(
        trials, key=lambda trial: (trial["state"] != "COMPLETE", -leads[trial["number"]] - head_start(trial))
    )
    best_of_each_method = {trial["method"]: trial["number"] for trial in reversed(ranked)}.values()
    shown = {
        start["number"],
        winner["number"],
        *(trial["number"] for trial in ranked[: _RUNNERS_UP + 1]),
        *best_of_each_method,
    }
    rows = [
        TableRow(
            (str(trial["number"]), _changes(trial, start)),
            [
                Cell(str(len(trial["rankings"]))),
                Cell(f"{leads[trial['number']]:+.2f}", bold=trial["number"] == winner["number"]),
                Cell(f"{trial['predict_ms']:.1f}"),
            ],
        )
        for trial in ranked
        if trial["number"] in shown
    ]
    note = (
        f"The best trials, and each method's best. The lead is over trial {start['number']}, in the "
        "score that ranks trials. Predicting is one text on one worker. `study trials` lists them all."
    )
    if points := max(map(head_start, trials)):
        note += f" A trial that trains is ranked with a head start of {points:g} points, which its lead leaves out."
    columns = [Column("", "Folds"), Column("", "Lead"), Column("", "Predict ms")]
    return Table(f"Runners-up: {where}", ("Trial", "Changes"), columns, rows, [note])


def _changes(trial: Record, start: Record) -> str:
    """List on one short line the settings in which a trial differs from the starting one."""
    before = json.loads(start["proposal"])
    changed = [_named(key, trial) for key, value in json.loads(trial["proposal"]).items() if before.get(key) != value]
    changed.sort(key=lambda change: " " in change)
    for kept in range(len(changed), 0, -1):
        label = ", ".join(changed[:kept])
        if kept < len(changed):
            label += ", …"
        if len(label) <= _LABEL_WIDTH:
            return label
    return f"{changed[0][: _LABEL_WIDTH - 1]}…" if changed else "the starting settings"


def _named(key: str, trial: Record) -> str:
    """Show one of a trial's settings by its short name and its value. A method or a model needs no name."""
    value = shown_value(key, flat(read_settings(trial["params"]))[key])
    return value if key in ("method", "model") else f"{key.rpartition('.')[2]} {value}"


def what_mattered(where: str, trials: list[Record], most_settings: int | None = _MOST_SETTINGS) -> Table | None:
    """Build the table of how much each setting moved the score. Return None if no setting has a row."""
    effects = importances(trials)
    rows = [TableRow((effect.setting,), _effect_cells(effect)) for effect in effects[:most_settings]]
    if not rows:
        return None
    note = (
        f"The points of ranking score between a setting's best and worst value, with their {CONFIDENCE:.0%} interval, "
        "on this search's folds. “Cannot tell” does not mean that a setting has no effect: more trials may show one."
    )
    notes = [note]
    if len(effects) > len(rows):
        notes.append(f"`study trials` has the other {len(effects) - len(rows)}.")
    columns = [Column("", "Points"), Column("", "Matters"), Column("", "Best at")]
    return Table(f"What mattered: {where}", ("Setting",), columns, rows, notes)


def _effect_cells(effect: Effect) -> list[Cell]:
    """Return a setting's cells: its points, whether it matters, and its best value."""
    points = Cell("" if effect.points is None else f"{effect.points:.2f} [{effect.low:.2f}, {effect.high:.2f}]")
    if not effect.shown:
        return [points, Cell("cannot tell"), Cell()]
    return [points, Cell("yes", bold=True), Cell(shown_value(effect.setting, effect.best)[:_LABEL_WIDTH])]
