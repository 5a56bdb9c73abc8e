"""Writing a study folder. One driver does at a time, and holds a lock that dies with it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock, Timeout

from study.data.dataset import Dataset
from study.store.reader import Record, Study, read_file
from study.store.schemas import FORMAT, MERGED, SCHEMAS
from study.store.settings import same_recipe
from trainers.common.files import is_empty, write_atomically, writing
from trainers.errors import BadInput

LOCK = ".lock"


class StudyWriter(Study):
    def write(self, name: str, stem: str, rows: list[Record] | Mapping[str, Any] | pa.Table) -> None:
        """`rows` may also be columns by name."""
        schema = SCHEMAS[name]
        table = pa.Table.from_pylist(rows, schema) if isinstance(rows, list) else pa.table(rows, schema)
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="zstd" if len(table) > 1 else None)
        with pa.ipc.new_file(sink, schema, options=options) as file:
            file.write_table(table)
        write_atomically(self.folder / name / f"{stem}.arrow", memoryview(sink.getvalue()), private=name == "data")

    def write_recipe(self, name: str, recipe: str | bytes) -> Path:
        """If another recipe has this file's name, this one gets `-2`, `-3` and so on. None is ever replaced."""
        content = recipe.encode() if isinstance(recipe, str) else recipe
        path = wanted = self.folder / "recipes" / name
        number = 1
        with writing(wanted):
            while path.exists():
                if same_recipe(path.read_bytes(), content):
                    return path
                number += 1
                path = wanted.with_stem(f"{wanted.stem}-{number}")
        write_atomically(path, content)
        return path

    def save_manifest(self) -> None:
        write_atomically(self.folder / "study.json", json.dumps(self.manifest, indent=1))

    def finish_removal(self) -> None:
        """Delete what `study.json` lists as removed. It can be repeated after a kill."""
        if not (removed := self.manifest.get("removed")):
            return
        run_ids, of_searches = set(removed["run_id"]), tuple(f"{one}-" for one in removed["search_id"])
        # A run's own row goes first, so that other programs never see a run without its predictions.
        for name in ("runs", "failures", "predictions", "curves", "winners", "trials"):
            for path in (self.folder / name).glob("[!.]*.arrow"):
                if path.stem == MERGED and len(kept := self.without_removed(name, read_file(path))):
                    self.write(
                        name, MERGED, pa.concat_tables([SCHEMAS[name].empty_table(), kept], promote_options="default")
                    )
                elif path.stem == MERGED or path.stem in run_ids or path.stem.startswith(of_searches):
                    with writing(path):
                        path.unlink()
        # Only files that are found here, as someone else may have written `study.json`.
        for path in (path for name in ("recipes", "data") for path in (self.folder / name).glob("*")):
            if f"{path.parent.name}/{path.name}" in removed["files"]:
                with writing(path):
                    path.unlink()
        del self.manifest["removed"]
        self.save_manifest()

    def keep_dataset(self, dataset: Dataset) -> None:
        """Record its sizes, and copy a user's rows, so that the study can be exported after a move."""
        lengths = [len(row.text.split()) for _, rows in dataset.splits() for row in rows]
        self.manifest["datasets"][dataset.digest] = {
            "name": dataset.name,
            "made": dataset.made,
            "intents": len(dataset.intents),
            **{split: len(rows) for split, rows in dataset.splits()},
            "most_words": max(lengths),
            "mean_words": sum(lengths) / len(lengths),
        }
        if not dataset.own:
            return
        copy = [
            {"split": split, "row": row.number, **row._asdict()} for split, rows in dataset.splits() for row in rows
        ]
        # The same rows may come from other files now.
        path = self.folder / "data" / f"{dataset.digest}.arrow"
        if not path.exists() or _origins(self.own_dataset(dataset.name, dataset.digest)) != _origins(dataset):
            self.write("data", dataset.digest, copy)


def _origins(dataset: Dataset) -> list[tuple[int, bool]]:
    return [(row.added, row.picked) for _, rows in dataset.splits() for row in rows]


@contextmanager
def open_for_writing(folder: Path) -> Iterator[StudyWriter]:
    manifest = folder / "study.json"
    if manifest.exists():
        Study(folder)
    elif not is_empty(folder):
        raise BadInput(f"{folder} is not empty, and is not a study. Choose a new folder.")
    with writing(folder / LOCK):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            # `study status` holds the lock for an instant, to see whether it is free.
            lock = FileLock(folder / LOCK).acquire(timeout=0.5)
        except Timeout:
            raise BadInput(
                f"Another command is working in {folder}. Watch it with `study status`, or choose another --out."
            ) from None
    with lock:
        if not manifest.exists():
            write_atomically(manifest, json.dumps({"format": FORMAT}))
        store = StudyWriter(folder)
        store.finish_removal()
        yield store


def is_being_written(folder: Path) -> bool:
    try:
        with FileLock(folder / LOCK, blocking=False):
            return False
    except Timeout:
        return True
    except OSError:
        return False
