"""The table with a row for each search: its trials, its best score and its gain."""

from collections import Counter

from study.data.place import places_in
from study.reports.results import Results
from study.reports.searches import gains
from study.reports.searches.names import HEADS, USUAL, data_name, search_titles, telling_columns
from study.reports.table import Cell, Column, Table, TableRow
from study.searching.standings import METRIC_NAMES, leader, start_among
from study.store.reader import Record
from study.store.settings import read_settings
from study.tables import method_name

_STATES = {"COMPLETE": "Complete", "PRUNED": "Pruned", "FAIL": "Failed"}
_VALIDATION_NOTE = "Validation scores, on known intents that each trial held out. They are not test scores."
_GAIN_NOTE = (
    "Score and gain are in {metrics}, from fresh folds that chose nothing. The gain is the leading trial's over the "
    "starting settings, each with its own threshold, and has its 95% interval. On other messages it may be less."
)


def in_short(results: Results) -> Table:
    """Build the table with each search's number of trials and its best validation score."""
    searches = results.trials_by_search()
    columns = telling_columns(searches.values())
    rows = []
    for search_id, trials in searches.items():
        best = results.outcome_of(search_id) or leader(trials)
        rows.append(_row(trials, best, columns, [Cell(str(len(trials))), *_best_cells(best, trials[0])]))
    return _table(columns, ["Trials", "Best trial", "Score"], rows, [_VALIDATION_NOTE])


def in_detail(results: Results) -> Table:
    """Build the table with each search's trials by their state, its best score and its gain."""
    searches = results.trials_by_search()
    titles = search_titles(searches)
    columns = telling_columns(searches.values())
    winners = {search_id: winner for search_id in searches if (winner := results.winner_of(search_id))}
    rows = []
    for search_id, trials in searches.items():
        states = Counter(trial["state"] for trial in trials)
        winner = winners.get(search_id)
        best = winner or leader(trials)
        cells = [*(Cell(str(states[state])) for state in _STATES), *_best_cells(best, trials[0])]
        if winners:
            cells.append(_gain(winner, trials[0]))
        rows.append(_row(trials, best, columns, cells))

    notes = [_VALIDATION_NOTE]
    if any(winner["gain"] is not None for winner in winners.values()):
        metrics = dict.fromkeys(METRIC_NAMES[winner["metric"]] for winner in winners.values())
        notes.append(_GAIN_NOTE.format(metrics=" or ".join(metrics)))
    notes += gains.remarks(results)
    for search_id, winner in winners.items():
        if winner["start_stays"] and winner["gain"] is not None:
            lost = f"{_contender(winner)} led, but did not prove better. So the starting settings stay."
            notes.append(f"On {titles[search_id]}, {lost}")
    names = [*_STATES.values(), "Best trial", "Score"]
    if winners:
        are_frozen = all(_starts_frozen(searches[search_id]) for search_id in winners)
        names.append("Gain over frozen" if are_frozen else "Gain")
    return _table(columns, names, rows, notes)


def _table(columns: list[str], names: list[str], rows: list[TableRow], notes: list[str]) -> Table:
    """Put the searches' rows under their heads. `columns` are those that tell the searches apart."""
    heads = "Data", "Method", "Space", *(HEADS[column] for column in columns)
    for row, previous in zip(rows[1:], rows, strict=False):
        row.starts_block = row.labels[0] != previous.labels[0]
    return Table("Searches", heads, [Column("", name) for name in names], rows, notes, names_blocks=True)


def _row(trials: list[Record], best: Record | None, columns: list[str], cells: list[Cell]) -> TableRow:
    """Return a search's row with these cells, under the method of its best trial."""
    first = trials[0]
    method = (best or first)["method"]
    rest = trials[-1]["space"], *(str(first[column]) for column in columns)
    labels = data_name(first), method_name(method), *rest
    return TableRow(labels, cells, stored_labels=(data_name(first), method, trials[-1]["space"]))


def _starts_frozen(trials: list[Record]) -> bool:
    """Tell whether the search's starting settings leave its encoder untrained."""
    return not read_settings(start_among(trials)["params"])["encoder"]["epochs"]


def _contender(winner: Record) -> str:
    """Name the trial that was compared with the starting settings."""
    # The trial of the starting settings differs from them only in its boundary.
    if winner["contender"] == (winner["start"] or 0):
        return f"trial {winner['contender']} with a tuned boundary"
    return f"trial {winner['contender']}"


def _record(row: Record, first: Record, kind: str, number: int) -> Record:
    """Return the columns that say which search and trial a cell's record is of."""
    search = places_in(first)[0].columns() | {column: row[column] for column in ("method", "tuned_on", *USUAL)}
    return search | {"kind": kind, "recipe": f"{row['space']}-trial{number}", "score": row["metric"]}


def _best_cells(best: Record | None, first: Record) -> list[Cell]:
    """Return the cells with the number and the validation score of a search's best trial."""
    if not best:
        return [Cell(), Cell()]
    if best["value"] is None:
        return [Cell(str(best["number"])), Cell()]
    record = _record(best, first, "search", best["number"]) | {"mean": best["value"]}
    return [Cell(str(best["number"])), Cell(f"{best['value']:.2f}", record)]


def _gain(winner: Record | None, first: Record) -> Cell:
    """Return the cell with a search's gain over its starting settings, and the gain's interval."""
    if not winner or winner["gain"] is None:
        return Cell("none" if winner and not winner["reason"] else "")
    numbers = {"mean": winner["gain"], "low": winner["gain_low"], "high": winner["gain_high"]}
    record = _record(winner, first, "gain", winner["contender"]) | {"reference": "starting recipe"} | numbers
    return Cell("{mean:+.2f} [{low:+.2f}, {high:+.2f}]".format(**numbers), record)
