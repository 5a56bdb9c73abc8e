"""Removing a selection. One write of `study.json` decides it, so a kill leaves all of it or none."""

import json
import re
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


class Removal:
    def __init__(self, store: StudyWriter, selection: Selection) -> None:
        self.store, self.selection, self.run_ids = store, selection, {run["run_id"] for run in selection.runs}
        runs = [
            run for name in ("runs", "failures") for run in store.records(name) if run["run_id"] not in self.run_ids
        ]
        trials = [trial for trial in store.records("trials") if trial["search_id"] not in selection.searches]
        gone_trials = [trial for own in selection.searches.values() for trial in own]
        # A name that nothing uses any more may stand for something else, such as an edited module.
        freed = set(_names_used(selection.runs, gone_trials)) - set(_names_used(runs, trials))
        groups = {run["group_id"] for run in selection.runs} - {run["group_id"] for run in runs}
        digests = {
            digest for digest, sizes in store.manifest["datasets"].items() if f"dataset '{sizes['name']}'" in freed
        }
        self._freed = {"inputs": freed, "seeds": groups, "datasets": digests}
        copies = [name for digest in sorted(digests) if (store.folder / (name := f"data/{digest}.arrow")).exists()]
        self._files = dict.fromkeys(_winners_files(store, selection), "A winner's recipe")
        self._files |= dict.fromkeys(copies, "The study's copy of your rows")

    def lines(self) -> Iterator[str]:
        yield from self.selection.lines()
        yield from (f"{what}: {name}" for name, what in self._files.items())

    def carry_out(self) -> None:
        store, searches = self.store, sorted(self.selection.searches)
        # Neither holds a result: the journal is refilled from `trials/`.
        _forget_in_journal(store, set(searches))
        with writing(store.folder / PROGRESS):
            (store.folder / PROGRESS).unlink(missing_ok=True)
        for section, keys in self._freed.items():
            store.manifest[section] = {key: value for key, value in store.manifest[section].items() if key not in keys}
        store.manifest["removed"] = {"run_id": sorted(self.run_ids), "search_id": searches, "files": list(self._files)}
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
    """Those that only these searches wrote. A file that the user has edited or renamed stays."""

    def recipes(rows: Iterable[Record]) -> list[tuple[str, Record]]:
        return [(f"{row['space']}-trial{row['number']}", read_settings(row["params"])) for row in rows]

    rows = store.records("winners") + store.records("trials")
    going = recipes(row for row in rows if row["search_id"] in selection.searches)
    staying = recipes(row for row in rows if row["search_id"] not in selection.searches)
    for name, content in store.recipes().items():
        with suppress(yaml.YAMLError, KeyError, TypeError):
            written = yaml.safe_load(content)
            settings = read_settings(json.dumps({key: written[key] for key in Settings.model_fields}))
            is_as_written = (
                re.search(r"-trial\d+(-\d+)?\.yaml$", name) and b"#" not in content and "overrides" not in written
            )
            if is_as_written and (written["name"], settings) in going and (written["name"], settings) not in staying:
                yield f"recipes/{name}"


def _forget_in_journal(store: StudyWriter, search_ids: set[str]) -> None:
    if not search_ids or not (store.folder / JOURNAL).exists():
        return
    storage = open_journal(store.folder)
    with writing(store.folder / JOURNAL):
        for each in storage.get_all_studies():
            if each.user_attrs.get("search_id", each.study_name) in search_ids:
                optuna.delete_study(study_name=each.study_name, storage=storage)
