"""The scores in the two papers' tables, those behind ADB's Figure 5 from its authors' repository, and DA-ADB's."""

import csv
from functools import cache
from pathlib import Path

from study.data.place import Place
from study.reports.results import Series

ENCODER = "BERT-base"
_SOURCES = "Zhang, Xu and Lin 2021 (ADB), Zhang et al. 2023 (DA-ADB) and Liu et al. 2023 (CLAB)"
NOTE = f"Published scores are with {ENCODER}, from {_SOURCES}. All others were measured here."
IN_CELLS_NOTE = f"In brackets: published scores, with {ENCODER}, from {_SOURCES}. All others were measured here."
UNLIKE_NOTE = "Not all rows have the papers' encoder and protocol, so a gap need not be the method's."
_MODEL = "bert-base-uncased"
# The papers train the top layer on the training split, add no features, and leave the boundary where it was fitted.
_PROTOCOL = {
    "encoder.trained_layers": 1,
    "encoder.lora": 0,
    "encoder.all_rows": False,
    "encoder.views": [],
    "encoder.words": 0,
    "encoder.characters": 0,
    "encoder.respell": False,
    "boundary.keep": None,
    "boundary.shift": 0,
    "boundary.scale": 1,
    "boundary.marked_weight": 0,
}
_SCORES = ("accuracy", "f1_all", "f1_unknown", "f1_known")


def published(table: str, place: Place) -> dict[str, dict[str, float]]:
    """Return a table's published scores at one place, by the line's label and then by the score's name."""
    return _all().get(("main" if table == "accuracy" else table, place), {})


def is_comparable(series: Series | None) -> bool:
    """Tell whether a series has the papers' encoder and protocol, so that its difference from them is the method's."""
    if series is None or series.encoder != _MODEL or series.first["search_id"]:
        return False
    return all(series.settings[key] == value for key, value in _PROTOCOL.items())


@cache
def _all() -> dict[tuple[str, Place], dict[str, dict[str, float]]]:
    """Read all published scores, by table and place."""
    scores: dict[tuple[str, Place], dict[str, dict[str, float]]] = {}
    with Path(__file__).with_name("published.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            cell = row["table"], Place(row["dataset"], float(row["known_ratio"]), float(row["labeled_ratio"]))
            scores.setdefault(cell, {})[row["line"]] = {name: float(row[name]) for name in _SCORES if row[name]}
    return scores
