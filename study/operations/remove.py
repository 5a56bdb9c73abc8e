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
    def __init__(self, store: StudyWriter, selection: Selection) -> None:
        self.store, self.selection, self.run_ids = store, selection, {run["run_id"] for run in selection.runs}
        staying = {
            r["group_id"] for t in ("runs", "failures") for r in store.records(t) if r["run_id"] not in self.run_ids
        }
        # A name that nothing uses any more may stand for something else, such as an edited module.
        self._freed = {"groups": store.manifest["groups"].keys() - staying, "searches": set(selection.searches)}
        used = {
            digest
            for section, gone in self._freed.items()
            for key, entry in store.manifest[section].items()
            for digest in entry["inputs"]["dataset"].values()
            if key not in gone
        }
        digests = self._freed["datasets"] = store.manifest["datasets"].keys() - used
        copies = [name for digest in sorted(digests) if store.files.exists(name := f"data/{digest}.arrow")]
        self._files = dict.fromkeys(_winners_files(store, selection), "A winner's recipe")
        self._files |= dict.fromkeys(copies, "The study's copy of your rows")

    def lines(self) -> Iterator[str]:
        yield from self.selection.lines()
        yield from (f"{what}: {name}" for name, what in self._files.items())

    def carry_out(self) -> None:
        store, searches = self.store, sorted(self.selection.searches)
        # Neither holds a result: the journal is refilled from `trials/`.
        forget(store.files.on_disk(JOURNAL), searches)
        store.files.delete(PROGRESS)
        for section, keys in self._freed.items():
            store.manifest[section] = {key: value for key, value in store.manifest[section].items() if key not in keys}
        store.manifest["removed"] = {"run_id": sorted(self.run_ids), "search_id": searches, "files": list(self._files)}
        store.save_manifest()
        store.finish_removal()


def _winners_files(store: StudyWriter, selection: Selection) -> Iterator[str]:
    """Those that only these searches wrote. A file that the user has edited or renamed stays."""

    def is_among(name: str, settings: Record, rows: list[Record]) -> bool:
        space = str(space_of(RecipeName(name)))
        # In a table, a row's space ends with its line's variant, which a recipe's name lacks.
        own = (row for row in rows if f"{row['space']}/".startswith(f"{space}/"))
        return any(read_settings(row["params"]) == settings for row in own)

    rows = store.records("winners") + store.records("trials")
    going = [row for row in rows if row["search_id"] in selection.searches]
    staying = [row for row in rows if row["search_id"] not in selection.searches]
    for name, content in store.recipes().items():
        with suppress(yaml.YAMLError, KeyError, TypeError):
            written = yaml.safe_load(content)
            settings = read_settings(json.dumps({key: written[key] for key in Settings.model_fields}))
            recipe = str(written["name"])
            has_its_names = re.search(r"-trial\d+(-\d+)?\.yaml$", name) and re.search(r"-trial\d+$", recipe)
            is_as_written = has_its_names and b"#" not in content and "overrides" not in written
            if is_as_written and is_among(recipe, settings, going) and not is_among(recipe, settings, staying):
                yield f"recipes/{name}"
