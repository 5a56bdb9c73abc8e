"""Removing a selection. One write of `study.json` decides it, so a kill leaves all of it or none."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

import yaml

from search_spaces.recipe_name import RecipeName
from study.execute.progress import PROGRESS
from study.operations.selection import Selection
from study.searching.proposing.journal import JOURNAL, forget
from study.store.entries import space_of
from study.store.reader import Record
from study.store.settings import read_settings
from study.store.writer import StudyWriter
from trainers.settings import Settings


class Removal:
    """A removal finds all that goes with a selection. Nothing changes until it is carried out."""

    def __init__(self, store: StudyWriter, selection: Selection) -> None:
        self._store = store
        self._selection = selection
        self._run_ids = {run["run_id"] for run in selection.runs}
        self._freed_keys = _freed_keys(store, self._run_ids, set(selection.searches))
        self._file_kinds = dict.fromkeys(_winners_files(store, selection), "A winner's recipe")
        for digest in sorted(self._freed_keys["datasets"]):
            name = f"data/{digest}.arrow"
            if store.files.exists(name):
                self._file_kinds[name] = "The study's copy of your rows"

    def lines(self) -> Iterator[str]:
        """Yield lines that list all that would be removed."""
        yield from self._selection.lines()
        for name, kind in self._file_kinds.items():
            yield f"{kind}: {name}"

    def carry_out(self) -> None:
        """Name all that goes in `study.json`, and then delete it."""
        store = self._store
        search_ids = sorted(self._selection.searches)
        # Neither holds a result: the journal is refilled from `trials/`.
        forget(store.files.on_disk(JOURNAL), search_ids)
        store.files.delete(PROGRESS)
        for section, freed in self._freed_keys.items():
            store.manifest[section] = {key: entry for key, entry in store.manifest[section].items() if key not in freed}
        store.manifest["removed"] = {
            "run_id": sorted(self._run_ids),
            "search_id": search_ids,
            "files": list(self._file_kinds),
        }
        store.save_manifest()
        store.finish_removal()


def _freed_keys(store: StudyWriter, run_ids: set[str], search_ids: set[str]) -> dict[str, set[str]]:
    """Return, by section of `study.json`, the keys that nothing uses once these runs and searches are gone.

    Their names may then stand for something else, such as an edited module.
    """
    all_runs = store.records("runs") + store.records("failures")
    groups_in_use = {run["group_id"] for run in all_runs if run["run_id"] not in run_ids}
    freed = {"groups": store.manifest["groups"].keys() - groups_in_use, "searches": search_ids}
    datasets_in_use: set[str] = set()
    for section, freed_in_section in freed.items():
        for key, entry in store.manifest[section].items():
            if key not in freed_in_section:
                datasets_in_use.update(entry["inputs"]["dataset"].values())
    freed["datasets"] = store.manifest["datasets"].keys() - datasets_in_use
    return freed


def _winners_files(store: StudyWriter, selection: Selection) -> Iterator[str]:
    """Yield the files in `recipes/` that only the selected searches wrote. An edited or renamed one is left out."""
    rows = store.records("winners") + store.records("trials")
    going = [row for row in rows if row["search_id"] in selection.searches]
    staying = [row for row in rows if row["search_id"] not in selection.searches]
    for file_name, content in store.recipes().items():
        with suppress(yaml.YAMLError, KeyError, TypeError):
            recipe = yaml.safe_load(content)
            if not _looks_untouched(file_name, content, recipe):
                continue
            if _is_from(recipe, going) and not _is_from(recipe, staying):
                yield f"recipes/{file_name}"


def _looks_untouched(file_name: str, content: bytes, recipe: Record) -> bool:
    """Say whether a recipe still has the names that a search gives it, and neither a comment nor an override."""
    has_file_name = re.search(r"-trial\d+(-\d+)?\.yaml$", file_name) is not None
    has_recipe_name = re.search(r"-trial\d+$", str(recipe["name"])) is not None
    return has_file_name and has_recipe_name and b"#" not in content and "overrides" not in recipe


def _is_from(recipe: Record, rows: list[Record]) -> bool:
    """Say whether one of these trials or winners has the recipe's space and its settings."""
    settings = read_settings(json.dumps({key: recipe[key] for key in Settings.model_fields}))
    space = str(space_of(RecipeName(str(recipe["name"]))))
    # In a table, a row's space ends with its line's variant, which a recipe's name lacks.
    in_its_space = [row for row in rows if f"{row['space']}/".startswith(f"{space}/")]
    return any(read_settings(row["params"]) == settings for row in in_its_space)
