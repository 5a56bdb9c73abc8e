"""When a search must start no more trials, so that its confirmation and final runs end on time."""

from study.data.dataset import Dataset
from study.searching.search import Search
from study.searching.standings import leader
from study.store.reader import Record

# A fold trains on about half of the rows.
FOLDS_IN_A_RUN = 2


def seconds_to_finish(search: Search, trials: list[Record], dataset: Dataset, seeds: int, slots: int) -> float:
    """If the leader wins. Until a trial is complete, nothing is known."""
    if (best := leader(trials)) is None:
        return 0.0
    first = trials[0] if trials[0]["state"] == "COMPLETE" else best
    of_start, of_best = first["fold_seconds"], best["fold_seconds"]
    cross_validated = search.protocol(dataset).is_cross_validated
    folds = search.fold_count * (of_start + of_best) + seeds * (1 if cross_validated else FOLDS_IN_A_RUN) * of_best
    # What the first trial spent beyond its folds was on encoding train and dev, and test is still to be encoded.
    encoding = (first["seconds"] - search.fold_count * of_start) * len(dataset.test) / len(dataset.train + dataset.dev)
    return folds / max(slots, 1) + (0 if cross_validated or not seeds else max(encoding, 0))
