"""Every trial of some searches, and what mattered in each: as records, and in the formats of `study trials`."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from search_spaces.values import as_typed
from study import escaping
from study.data.place import Place
from study.reports.results import Results
from study.reports.searches.names import USUAL, search_titles, searched_method, shown_value
from study.reports.searches.runners_up import what_mattered
from study.reports.table import Cell, Column, Table, TableRow
from study.searching.importance.importances import importances, proposed_settings
from study.searching.standings import METRIC_NAMES, head_start, rankings_of
from study.store.reader import Record
from study.text import first_few
from trainers.errors import BadInput
from trainers.settings.methods import Method

_TEXT = pa.string()
_REAL = pa.float64()
_INTEGER = pa.int64()
_COLUMNS = {
    "search_id": _TEXT,
    "dataset": _TEXT,
    "known_ratio": _REAL,
    "space": _TEXT,
    "seed": _INTEGER,
    "number": _INTEGER,
    "state": _TEXT,
    "won": pa.bool_(),
    "folds": _INTEGER,
    "ranking": _REAL,
    "head_start": _REAL,
    "metric": _TEXT,
    "value": _REAL,
    "seconds": _REAL,
    "predict_ms": _REAL,
    "node": _TEXT,
    "reason": _TEXT,
    "tuned_on": _TEXT,
    "method": _TEXT,
    "sampler": _TEXT,
    "pruner": _TEXT,
    "search_seed": _INTEGER,
    "cores": _INTEGER,
    "boundary_candidates": _INTEGER,
}


class TrialList:
    """This holds the searches that have a trial of some methods, or of any, and lists those trials."""

    def __init__(self, results: Results, methods: Sequence[str] = ()) -> None:
        """Choose the trials of these methods. Refuse a method that no trial has."""
        tried = sorted({trial["method"] for trial in results.trials})
        self.results = results
        self.methods = [Method.parse(name).name for name in methods] or tried
        if missing := [method for method in self.methods if method not in tried]:
            raise BadInput(f"No trial has the method '{missing[0]}'. There are: {first_few(tried, 10) or 'none'}.")
        self.searches = {
            search_id: trials
            for search_id, trials in results.trials_by_search().items()
            if any(trial["method"] in self.methods for trial in trials)
        }

    def records_of(self, search_id: str) -> list[Record]:
        """Return a record for each chosen trial of a search. Its `settings` has what was searched."""
        # A trial is ranked among all of its search, whatever their methods.
        records = _records(self.searches[search_id], self.results.winner_of(search_id))
        return [record for record in records if record["method"] in self.methods]

    def records(self) -> list[Record]:
        """Return the records of all searches' chosen trials."""
        return [record for search_id in self.searches for record in self.records_of(search_id)]


def _records(trials: list[Record], winner: Record | None) -> Iterator[Record]:
    """Yield a record for each trial of one search."""
    rankings = rankings_of(trials)
    for trial, proposed in zip(trials, proposed_settings(trials), strict=True):
        yield {name: trial.get(name) for name in _COLUMNS} | {
            "won": bool(winner and winner["number"] == trial["number"]),
            "folds": len(trial["rankings"]),
            "ranking": rankings.get(trial["number"]),
            "head_start": head_start(trial),
            # Folds differ by several points, so that of a trial that dropped out compares with no other.
            "value": trial["value"] if trial["state"] == "COMPLETE" else None,
            "settings": proposed | json.loads(trial["boundary"] or "{}"),
        }


def _keys(records: list[Record]) -> list[str]:
    """Return the keys of all searched settings: those without a section first, and the boundary's last."""
    keys = dict.fromkeys(key for record in records for key in record["settings"])
    return sorted(keys, key=lambda key: ("." in key, key.startswith("boundary.")))


def as_arrow(listed: TrialList) -> pa.Table:
    """Return the trials as an Arrow table, with a column for each setting and all of them as JSON in `settings`."""
    records = listed.records()
    table = pa.Table.from_pylist(records, pa.schema(_COLUMNS))
    table = table.append_column("settings", pa.array([json.dumps(record["settings"]) for record in records], _TEXT))
    # The method is a setting in some searches, and has its column already.
    for key in (key for key in _keys(records) if key not in _COLUMNS):
        values = [record["settings"].get(key) for record in records]
        kinds = {type(value) for value in values if value is not None}
        is_plain = kinds <= {int, float} or kinds == {bool}
        if not is_plain:
            values = [None if value is None else as_typed(value) for value in values]
        table = table.append_column(key, [values])
    return table


def as_csv(listed: TrialList) -> str:
    """Return the trials as CSV, with a column for each setting."""
    table = as_arrow(listed)
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(escaping.spreadsheet, table.column_names))
    writer.writerows(map(escaping.spreadsheet, row.values()) for row in table.to_pylist())
    return file.getvalue()


def as_json(listed: TrialList) -> str:
    """Return the trials and the settings' importances as JSON."""
    effects: list[dict[str, Any]] = []
    for search_id, trials in listed.searches.items():
        search = {"search_id": search_id, **Place.of(trials[0]).columns(), "method": searched_method(trials)}
        search |= {column: trials[0][column] for column in USUAL}
        effects += [search | effect._asdict() | {"shown": effect.shown} for effect in importances(trials)]
    return json.dumps({"trials": listed.records(), "importances": effects}, indent=1) + "\n"


def as_tables(listed: TrialList) -> Iterator[Table]:
    """Yield each search's table of trials, and its table of what mattered."""
    for search_id, title in search_titles(listed.searches).items():
        yield _listed(title, listed.records_of(search_id))
        if table := what_mattered(title, listed.searches[search_id], most_settings=None):
            yield table


def _listed(title: str, records: list[Record]) -> Table:
    """Build the table with a row for each trial of one search, and a column for each setting."""
    numbers = {"folds": "d", "ranking": ".2f", "value": ".2f", "seconds": ".0f", "predict_ms": ".1f"}
    heads = ("Folds", "Ranking", METRIC_NAMES[records[0]["metric"]].capitalize(), "Seconds", "Predict ms")
    keys = _keys(records)
    columns = [Column("", head) for head in heads]
    for key in keys:
        section, _, name = key.rpartition(".")
        columns.append(Column(section, name))
    rows = []
    for record in records:
        state = "won" if record["won"] else record["state"].lower().replace("fail", "failed")
        settings = record["settings"]
        cells = [Cell("" if record[name] is None else format(record[name], form)) for name, form in numbers.items()]
        cells += [Cell(shown_value(key, settings[key]) if key in settings else "") for key in keys]
        rows.append(TableRow((str(record["number"]), state), cells))
    notes = [
        "Validation scores, on held-out intents. They are not test scores. The ranking is the score that ranks trials. "
        "A trial with fewer folds is placed by how far it led or trailed on those."
    ]
    if points := max(record["head_start"] for record in records):
        notes.append(f"A trial that trains also has a head start of {points:g} points.")
    notes += [f"Trial {record['number']}: {record['reason']}" for record in records if record["reason"]]
    return Table(f"Trials: {title}", ("Trial", "State"), columns, rows, notes, may_stack=False)
