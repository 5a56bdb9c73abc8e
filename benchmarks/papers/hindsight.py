"""How much F1 a study's thresholds lose against the best that each run's test rows allow.

    python -m benchmarks.papers.hindsight STUDY

It never sets a threshold.
"""

import sys
from pathlib import Path

import numpy as np

from study.reports.results import Results
from study.store.reader import Record
from trainers.features import UNKNOWN
from trainers.scores import macro_f1, tally


def best_f1(rows: list[Record], known: list[str]) -> float:
    """Of the run's own threshold and 200 others."""
    index = {name: place for place, name in enumerate(known)}
    labels, nearest = (np.array([index.get(row[name], UNKNOWN) for row in rows]) for name in ("label", "nearest"))
    scores = np.array([row["score"] for row in rows])
    thresholds = [0, *np.quantile(scores, np.linspace(0, 1, 200))]
    tallies = [tally(labels, np.where(scores > threshold, UNKNOWN, nearest), len(known)) for threshold in thresholds]
    return float(macro_f1(np.array(tallies)).max())


def main(folder: str) -> None:
    results = Results([Path(folder)])
    if not Path(folder, "predictions").is_dir():
        sys.exit(f"{folder} holds scores only. Give the study that ran them.")
    for series in results.series:
        losses = [
            best_f1(rows, run["known_classes"]) - run["f1_all"]
            for run in series.runs.values()
            # A study that began as a copy of docs/results has predictions for its own runs only.
            if (rows := results.studies.of_runs("predictions", [run["run_id"]]).to_pylist())
        ]
        if losses:
            where = f"{series.place}, {len(losses)} of {len(series.runs)} seeds"
            print(f"{series.method} ({series.full_recipe}) on {where}: {np.mean(losses):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
