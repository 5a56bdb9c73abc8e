"""Joining the winners of a search's several seeds into one series, so that a cell of a table is one row."""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean
from typing import Any

from study.reports.cells import SCORE_NAMES
from study.reports.results import Results, Series
from study.store.reader import Record
from study.tables import ANY_METHOD


def latest_winners(results: Results, tuned: list[Series]) -> list[Series]:
    """Keep the latest winner of each search seed, in each cell of each space and protocol."""
    latest = {}
    for series in _oldest_first(results, tuned):
        latest[_cell_of(series, series.method), series.first["search_seed"]] = series
    kept = set(latest.values())
    return [series for series in tuned if series in kept]


def joined(results: Results, shown: list[Series]) -> list[Series]:
    """Replace the latest winners of a cell's search seeds by one series. All other series stay as they are."""
    searches = results.studies.merged("searches")
    cells: dict[tuple[Any, ...], dict[int, Series]] = defaultdict(dict)
    for series in _oldest_first(results, [series for series in shown if series.space]):
        # Where the search chooses the method, its seeds may choose different ones.
        chooses_method = searches.get(series.first["search_id"], {}).get("method") == ANY_METHOD
        cell = _cell_of(series, ANY_METHOD if chooses_method else series.method)
        cells[cell][series.first["search_seed"]] = series
    replacements: dict[Series, Series] = {}
    for by_search_seed in cells.values():
        if len(by_search_seed) > 1:
            parts = [series for _, series in sorted(by_search_seed.items())]
            replacements |= dict.fromkeys(parts, _as_one(parts))
    return list(dict.fromkeys(replacements.get(series, series) for series in shown))


def _oldest_first(results: Results, tuned: list[Series]) -> list[Series]:
    """Sort winners so that each comes after those that it has replaced."""
    return sorted(tuned, key=lambda series: (not series.is_replaced, results.trials_behind(series)))


def _cell_of(series: Series, method: str) -> tuple[Any, ...]:
    """Return a key that is equal for the winners that belong in one cell of a table."""
    return series.place, method, series.first["variant"], str(series.space), series.tuned_on


def _as_one(parts: list[Series]) -> Series:
    """Make the series whose run of each seed has the mean scores of the search seeds' runs of that seed.

    A seed decides the known intents, so only one that all of them have run can count.
    """
    with_runs = [part for part in parts if part.runs] or parts
    first = with_runs[0]
    seeds = [seed for seed in sorted(first.runs) if all(seed in part.runs for part in with_runs)]
    has_one_method = len({part.method for part in with_runs}) == 1
    return replace(
        first,
        first=first.first | {"search_seed": None, "method": first.method if has_one_method else ANY_METHOD},
        name=first.joined_name,
        asked=max(part.asked for part in parts),
        runs={seed: _mean_run([part.runs[seed] for part in with_runs]) for seed in seeds},
        failures={seed: failure for part in parts for seed, failure in part.failures.items()},
        conflicts=[conflict for part in parts for conflict in part.conflicts],
        searches=with_runs,
    )


def _mean_run(runs: list[Record]) -> Record:
    """Return the first of these runs with the mean of their scores. A score that one of them lacks is None."""
    means: Record = {}
    for score in SCORE_NAMES:
        values = [run[score] for run in runs]
        means[score] = None if None in values else fmean(values)
    by_class = [run["f1_by_class"] for run in runs]
    means["f1_by_class"] = [fmean(values) for values in zip(*by_class, strict=True)] if all(by_class) else None
    return runs[0] | means
