"""The scores in the two papers' tables, those behind ADB's Figure 5 from its authors' repository, and DA-ADB's."""

import csv
from functools import cache
from pathlib import Path

from study.data.place import Place

ENCODER = "BERT-base"
NOTE = (
    f"Published: Zhang, Xu and Lin 2021 (ADB), Zhang et al. 2023 (DA-ADB) and Liu et al. 2023 (CLAB), with {ENCODER}. "
    "All other scores were measured here."
)
_SCORES = ("accuracy", "f1_all", "f1_unknown", "f1_known")


def published(table: str, place: Place) -> dict[str, dict[str, float]]:
    """Scores by name, for each line's label."""
    return _all().get(("main" if table == "accuracy" else table, place), {})


@cache
def _all() -> dict[tuple[str, Place], dict[str, dict[str, float]]]:
    found: dict[tuple[str, Place], dict[str, dict[str, float]]] = {}
    with Path(__file__).with_name("published.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            cell = row["table"], Place(row["dataset"], float(row["known_ratio"]), float(row["labeled_ratio"]))
            found.setdefault(cell, {})[row["line"]] = {name: float(row[name]) for name in _SCORES if row[name]}
    return found
