"""Every trial of some searches, and what mattered in each: as records, and in the formats of `study trials`."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from search_spaces.values import as_typed
from study import escaping
from study.data.place import Place
from study.reports.results import Results
from study.reports.searches import search_title, shown_value, what_mattered
from study.reports.table import Cell, Column, Table, TableRow
from study.searching.importance.importances import importances, proposed_settings
from study.searching.standings import METRIC_NAMES, head_start, rankings_of
from study.store.reader import Record

_TEXT, _REAL, _WHOLE = pa.string(), pa.float64(), pa.int64()
_COLUMNS = {
    **{"search_id": _TEXT, "dataset": _TEXT, "known_ratio": _REAL, "space": _TEXT, "seed": _WHOLE},
    **{"number": _WHOLE, "state": _TEXT, "won": pa.bool_(), "folds": _WHOLE, "ranking": _REAL, "head_start": _REAL},
    **{"metric": _TEXT, "value": _REAL, "seconds": _REAL, "predict_ms": _REAL, "node": _TEXT, "reason": _TEXT},
    "tuned_on": _TEXT,
}


def trial_records(results: Results) -> list[Record]:
    """`settings` has what was searched, with the trial's best boundary."""
    return [
        record
        for key, trials in results.trials_by_search().items()
        for record in _records(trials, results.winner_of(key))
    ]


def _records(trials: list[Record], winner: Record | None) -> Iterator[Record]:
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
    keys = dict.fromkeys(key for record in records for key in record["settings"])
    return sorted(keys, key=lambda key: ("." in key, key.startswith("boundary.")))


def as_arrow(results: Results) -> pa.Table:
    """With a column for each setting, and all of a trial's as JSON in `settings`."""
    records = trial_records(results)
    table = pa.Table.from_pylist(records, pa.schema(_COLUMNS))
    table = table.append_column("settings", pa.array([json.dumps(record["settings"]) for record in records], _TEXT))
    for key in _keys(records):
        values = [record["settings"].get(key) for record in records]
        kinds = {type(value) for value in values if value is not None}
        is_plain = kinds <= {int, float} or kinds == {bool}
        table = table.append_column(key, [[v if is_plain or v is None else as_typed(v) for v in values]])
    return table


def as_csv(results: Results) -> str:
    table = as_arrow(results)
    writer = csv.writer(file := io.StringIO(), lineterminator="\n")
    writer.writerow(map(escaping.spreadsheet, table.column_names))
    writer.writerows(map(escaping.spreadsheet, row.values()) for row in table.to_pylist())
    return file.getvalue()


def as_json(results: Results) -> str:
    found: list[dict[str, Any]] = [
        {"search_id": search_id, **Place.of(trials[0]).columns(), **effect._asdict(), "shown": effect.shown}
        for search_id, trials in results.trials_by_search().items()
        for effect in importances(trials)
    ]
    return json.dumps({"trials": trial_records(results), "importances": found}, indent=1) + "\n"


def as_tables(results: Results) -> Iterator[Table]:
    for search_id, trials in results.trials_by_search().items():
        yield _listed(search_title(trials), list(_records(trials, results.winner_of(search_id))))
        yield from filter(None, [what_mattered(trials, most_settings=None)])


def _listed(title: str, records: list[Record]) -> Table:
    numbers = {"folds": "d", "ranking": ".2f", "value": ".2f", "seconds": ".0f", "predict_ms": ".1f"}
    heads = ("Folds", "Ranking", METRIC_NAMES[records[0]["metric"]].capitalize(), "Seconds", "Predict ms")
    keys = _keys(records)
    columns = [Column("", head) for head in heads] + [Column(*key.rpartition(".")[::2]) for key in keys]
    rows = [
        TableRow(
            (str(record["number"]), "won" if record["won"] else record["state"].lower().replace("fail", "failed")),
            [Cell("" if record[name] is None else format(record[name], form)) for name, form in numbers.items()]
            + [Cell(shown_value(key, record["settings"][key]) if key in record["settings"] else "") for key in keys],
        )
        for record in records
    ]
    notes = [
        "Validation scores, on held-out intents. They are not test scores. The ranking is the score that ranks trials. "
        "A trial with fewer folds is placed by how far it led or trailed on those."
    ]
    if points := max(record["head_start"] for record in records):
        notes.append(f"A trial that trains also has a head start of {points:g} points.")
    notes += [f"Trial {record['number']}: {record['reason']}" for record in records if record["reason"]]
    return Table(f"Trials: {title}", ("Trial", "State"), columns, rows, notes, may_stack=False)
