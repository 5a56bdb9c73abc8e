"""Writing a study. One driver does at a time."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from study.data.dataset import Dataset
from study.options import StudyFolder
from study.store.files import MANIFEST
from study.store.reader import Record, Study, files_in
from study.store.schemas import FORMAT, MERGED, SCHEMAS
from study.store.settings import same_recipe
from trainers.errors import BadInput


class StudyWriter(Study):
    """It writes a study as well as reading it. Get one from `open_for_writing`, which holds the lock."""

    def write(self, name: str, stem: str, rows: list[Record] | Mapping[str, Any] | pa.Table) -> None:
        """Write rows of the table `name` to its Arrow file with this stem. `rows` may also be columns by name."""
        schema = SCHEMAS[name]
        table = pa.Table.from_pylist(rows, schema) if isinstance(rows, list) else pa.table(rows, schema)
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="zstd" if len(table) > 1 else None)
        with pa.ipc.new_file(sink, schema, options=options) as file:
            file.write_table(table)
        self.files.write(f"{name}/{stem}.arrow", memoryview(sink.getvalue()), private=name == "data")

    def write_recipe(self, name: str, recipe: str | bytes) -> None:
        """Write a recipe's file under `recipes/`, unless the same recipe is there already.

        If another recipe has this file's name, this one gets `-2`, `-3` and so on. None is ever replaced.
        """
        content = recipe.encode() if isinstance(recipe, str) else recipe
        wanted = Path("recipes", name)
        path = wanted
        number = 1
        while (existing := self.files.read_if_there(path.as_posix())) is not None:
            if same_recipe(existing, content):
                return
            number += 1
            path = wanted.with_stem(f"{wanted.stem}-{number}")
        self.files.write(path.as_posix(), content)

    def save_manifest(self) -> None:
        """Write the manifest to `study.json`."""
        self.files.write(MANIFEST, json.dumps(self.manifest, indent=1))

    def finish_removal(self) -> None:
        """Delete what `study.json` lists as removed. It can be repeated after a kill."""
        removed = self.manifest.get("removed")
        if not removed:
            return
        run_ids = set(removed["run_id"])
        search_prefixes = tuple(f"{search_id}-" for search_id in removed["search_id"])
        # A run's own row goes first, so that other programs never see a run without its predictions.
        for name in ("runs", "failures", "predictions", "curves", "winners", "trials"):
            for stem, file in self.files_of(name).items():
                if stem == MERGED:
                    self._remove_from_merged(name, file)
                elif stem in run_ids or stem.startswith(search_prefixes):
                    self.files.delete(file)
        # Only files that are found here, as someone else may have written `study.json`.
        for file in self.files.names("recipes") + self.files.names("data"):
            if file in removed["files"]:
                self.files.delete(file)
        del self.manifest["removed"]
        self.save_manifest()

    def _remove_from_merged(self, name: str, file: str) -> None:
        """Write a table's merged file again without the removed rows, or delete it if no row is left."""
        kept = self.without_removed(name, next(self.read_tables([file])))
        if len(kept):
            self.write(name, MERGED, pa.concat_tables([SCHEMAS[name].empty_table(), kept], promote_options="default"))
        else:
            self.files.delete(file)

    def keep_dataset(self, dataset: Dataset) -> None:
        """Record a dataset's sizes, and copy a user's rows, so that the study can be exported after a move."""
        lengths = []
        for _, rows in dataset.splits():
            lengths += [len(row.text.split()) for row in rows]
        entry = {
            "name": dataset.name,
            "made": dataset.made,
            "intents": len(dataset.intents),
            **{split: len(rows) for split, rows in dataset.splits()},
            "most_words": max(lengths),
            "mean_words": sum(lengths) / len(lengths),
        }
        if dataset.out_of_scope_intent:
            entry["out_of_scope_intent"] = dataset.out_of_scope_intent
        self.manifest["datasets"][dataset.digest] = entry
        if not dataset.is_users_file:
            return
        copy = []
        for split, rows in dataset.splits():
            copy += [{"split": split, "row": row.number, **row._asdict()} for row in rows]
        # The same rows may come from other files now.
        is_kept = self.files.exists(f"data/{dataset.digest}.arrow")
        if not is_kept or _origins(self.stored_dataset(dataset.name, dataset.digest)) != _origins(dataset):
            self.write("data", dataset.digest, copy)


def _origins(dataset: Dataset) -> list[tuple[int, bool]]:
    """List the marks `added` and `picked` of each row, which say where it came from."""
    return [(row.added, row.picked) for _, rows in dataset.splits() for row in rows]


@contextmanager
def open_for_writing(folder: StudyFolder) -> Iterator[StudyWriter]:
    """Lock a study, or begin one in an empty folder, and yield its writer. Finish any removal that was cut off."""
    files = files_in(folder)
    if files.exists(MANIFEST):
        # This refuses a damaged or newer study before the lock is taken.
        Study(files)
    elif not files.is_empty():
        raise BadInput(f"{folder} is not empty, and is not a study. Choose a new folder.")
    with files.locked():
        if not files.exists(MANIFEST):
            files.write(MANIFEST, json.dumps({"format": FORMAT}))
        store = StudyWriter(files)
        store.finish_removal()
        yield store
