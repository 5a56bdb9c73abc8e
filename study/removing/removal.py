"""Removing a selection. One write of `study.json` decides it, so a kill leaves all of it or none."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

import optuna
import yaml

from study.data.place import Place
from study.execute.progress import PROGRESS
from study.plan.runs import Run
from study.plan.searches import ANY_METHOD, search_name
from study.removing.selection import Selection
from study.searching.journal import JOURNAL, open_journal
from study.store.reader import Record
from study.store.settings import read_settings
from study.store.writer import StudyWriter
from trainers.common.files import writing
from trainers.settings import Settings


def remove(store: StudyWriter, selection: Selection) -> None:
    run_ids, manifest = {run["run_id"] for run in selection.runs}, store.manifest
    runs = [run for name in ("runs", "failures") for run in store.records(name) if run["run_id"] not in run_ids]
    trials = [trial for trial in store.records("trials") if trial["search_id"] not in selection.searches]
    gone_trials = [trial for own in selection.searches.values() for trial in own]
    # Neither holds a result: the journal is refilled from `trials/`.
    _forget_in_journal(store, set(selection.searches))
    with writing(store.folder / PROGRESS):
        (store.folder / PROGRESS).unlink(missing_ok=True)

    # A name that nothing uses any more may stand for something else, such as an edited module.
    freed = set(_names_used(selection.runs, gone_trials)) - set(_names_used(runs, trials))
    groups = {run["group_id"] for run in selection.runs} - {run["group_id"] for run in runs}
    digests = [digest for digest, sizes in manifest["datasets"].items() if f"dataset '{sizes['name']}'" in freed]
    for section, keys in {"inputs": freed, "seeds": groups, "datasets": digests}.items():
        manifest[section] = {key: value for key, value in manifest[section].items() if key not in keys}
    files = [*(f"data/{digest}.arrow" for digest in digests), *_winners_files(store, selection)]
    manifest["removed"] = {"run_id": sorted(run_ids), "search_id": sorted(selection.searches), "files": files}
    store.save_manifest()
    store.finish_removal()


def _names_used(runs: Iterable[Record], trials: Iterable[Record]) -> Iterator[str]:
    """As keys of `inputs` in `study.json`."""
    for run in map(Run.of, runs):
        yield f"recipe of {run}"
        yield from _inputs_used(run.dataset, run.settings)
    for trial in trials:
        yield from (f"space of the {search_name(method, Place.of(trial))}" for method in (trial["method"], ANY_METHOD))
        yield from _inputs_used(trial["dataset"], Settings.model_validate_json(trial["params"]))


def _inputs_used(dataset: str, settings: Settings) -> Iterator[str]:
    yield f"dataset '{dataset}'"
    yield from (f"model '{name}'" for name in settings.models)
    yield from (f"module '{name}'" for name in settings.parts.own_modules)


def _winners_files(store: StudyWriter, selection: Selection) -> Iterator[str]:
    """Those that only these searches wrote. A file that the user has edited stays."""

    def recipes(rows: Iterable[Record]) -> list[tuple[str, Record]]:
        return [(f"{row['space']}-trial{row['number']}", read_settings(row["params"])) for row in rows]

    rows = store.records("winners") + store.records("trials")
    going = recipes(row for row in rows if row["search_id"] in selection.searches)
    staying = recipes(row for row in rows if row["search_id"] not in selection.searches)
    for name, content in store.recipes().items():
        with suppress(yaml.YAMLError, KeyError, TypeError):
            written = yaml.safe_load(content)
            settings = read_settings(json.dumps({key: written[key] for key in Settings.model_fields}))
            if (written["name"], settings) in going and (written["name"], settings) not in staying:
                yield f"recipes/{name}"


def _forget_in_journal(store: StudyWriter, search_ids: set[str]) -> None:
    if not search_ids or not (store.folder / JOURNAL).exists():
        return
    storage = open_journal(store.folder)
    with writing(store.folder / JOURNAL):
        for each in storage.get_all_studies():
            if each.user_attrs.get("search_id", each.study_name) in search_ids:
                optuna.delete_study(study_name=each.study_name, storage=storage)
