"""Which runs and searches `study remove` is asked for."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from study.data.place import Place
from study.options import StudyFolder, flag
from study.reports.recipe_names import recipes_in
from study.reports.results import Results
from study.requests import RemoveRequest
from study.store.reader import Record, Study
from study.text import count, first_few
from trainers.errors import BadInput
from trainers.settings.methods import Method


@dataclass(frozen=True)
class Selection:
    """A selection is the runs and the searches that are to be removed from a study."""

    runs: list[Record]
    """These include failed runs."""
    searches: dict[str, list[Record]]
    """This maps each search's id to its trials."""

    def lines(self) -> Iterator[str]:
        """Yield a line for the runs of each recipe at each place, and one for each search."""
        seeds_by_name = defaultdict(list)
        for run in sorted(self.runs, key=lambda run: (Place.of(run), run["method"], run["recipe"], run["seed"])):
            name = f"{run['method']} ({run['recipe']}) on {Place.of(run)}"
            seeds_by_name[name].append(run["seed"])
        for name, seeds in seeds_by_name.items():
            yield f"{count(len(seeds), 'run')} of {name}: seed {first_few(seeds, 10)}"
        for trials in self.searches.values():
            first = trials[0]
            where = f"{Place.of(first)}, seed {first['seed']}"
            methods = first_few(sorted({trial["method"] for trial in trials}), 4)
            yield f"The search in {first['space']} on {where}: {count(len(trials), 'trial')} of {methods}"


class _Candidate(NamedTuple):
    """A candidate for removal is a run, or a search that has no run."""

    run: Record | None
    search_id: str | None
    values: dict[str, set[Any]]
    """This maps each option of `study remove` to the values that choose this candidate."""


def selected(study: Study, request: RemoveRequest) -> Selection:
    """Return the runs and searches that meet all of the request's conditions, or refuse a value that matches nothing.

    A search goes with its last runs, unless those are named by their ids.
    """
    if not (request.recipe or request.method or request.run or request.search):
        raise BadInput("Say what to remove, with --recipe, --method, --run or --search. `study report` has the names.")
    all_runs = study.records("runs") + study.records("failures")
    trials_by_search = _trials_by_search(study)
    candidates = _candidates(study, all_runs, trials_by_search)
    conditions = _conditions(request, _values_of(candidates, "recipe"))
    for option, wanted in conditions.items():
        _refuse_absent(study.folder, option, wanted, _values_of(candidates, option))
        candidates = [candidate for candidate in candidates if candidate.values[option].intersection(wanted)]

    runs = [candidate.run for candidate in candidates if candidate.run]
    search_ids = {candidate.search_id for candidate in candidates if not candidate.run}
    if not request.run:
        run_ids = {run["run_id"] for run in runs}
        with_runs_left = {run["search_id"] for run in all_runs if run["run_id"] not in run_ids}
        search_ids |= {run["search_id"] for run in runs} - with_runs_left
    searches = {search_id: trials for search_id, trials in trials_by_search.items() if search_id in search_ids}
    return Selection(runs, searches)


def all_on(study: Study, datasets: Collection[str]) -> Selection:
    """Return all runs and searches on any of these datasets, even the searches that have no trial yet."""
    all_runs = study.records("runs") + study.records("failures")
    runs = [run for run in all_runs if run["dataset"] in datasets]
    trials_by_search = _trials_by_search(study)
    searches = {}
    for search_id, entry in study.manifest["searches"].items():
        searched_datasets = {entry["place"]["dataset"], *entry["inputs"]["dataset"]}
        if searched_datasets.intersection(datasets):
            searches[search_id] = trials_by_search.get(search_id, [])
    return Selection(runs, searches)


def _trials_by_search(study: Study) -> dict[str, list[Record]]:
    """Group a study's trials by the id of their search."""
    trials_by_search = defaultdict(list)
    for trial in study.records("trials"):
        trials_by_search[trial["search_id"]].append(trial)
    return trials_by_search


def _candidates(study: Study, runs: list[Record], trials_by_search: dict[str, list[Record]]) -> list[_Candidate]:
    """List a candidate for each run, and one for each search that has no run."""
    shown_recipes = {}
    for series in Results([study.folder]).series:
        shown_recipes[series.first["group_id"]] = {series.recipe, series.full_recipe}
    candidates = []
    for run in runs:
        values = _option_values([run], trials_by_search.get(run["search_id"], []))
        values["recipe"] = {run["recipe"], *shown_recipes[run["group_id"]]}
        values["run"] = {run["run_id"]}
        candidates.append(_Candidate(run, run["search_id"], values))
    with_runs = {run["search_id"] for run in runs}
    for search_id, trials in trials_by_search.items():
        if search_id not in with_runs:
            candidates.append(_Candidate(None, search_id, _option_values(trials, trials)))
    return candidates


def _option_values(rows: list[Record], trials: list[Record]) -> dict[str, set[Any]]:
    """Return, for each option, the values that choose these rows. They are one run, or all trials of a search.

    `trials` are those of the rows' search. No `--method` chooses a search that has tried several.
    """
    values: dict[str, set[Any]] = {option: {value} for option, value in Place.of(rows[0])._asdict().items()}
    methods = {row["method"] for row in rows}
    values["method"] = methods if len(methods) == 1 else set()
    values["search"] = {trial["space"] for trial in trials}
    values["recipe"] = set()
    values["run"] = set()
    return values


def _values_of(candidates: list[_Candidate], option: str) -> set[Any]:
    """Return all values of an option that choose one of these candidates."""
    return {value for candidate in candidates for value in candidate.values[option]}


def _conditions(request: RemoveRequest, recipes: set[str]) -> dict[str, list[Any]]:
    """Return the wanted values of each option that was given. `recipes` are the names that the study has."""
    conditions: dict[str, list[Any]] = {
        "dataset": list(request.dataset),
        "known_ratio": list(request.known_ratio),
        "labeled_ratio": list(request.labeled_ratio),
        "shots": list(request.shots),
        "search": [request.search] if request.search else [],
        "recipe": recipes_in(request.recipe or "", recipes),
        "method": [Method.parse(name).name for name in request.method],
        "run": list(request.run),
    }
    return {option: wanted for option, wanted in conditions.items() if wanted}


def _refuse_absent(folder: StudyFolder, option: str, wanted: list[Any], offered: set[Any]) -> None:
    """Raise `BadInput` if a wanted value of an option is not on offer, and list those that are."""
    absent = [value for value in wanted if value not in offered]
    if absent:
        listed = first_few([shlex.quote(str(value)) for value in sorted(offered)], 10) or "none"
        raise BadInput(
            f"Nothing in {folder} matches {flag(option)} {absent[0]}, so nothing was removed. It has: {listed}."
        )
