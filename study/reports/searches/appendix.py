"""What a paper's checklist asks of a search: its effort, ranges and chosen values, and the hardware and versions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from statistics import fmean
from typing import Any

from search_spaces.values import as_typed
from study.data.place import Place, percent
from study.reports.provenance import environment
from study.reports.results import Results
from study.reports.searches.budget import core_seconds
from study.reports.searches.names import marks_for, searched_method, shown_value
from study.reports.searches.tunings import Tuning, tunings_of
from study.reports.table import Cell, Column, Table, TableRow, as_block
from study.store.reader import Record
from study.tables import method_name
from study.text import count
from study.tuning import OPEN_DEV

_MOST_VALUES = 3
_EFFORT_COLUMNS = [
    *(Column("", "Sampler", has_words=True), Column("", "Pruner", has_words=True), Column("", "Searches")),
    *(Column("", "Trials"), Column("", "Boundary candidates")),
    *(Column("Core-seconds", "Search"), Column("Core-seconds", "Runs")),
]


def appendix(results: Results) -> list[Table]:
    """Build the tables of the searches' effort, of their ranges and choices, and of the compute and versions."""
    tunings = tunings_of(results)
    if not tunings and not results.series:
        return []
    names = _names(tunings, results)
    of_searches = [_effort(tunings, names, results), _choices(tunings, names)] if tunings else []
    return [*(table for table in of_searches if table.rows), _machines(results)]


def _names(tunings: list[Tuning], results: Results) -> list[str]:
    """Name each tuning by its method, and by its space, sampler and pruner where one method has several."""
    facts = [(tuning.space, tuning.first["sampler"], tuning.first["pruner"]) for tuning in tunings]
    names = []
    for tuning, its_facts in zip(tunings, facts, strict=True):
        alike = [theirs for other, theirs in zip(tunings, facts, strict=True) if other.method == tuning.method]
        telling = [fact for index, fact in enumerate(its_facts) if any(theirs[index] != fact for theirs in alike)]
        names.append(", ".join([results.rename(method_name(tuning.method)), *telling]))
    in_place = [(tuning.place, name) for tuning, name in zip(tunings, names, strict=True)]
    marks = marks_for(in_place, [tuning.first for tuning in tunings])
    return [name + mark for name, mark in zip(names, marks, strict=True)]


def _record(tuning: Tuning, kind: str) -> Record:
    """Return the columns that say which tuning a cell's record is of."""
    how = {"sampler": tuning.first["sampler"], "pruner": tuning.first["pruner"]}
    return {"kind": kind, **tuning.place.columns(), "method": tuning.method, "recipe": tuning.space, **how}


def _effort(tunings: list[Tuning], names: list[str], results: Results) -> Table:
    """Build the table of each tuning's sampler, trials, boundary candidates and core-seconds."""
    rows = []
    for tuning, name in zip(tunings, names, strict=True):
        rows.append(TableRow((str(tuning.place), name), _effort_cells(tuning, results)))
    for _, block in groupby(rows, key=lambda row: row.labels[0]):
        as_block(list(block))
    spaces = ", ".join(dict.fromkeys(tuning.space for tuning in tunings))
    notes = [
        f"Space: {spaces}.",
        "Each search ran this many trials. Each trial compared this many settings of the detector, and tuned the "
        "threshold. A detector with few settings has few candidates.",
        "Core-seconds are totals, and leave out work that was found in the cache.",
    ]
    notes += _borrowed_trainings(tunings, results)
    if any(OPEN_DEV in tuning.chosen for tuning in tunings):
        notes.append("With open-dev, each run tries the boundary candidates again, and its time includes that.")
    if any(tuning.first["jointly"] for tuning in tunings):
        notes.append("A joint search stands in the row of each of its datasets and ratios.")
    return Table("Effort of the searches", ("Data", "Method"), _EFFORT_COLUMNS, rows, notes, names_blocks=True)


def _effort_cells(tuning: Tuning, results: Results) -> list[Cell]:
    """Return a tuning's cells in the table of effort."""

    def number(name: str, values: list[Any]) -> Cell:
        """Return a cell with the least and the largest of these values, and with their mean in its record."""
        if not values:
            return Cell()
        ends = dict.fromkeys(f"{value:,.0f}" for value in (min(values), max(values)))
        return Cell(" to ".join(ends), _record(tuning, "effort") | {"score": name, "mean": fmean(values)})

    trials = [trial for search in tuning.searches for trial in search]
    runs = [run for series in tuning.series for run in series.stored_runs]
    candidates = [trial["boundary_candidates"] for trial in trials if trial["boundary_candidates"]]
    return [
        Cell(tuning.first["sampler"]),
        Cell(tuning.first["pruner"]),
        number("searches", [len(tuning.searches)]),
        number("trials", [len(search) for search in tuning.searches]),
        number("boundary_candidates", candidates) if candidates or not trials else Cell("not recorded"),
        number("search_core_seconds", [_seconds_of_searches(trials, results)]),
        number("run_core_seconds", [_seconds_of_runs(runs)] if runs else []),
    ]


def _borrowed_trainings(tunings: list[Tuning], results: Results) -> list[str]:
    """Return a sentence for each method that searched only its boundary, which says whose training it took."""
    sentences = []
    for tuning in tunings:
        for trials in tuning.trainings[:1]:
            giver = searched_method(trials)
            where = f"at {percent(trials[0]['known_ratio'])} known"
            if giver == tuning.method:
                sentences.append(f"A method's training was chosen {where}, and elsewhere only its boundary.")
            else:
                taker, giver = (results.rename(method_name(method)) for method in (tuning.method, giver))
                sentences.append(f"{taker} searched only its boundary, with the training of {giver} {where}.")
    return list(dict.fromkeys(sentences))


def _seconds_of_searches(trials: list[Record], results: Results) -> float:
    """Add up the core-seconds of these trials, and of their searches' fresh folds."""
    search_ids = {trial["search_id"] for trial in trials}
    winners = [winner for winner in results.winners if winner["search_id"] in search_ids]
    return sum(map(core_seconds, [*trials, *winners]))


def _seconds_of_runs(runs: Iterable[Record]) -> float:
    """Add up the core-seconds of these runs."""
    return sum((run["seconds"] or 0.0) * (run["threads"] or 1) * (run["ranks"] or 1) for run in runs)


def _choices(tunings: list[Tuning], names: list[str]) -> Table:
    """Build the table with a block for each method, a row for each setting, and a column for each place."""
    places = sorted({tuning.place for tuning in tunings})
    by_name: dict[str, dict[Place, Tuning]] = defaultdict(dict)
    for tuning, name in zip(tunings, names, strict=True):
        by_name[name][tuning.place] = tuning
    chosen = [settings for tuning in tunings for of_protocol in tuning.chosen.values() for settings in of_protocol]
    encoders = {settings["model"] for settings in chosen}
    rows = []
    for name, by_place in by_name.items():
        rows += as_block(list(_choice_rows(name, by_place, places, names_encoder=len(encoders) > 1)))
    columns = [Column(place.dataset, percent(place.known_ratio) + place.labelling) for place in places]
    notes = [
        "A column has the values that were chosen at one share of known intents. If seeds chose different values, "
        f"a cell lists them. For more than {_MOST_VALUES} numbers, it gives their range.",
        "The winners' files in the study's recipes/ have all other settings.",
    ]
    if len(encoders) == 1:
        notes.insert(0, f"Encoder: {shown_value('model', encoders.pop())}.")
    if not all(tuning.ranges for tuning in tunings):
        notes.append("Some searches are from a release that did not record their ranges.")
    heads = "Method", "Setting", "Range"
    return Table("Ranges and chosen values", heads, columns, rows, notes, names_blocks=True)


def _choice_rows(
    name: str, by_place: dict[Place, Tuning], places: list[Place], names_encoder: bool
) -> Iterator[TableRow]:
    """Yield the rows of one method's settings. Open-dev chooses only a boundary, and gets rows for that alone."""
    tunings = list(by_place.values())
    keys = dict.fromkeys(key for tuning in tunings for key in tuning.ranges)
    if names_encoder:
        keys["model"] = None
    in_order = sorted(keys, key=lambda key: ("." in key, key.startswith("boundary.")))
    protocols = sorted({tuned_on for tuning in tunings for tuned_on in tuning.chosen})
    for tuned_on in protocols:
        is_open_dev = tuned_on == OPEN_DEV
        for key in in_order:
            is_boundary = key.startswith("boundary.")
            if is_open_dev and len(protocols) > 1 and not is_boundary:
                continue
            spans = [span for tuning in tunings for span in tuning.ranges.get(key, ())]
            searched = "; ".join(dict.fromkeys(_range_text(key, span) for span in spans))
            searched = searched or ("fixed" if key == "model" else "not recorded")
            cells = [_chosen(by_place.get(place), tuned_on, key, searched) for place in places]
            setting = f"{key}, {OPEN_DEV}" if is_open_dev and is_boundary else key
            if spans or any(cell.value for cell in cells):
                yield TableRow((name, setting, searched), cells)


def _range_text(key: str, span: dict[str, Any]) -> str:
    """Write a range in words."""
    if "choices" in span:
        return ", ".join(shown_value(key, choice) for choice in span["choices"])
    return f"{span['low']:g} to {span['high']:g}" + (", log" if span.get("log") else "")


def _chosen(tuning: Tuning | None, tuned_on: str, key: str, searched: str) -> Cell:
    """Return the cell with the values of one setting that a tuning chose by one protocol."""
    values = [settings[key] for settings in tuning.chosen.get(tuned_on, ()) if key in settings] if tuning else []
    if not tuning or not values:
        return Cell()
    are_numbers = all(type(value) in (int, float) for value in values)
    values.sort(key=None if are_numbers else as_typed)
    texts = list(dict.fromkeys(shown_value(key, value) for value in values))
    shown = " / ".join(texts)
    if len(texts) > _MOST_VALUES and are_numbers:
        shown = f"{shown_value(key, min(values))} to {shown_value(key, max(values))}"
    exact = " / ".join(dict.fromkeys(map(as_typed, values)))
    choice = {"tuned_on": tuned_on, "setting": key, "range": searched, "value": exact}
    return Cell(shown, _record(tuning, "choice") | choice)


def _machines(results: Results) -> Table:
    """Build the table of the compute in all, the hardware and the libraries' versions."""
    runs = [run for series in results.series for run in series.runs.values()]
    facts = {}
    if results.trials:
        facts["searches"] = (
            f"{count(len(results.trials), 'trial')}, {_cost(_seconds_of_searches(results.trials, results))}"
        )
    if runs:
        cores = sorted({(run["threads"] or 1) * (run["ranks"] or 1) for run in runs})
        facts["runs"] = f"{count(len(runs), 'run')}, {_cost(_seconds_of_runs(runs))}"
        facts["cores for a run"] = " / ".join(map(str, cores))
        facts["encoder"] = " / ".join(dict.fromkeys(run["model"] for run in runs))
        facts |= environment(runs)
    rows = []
    for name, listed in facts.items():
        # Where runs differ, each value gets a line.
        for number, text in enumerate(listed.split(" / ")):
            cell = Cell(text, {"kind": "environment", "setting": name, "value": text})
            rows.append(TableRow(("" if number else name,), [cell], stored_labels=(name,)))
    notes = ["Times are as measured. Work that found its encoder in the cache did not pay for it again."]
    if any(run["device"] != "cpu" for run in runs):
        notes.append("On a GPU, core-seconds count the CPU cores that a job had beside it.")
    if not runs:
        notes.append("Only runs record the hardware and the versions, and these studies have none.")
    return Table("Compute, hardware and versions", ("Item",), [Column("", "Value", has_words=True)], rows, notes)


def _cost(seconds: float) -> str:
    """Write core-seconds, or core-hours if they are many."""
    return f"{seconds:,.0f} core-seconds" if seconds < 3600 else f"{seconds / 3600:,.1f} core-hours"
