"""Which runs and searches `study remove` is asked for."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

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
    runs: list[Record]
    """Failed ones too."""
    searches: dict[str, list[Record]]
    """Their trials, by id."""

    def lines(self) -> Iterator[str]:
        groups = defaultdict(list)
        for run in sorted(self.runs, key=lambda run: (Place.of(run), run["method"], run["recipe"], run["seed"])):
            groups[f"{run['method']} ({run['recipe']}) on {Place.of(run)}"].append(run["seed"])
        for name, seeds in groups.items():
            yield f"{count(len(seeds), 'run')} of {name}: seed {first_few(seeds, 10)}"
        for first, *others in self.searches.values():
            where = f"{Place.of(first)}, seed {first['seed']}"
            methods = first_few(sorted({trial["method"] for trial in (first, *others)}), 4)
            yield f"The search in {first['space']} on {where}: {count(1 + len(others), 'trial')} of {methods}"


def selected(study: Study, request: RemoveRequest) -> Selection:
    """All conditions must hold. A search goes with its last runs, unless those are named by their ids."""
    if not (request.recipe or request.method or request.run or request.search):
        raise BadInput("Say what to remove, with --recipe, --method, --run or --search. `study report` has the names.")
    all_runs, searches = study.records("runs") + study.records("failures"), _trials_by_search(study)
    shown = {run["group_id"]: (s.recipe, s.full_recipe) for s in Results([study.folder]).series for run in [s.first]}
    # Each run and each search, with the names that it answers to for each option.
    candidates: list[tuple[Record | str, dict[str, set[Any]]]] = []
    for run in all_runs:
        names = {"recipe": {run["recipe"], *shown[run["group_id"]]}, "run": {run["run_id"]}}
        candidates.append((run, _names(run, [run], searches.get(run["search_id"], [])) | names))
    for search_id, trials in searches.items():
        if not any(run["search_id"] == search_id for run in all_runs):
            candidates.append((search_id, _names(trials[0], trials, trials) | {"recipe": set(), "run": set()}))
    for option, wanted in _conditions(request, {name for _, names in candidates for name in names["recipe"]}).items():
        _refuse_absent(study.folder, option, wanted, {name for _, names in candidates for name in names[option]})
        candidates = [(each, names) for each, names in candidates if names[option].intersection(wanted)]
    runs = [each for each, _ in candidates if isinstance(each, dict)]
    run_ids = {run["run_id"] for run in runs}
    going = {each for each, _ in candidates if isinstance(each, str)}
    if not request.run:
        going |= {run["search_id"] for run in runs} - {r["search_id"] for r in all_runs if r["run_id"] not in run_ids}
    return Selection(runs, {search_id: trials for search_id, trials in searches.items() if search_id in going})


def all_on(study: Study, datasets: Collection[str]) -> Selection:
    """With the searches that have no trial yet."""
    runs = [run for table in ("runs", "failures") for run in study.records(table) if run["dataset"] in datasets]
    entries, trials = study.manifest["searches"].items(), _trials_by_search(study)
    return Selection(
        runs,
        {
            key: trials[key]
            for key, entry in entries
            if entry["inputs"]["dataset"].keys() & {*datasets} or entry["place"]["dataset"] in datasets
        },
    )


def _trials_by_search(study: Study) -> dict[str, list[Record]]:
    searches = defaultdict(list)
    for trial in study.records("trials"):
        searches[trial["search_id"]].append(trial)
    return searches


def _names(row: Record, own: list[Record], trials: list[Record]) -> dict[str, set[Any]]:
    methods = {each["method"] for each in own}
    return {
        **{name: {value} for name, value in Place.of(row)._asdict().items()},
        "method": methods if len(methods) == 1 else set(),
        "search": {trial["space"] for trial in trials},
    }


def _conditions(request: RemoveRequest, recipes: set[str]) -> dict[str, list[Any]]:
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
    if absent := [value for value in wanted if value not in offered]:
        listed = first_few([shlex.quote(str(value)) for value in sorted(offered)], 10) or "none"
        raise BadInput(
            f"Nothing in {folder} matches {flag(option)} {absent[0]}, so nothing was removed. It has: {listed}."
        )
