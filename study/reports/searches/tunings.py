"""How each method was tuned at each place: by which searches, within which ranges, and to which values."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from study.data.place import Place, places_in
from study.reports.results import Results, Series
from study.reports.search_seeds import joined, latest_winners
from study.reports.searches.names import repeats, searched_method
from study.store.entries import Entry
from study.store.reader import Record
from study.store.settings import flat, read_settings
from study.tables import ANY_METHOD, method_order
from study.tuning import HELD_OUT, OPEN_DEV

Ranges = dict[str, list[dict[str, Any]]]
"""This maps a setting's dotted key to its ranges. It has several if they depend on another setting."""


@dataclass
class Tuning:
    """A tuning is one method in one space at one place, with all its search seeds and protocols."""

    place: Place
    method: str
    space: str
    searches: list[list[Record]] = field(default_factory=list)
    """These are the trials of each search that was made for it."""
    trainings: list[list[Record]] = field(default_factory=list)
    """If it took its training from another cell, these are the trials of the searches that chose that."""
    series: list[Series] = field(default_factory=list)
    ranges: Ranges = field(default_factory=dict)
    chosen: dict[str, list[Record]] = field(default_factory=dict)
    """This maps each protocol to the settings that were chosen by it, by dotted key."""

    @property
    def first(self) -> Record:
        """Return the first trial of a search behind it."""
        return (self.searches or self.trainings)[0][0]


def tunings_of(results: Results) -> list[Tuning]:
    """List the tunings behind the latest winners' runs, and those of the searches that have no run."""
    searches = results.trials_by_search()
    entries = results.studies.merged("searches")
    by_cell: dict[tuple[Any, ...], list[Series]] = defaultdict(list)
    for series in joined(results, latest_winners(results, [series for series in results.series if series.space])):
        by_cell[series.place, series.method, series.first["variant"], str(series.space)].append(series)
    tunings = [_behind(series, searches, entries) for series in by_cell.values()]
    tunings = [tuning for tuning in tunings if tuning.searches or tuning.trainings]

    with_runs = {trials[0]["search_id"] for tuning in tunings for trials in tuning.searches}
    for repeated in repeats({key: trials for key, trials in searches.items() if key not in with_runs}):
        tunings.append(_without_runs(repeated, results))
    for tuning in tunings:
        tuning.ranges = _ranges(tuning, entries)
    return sorted(tunings, key=lambda tuning: (tuning.place, method_order(tuning.method), tuning.space))


def _behind(all_series: list[Series], searches: dict[str, list[Record]], entries: dict[str, Entry]) -> Tuning:
    """Gather the searches behind one cell's series, of which there is one for each protocol."""
    first = all_series[0]
    search_ids = [run["search_id"] for series in all_series for run in series.stored_runs]
    for search_id in set(search_ids):
        if training := entries.get(search_id, {}).get("training"):
            search_ids.append(training["search_id"])
    tuning = Tuning(first.place, first.method, "", series=all_series)
    for trials in (trials for search_id, trials in searches.items() if search_id in search_ids):
        is_for_it = first.place in places_in(trials[0]) and searched_method(trials) in (first.method, ANY_METHOD)
        (tuning.searches if is_for_it else tuning.trainings).append(trials)
        tuning.space = trials[-1]["space"]
    for series in all_series:
        texts = dict.fromkeys(run["settings"] for run in series.stored_runs)
        tuning.chosen[series.tuned_on or HELD_OUT] = [flat(read_settings(text)) for text in texts]
    return tuning


def _without_runs(repeated: list[list[Record]], results: Results) -> Tuning:
    """Make the tuning of a search's repeats whose winners, if they have any, were not run."""
    trials = repeated[0]
    winners = filter(None, (results.outcome_of(each[0]["search_id"]) for each in repeated))
    chosen = {HELD_OUT: [flat(read_settings(winner["params"])) for winner in winners]}
    return Tuning(Place.of(trials[0]), searched_method(trials), trials[-1]["space"], repeated, chosen=chosen)


def _ranges(tuning: Tuning, entries: dict[str, Entry]) -> Ranges:
    """Return the ranges of a tuning's own searches, and those of the training that it took from others."""
    ranges: Ranges = {}
    for trials in (*tuning.trainings, *tuning.searches):
        is_own_method = searched_method(trials) in (tuning.method, ANY_METHOD)
        for key, spans in _ranges_in(entries.get(trials[0]["search_id"], {})).items():
            if is_own_method or not key.startswith("boundary."):
                known = ranges.setdefault(key, [])
                known += [span for span in spans if span not in known]
    # Open-dev may have chosen a boundary for which no search was made. Its seeds' choices show what it varied.
    by_seed = tuning.chosen.get(OPEN_DEV, [])
    for key in by_seed[0] if by_seed and not tuning.searches else ():
        if key.startswith("boundary.") and any(settings.get(key) != by_seed[0][key] for settings in by_seed):
            ranges.setdefault(key, [])
    return ranges


def _ranges_in(entry: Entry) -> Ranges:
    """Read the ranges from a search's entry in `study.json`. An older one has only those of its first method."""
    ranges: Ranges = defaultdict(list)
    for of_method in entry.get("ranges", {}).values():
        for key, spans in of_method.items():
            ranges[key] += [span for span in spans if span not in ranges[key]]
    if "ranges" not in entry:
        for key, value in (entry.get("values") or {}).items():
            if isinstance(value, dict) and value.keys() & {"low", "choices"} and key != "reused":
                ranges[key] = [value]
    return ranges
