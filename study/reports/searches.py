"""What searches were worth: their gains, their runners-up, and the settings that mattered."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from search_spaces.values import as_typed
from study.data.place import named_together, places_in
from study.reports.results import Results
from study.reports.table import Cell, Column, Table, TableRow
from study.searching.importance.effects import CONFIDENCE, Effect
from study.searching.importance.importances import importances
from study.searching.standings import head_start, is_confirmed, leader, rankings_of, start_among
from study.store.conflicts import describe_conflicts
from study.store.reader import Record
from study.store.settings import flat, read_settings
from study.text import count

_RUNNERS_UP = 3
_MOST_SETTINGS = 8
_LABEL_WIDTH = 44


def summary(results: Results) -> Table:
    """Build the table with a row for each search: its counts of trials, its best score and its gain."""
    searches = results.trials_by_search()
    notes = ["Validation scores, on known intents that each trial held out. They are not test scores."]
    winners = {}
    for search_id in searches:
        if winner := results.winner_of(search_id):
            winners[search_id] = winner
    rows = []
    for search_id, trials in searches.items():
        first = trials[0]
        states = Counter(trial["state"] for trial in trials)
        winner = winners.get(search_id)
        best = winner or leader(trials)
        outcome = [Cell(str(best["number"])), _score(best, first)] if best else [Cell(), Cell()]
        counts = [Cell(str(states[state])) for state in ("COMPLETE", "PRUNED", "FAIL")]
        labels = _place(first), (best or first)["method"], trials[-1]["space"]
        if winners:
            outcome.append(_gain(winner, first))
        rows.append(TableRow(labels, [*counts, *outcome]))
        notes += dict.fromkeys(f"A trial failed: {trial['reason']}" for trial in trials if trial["state"] == "FAIL")
        if winner:
            notes += _remarks(winner, trials)
    if any(winner["gain"] is not None for winner in winners.values()):
        metrics = dict.fromkeys(winner["metric"] for winner in winners.values())
        are_fresh = all(map(is_confirmed, winners.values()))
        folds = (
            "fresh folds that chose nothing" if are_fresh else "folds, which in a short search also chose the winner"
        )
        notes.insert(1, _GAIN_NOTE.format(metrics=" or ".join(metrics), folds=folds))
    notes += [
        f"On {_place(searches[search_id][0])}, {_contender(winner)} led, but did not prove better. "
        "So the starting recipe stays."
        for search_id, winner in winners.items()
        if _contender_lost(winner)
    ]
    conflicts = (
        conflict for conflict in results.studies.conflicts["trials"] if conflict.record["search_id"] in searches
    )
    notes += describe_conflicts("trials", conflicts)
    are_frozen = all(_starts_frozen(searches[search_id]) for search_id in winners)
    gain = ["Gain over frozen" if are_frozen else "Gain"] if winners else []
    names = ("Complete", "Pruned", "Failed", "Best trial", "Score", *gain)
    return Table("Searches", ("Data", "Method", "Space"), [Column("", name) for name in names], rows, notes)


_GAIN_NOTE = (
    "Score and gain are in {metrics}, from {folds}. The gain is the leading trial's over the starting recipe, each "
    "with its own threshold, and has its 95% interval. On other messages it may be less, or none."
)


def _starts_frozen(trials: list[Record]) -> bool:
    """Tell whether the search's starting recipe leaves its encoder untrained."""
    return not read_settings(start_among(trials)["params"])["encoder"]["epochs"]


def _remarks(winner: Record, trials: list[Record]) -> Iterator[str]:
    """Yield notes on how a search chose its winner: limits that it met, and a win by the head start alone."""
    where = f"On {_place(trials[0])}"
    if winner["reason"]:
        yield winner["reason"]
    if limit := winner["max_predict_ms"]:
        slow = sum((trial["predict_ms"] or 0) > limit for trial in trials)
        has_no_start = start_among(trials)["state"] == "PRUNED"
        lost = " So did the starting recipe, and there is no gain to measure." if has_no_start else ""
        yield f"{where}, {count(slow, 'trial')} took over {limit:g} ms to predict.{lost}"
    if winner["left_out"]:
        yield f"{where}, the time did not allow training {winner['left_out']}."
    if not winner["start_stays"] and winner["gain"] is not None and winner["gain"] <= 0:
        points = next(head_start(trial) for trial in trials if trial["number"] == winner["number"])
        yield (
            f"{where}, the folds show no gain. The trained encoder wins by its head start of {points:g} points: "
            "a fold has only half of the rows, and training gains more from them all."
        )


def _contender_lost(winner: Record) -> bool:
    """Tell whether the leading trial was compared with the starting recipe, and did not prove better."""
    return winner["start_stays"] and winner["gain"] is not None


def _contender(winner: Record) -> str:
    """Name the trial that was compared with the starting recipe."""
    # The starting recipe's own trial differs from it only in its boundary.
    if winner["contender"] == (winner["start"] or 0):
        return f"trial {winner['contender']} with a tuned boundary"
    return f"trial {winner['contender']}"


def _place(trial: Record) -> str:
    """Name the data of a trial's search, with its seed unless that is 0."""
    seed = f", seed {trial['seed']}" if trial["seed"] else ""
    return f"{named_together(places_in(trial))}{seed}"


def search_title(trials: list[Record]) -> str:
    """Name a search by its data and its space."""
    return f"{_place(trials[0])}, space {trials[-1]['space']}"


def _record(row: Record, first: Record, kind: str, number: int) -> Record:
    """Return the columns that say which search and trial a cell's record is of."""
    where = places_in(first)[0].columns() | {"method": row["method"]}
    where["tuned_on"] = row["tuned_on"]
    return where | {"kind": kind, "recipe": f"{row['space']}-trial{number}", "score": row["metric"]}


def _score(best: Record, first: Record) -> Cell:
    """Return the cell with the validation score of a search's best trial."""
    if best["value"] is None:
        return Cell()
    return Cell(f"{best['value']:.2f}", _record(best, first, "search", best["number"]) | {"mean": best["value"]})


def _gain(winner: Record | None, first: Record) -> Cell:
    """Return the cell with a search's gain over its starting recipe, and the gain's interval."""
    if not winner or winner["gain"] is None:
        return Cell("none" if winner and not winner["reason"] else "")
    numbers = {"mean": winner["gain"], "low": winner["gain_low"], "high": winner["gain_high"]}
    record = _record(winner, first, "gain", winner["contender"]) | {"reference": "starting recipe"} | numbers
    return Cell("{mean:+.2f} [{low:+.2f}, {high:+.2f}]".format(**numbers), record)


def details(results: Results) -> Iterator[Table]:
    """Yield each search's runners-up and what mattered in it. Where each seed has a search, show only seed 0's."""
    for search_id, trials in results.trials_by_search().items():
        winner = results.winner_of(search_id)
        if not winner or winner["seed"] or winner["value"] is None:
            continue
        trials = [trial for trial in trials if trial["number"] < winner["trials_tried"] and trial["state"] != "FAIL"]
        start = next((trial for trial in trials if trial["number"] == (winner["start"] or 0)), None)
        if len(trials) > 1 and start:
            yield _runners_up(search_title(trials), trials, start, winner)
        if table := what_mattered(trials):
            yield table


def _runners_up(where: str, trials: list[Record], start: Record, winner: Record) -> Table:
    """Build the table of a search's best trials, each with its changes to the starting recipe and its lead over it."""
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
    return f"{changed[0][: _LABEL_WIDTH - 1]}…" if changed else "the starting recipe"


def _named(key: str, trial: Record) -> str:
    """Show one of a trial's settings by its short name and its value. A method or a model needs no name."""
    value = shown_value(key, flat(read_settings(trial["params"]))[key])
    return value if key in ("method", "model") else f"{key.rpartition('.')[2]} {value}"


def shown_value(key: str, value: Any) -> str:
    """Show a setting's value briefly, with models by their last name and numbers rounded."""
    if key == "encoder.views":
        return " + ".join(f"{Path(view['model']).name} {view['weight']:.2g}" for view in value) or "none"
    if key == "model":
        return Path(value).name
    return f"{value:.3g}" if isinstance(value, float) else as_typed(value)


def what_mattered(trials: list[Record], most_settings: int | None = _MOST_SETTINGS) -> Table | None:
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
    return Table(f"What mattered: {search_title(trials)}", ("Setting",), columns, rows, notes)


def _effect_cells(effect: Effect) -> list[Cell]:
    """Return a setting's cells: its points, whether it matters, and its best value."""
    points = Cell("" if effect.points is None else f"{effect.points:.2f} [{effect.low:.2f}, {effect.high:.2f}]")
    if not effect.shown:
        return [points, Cell("cannot tell"), Cell()]
    return [points, Cell("yes", bold=True), Cell(shown_value(effect.setting, effect.best)[:_LABEL_WIDTH])]
