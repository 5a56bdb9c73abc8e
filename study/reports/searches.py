"""What searches were worth: their gains, their runners-up, and the settings that mattered."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from study.data.place import Place
from study.reports.results import Results
from study.reports.table import Cell, Column, Row, Table
from study.searching.importances import effects_in_search
from study.searching.standings import head_start, lead, leader, ranked_lead
from study.store.conflicts import describe_conflicts
from study.store.reader import Record
from study.store.settings import read_settings

_RUNNERS_UP, _MOST_SETTINGS, _LABEL_WIDTH = 3, 8, 44


def summary(results: Results) -> Table:
    rows, searches = [], results.trials_by_search()
    notes = ["Validation scores, on known intents that each trial held out. They are not test scores."]
    winners = {search_id: winner for search_id in searches if (winner := results.winner_of(search_id))}
    for search_id, trials in searches.items():
        first, states, winner = trials[0], Counter(trial["state"] for trial in trials), winners.get(search_id)
        best = winner or leader(trials)
        outcome = [Cell(str(best["number"])), _score(best, first)] if best else [Cell(), Cell()]
        counts = [Cell(str(states[state])) for state in ("COMPLETE", "PRUNED", "FAIL")]
        labels = _place(first), (best or first)["method"], first["space"]
        rows.append(Row(labels, [*counts, *outcome, *([_gain(winner, first)] if winners else [])]))
        notes += dict.fromkeys(f"A trial failed: {trial['reason']}" for trial in trials if trial["reason"])
        notes += _remarks(winner, trials) if winner else []
    if any(winner["gain"] is not None for winner in winners.values()):
        metrics = dict.fromkeys(winner["metric"] for winner in winners.values())
        notes.insert(1, _GAIN_NOTE.format(metrics=" or ".join(metrics)))
    notes += [
        f"On {_place(searches[search_id][0])}, {_contender(winner)} led, but did not prove better on fresh folds. "
        "So the starting recipe stays."
        for search_id, winner in winners.items()
        if _contender_lost(winner)
    ]
    conflicts = (c for c in results.studies.conflicts["trials"] if c.record["search_id"] in searches)
    notes += describe_conflicts("trials", conflicts)
    are_frozen = all(_starts_frozen(searches[search_id]) for search_id in winners)
    gain = ["Gain over frozen" if are_frozen else "Gain"] if winners else []
    names = ("Complete", "Pruned", "Failed", "Best trial", "Score", *gain)
    return Table("Searches", ("Data", "Method", "Space"), [Column("", name) for name in names], rows, notes)


_GAIN_NOTE = (
    "Score and gain are in {metrics}, from fresh folds that chose nothing. The gain is the leading trial's over the "
    "starting recipe, each with its own threshold, and has its 95% interval. Trial 0 may lead by its boundary alone."
)


def _starts_frozen(trials: list[Record]) -> bool:
    return not trials[0]["number"] and not read_settings(trials[0]["params"])["encoder"]["epochs"]


def _remarks(winner: Record, trials: list[Record]) -> Iterator[str]:
    where = f"On {_place(trials[0])}"
    if winner["reason"]:
        yield winner["reason"]
    if winner["left_out"]:
        yield f"{where}, the time did not allow training {winner['left_out']}."
    if not winner["start_stays"] and winner["gain"] is not None and winner["gain"] <= 0:
        points = next(head_start(trial) for trial in trials if trial["number"] == winner["number"])
        yield (
            f"{where}, the fresh folds show no gain. The trained encoder wins by its head start of {points:g} points: "
            "a fold has only half of the rows, and training gains more from them all."
        )


def _contender_lost(winner: Record) -> bool:
    return winner["start_stays"] and winner["gain"] is not None


def _contender(winner: Record) -> str:
    """Trial 0 differs from the starting recipe only in its boundary."""
    return f"trial {winner['contender']}" if winner["contender"] else "trial 0 with a tuned boundary"


def _place(trial: Record) -> str:
    seed = f", seed {trial['seed']}" if trial["seed"] else ""
    return f"{Place.of(trial)}{seed}"


def _record(row: Record, first: Record, kind: str, number: int) -> Record:
    where = Place.of(first).columns() | {"method": row["method"]}
    return where | {"kind": kind, "recipe": f"{row['space']}-trial{number}", "score": row["metric"]}


def _score(best: Record, first: Record) -> Cell:
    if best["value"] is None:
        return Cell()
    return Cell(f"{best['value']:.2f}", _record(best, first, "search", best["number"]) | {"mean": best["value"]})


def _gain(winner: Record | None, first: Record) -> Cell:
    if not winner or winner["gain"] is None:
        return Cell("none" if winner and not winner["reason"] else "")
    numbers = {"mean": winner["gain"], "low": winner["gain_low"], "high": winner["gain_high"]}
    record = _record(winner, first, "gain", winner["contender"]) | {"reference": "starting recipe"} | numbers
    return Cell("{mean:+.2f} [{low:+.2f}, {high:+.2f}]".format(**numbers), record)


def details(results: Results) -> Iterator[Table]:
    """Where each seed has a search of its own, of the first."""
    for search_id, trials in results.trials_by_search().items():
        winner, start = results.winner_of(search_id), trials[0]
        if not winner or winner["seed"] or winner["value"] is None:
            continue
        trials = [trial for trial in trials[: winner["trials_tried"]] if trial["state"] != "FAIL"]
        where = f"{_place(start)}, space {start['space']}"
        if len(trials) > 1 and start["state"] == "COMPLETE":
            yield _runners_up(where, trials, winner)
        if table := _what_mattered(where, trials, winner):
            yield table


def _runners_up(where: str, trials: list[Record], winner: Record) -> Table:
    start = trials[0]
    ranked = sorted(trials, key=lambda trial: (trial["state"] != "COMPLETE", -ranked_lead(trial, start)))
    best_of_each_method = {trial["method"]: trial["number"] for trial in reversed(ranked)}.values()
    shown = {0, winner["number"], *(trial["number"] for trial in ranked[: _RUNNERS_UP + 1]), *best_of_each_method}
    rows = [
        Row(
            (str(trial["number"]), _changes(trial, start)),
            [
                Cell(str(len(trial["rankings"]))),
                Cell(f"{lead(trial, start):+.2f}", bold=trial["number"] == winner["number"]),
                Cell(f"{trial['predict_ms']:.1f}"),
            ],
        )
        for trial in ranked
        if trial["number"] in shown
    ]
    note = (
        "The best trials, and each method's best. The lead is over trial 0 on the same folds, in the score that ranks "
        "trials. Predicting is one text on one worker, timed while the search ran."
    )
    if points := max(map(head_start, trials)):
        note += f" A trial that trains is ranked with a head start of {points:g} points, which its lead leaves out."
    columns = [Column("", "Folds"), Column("", "Lead"), Column("Predict", "ms")]
    return Table(f"Runners-up: {where}", ("Trial", "Changes"), columns, rows, [note])


def _changes(trial: Record, start: Record) -> str:
    """On one line. The `trials` table has them all."""
    before = json.loads(start["proposal"])
    changed = [_named(key, trial) for key, value in json.loads(trial["proposal"]).items() if before.get(key) != value]
    changed.sort(key=lambda change: " " in change)
    for kept in range(len(changed), 0, -1):
        label = ", ".join(changed[:kept] + ["…"] * (kept < len(changed)))
        if len(label) <= _LABEL_WIDTH:
            return label
    return f"{changed[0][: _LABEL_WIDTH - 1]}…" if changed else "the starting recipe"


def _named(key: str, trial: Record) -> str:
    value = _value(key, trial)
    return value if key in ("method", "model") else f"{key.rpartition('.')[2]} {value}"


def _value(key: str, trial: Record) -> str:
    value: Any = json.loads(trial["params"])
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    if key == "encoder.views":
        return " + ".join(Path(view["model"]).name for view in value) or "none"
    if key == "boundary.keep":
        value = json.loads(trial["boundary"]).get(key)
    return Path(value).name if key == "model" else f"{value:.3g}" if isinstance(value, float) else str(value)


def _what_mattered(where: str, trials: list[Record], winner: Record) -> Table | None:
    best = next(trial for trial in trials if trial["number"] == winner["contender"])
    mattered = sorted(effects_in_search(trials, best).items(), key=lambda item: -item[1])[:_MOST_SETTINGS]
    rows = [Row((key, _value(key, best)[:_LABEL_WIDTH]), [Cell(f"{points:.2f}")]) for key, points in mattered]
    notes = ["The best score with a setting's best value, less the best with its worst, among what was tried."]
    if _contender_lost(winner):
        notes.append(f"These values are from {_contender(winner)}. The winner has the starting recipe's.")
    heads = "Setting", f"In trial {best['number']}"
    return Table(f"What mattered: {where}", heads, [Column("", "Points")], rows, notes) if rows else None
