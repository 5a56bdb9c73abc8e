"""Reading study folders. It needs no lock, as no file is ever half written under its own name."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from study.data.dataset import SPLITS, Dataset, Row
from study.options import StudyFolder, study_folder
from study.store.conflicts import RESULT_COLUMNS, Conflict, describe_conflicts, differ
from study.store.disk import Disk
from study.store.entries import SECTIONS, Entry
from study.store.files import MANIFEST, Files
from study.store.schemas import FORMAT, MERGED, SCHEMAS
from study.store.upgrade import unstored_winners, upgraded_manifest, upgraded_rows, with_one_params_a_group
from study.text import warn
from trainers.errors import BadInput, refuse_newer_format

DEFAULT_ROOT = Path("studies")
Record = dict[str, Any]
_KEYS = {"trials": ("search_id", "number"), "winners": ("search_id", "trials_asked", "time_limit", "revision")}


def files_in(folder: StudyFolder | Files) -> Files:
    if isinstance(folder, Files):
        return folder
    if isinstance(folder := study_folder(folder), Path):
        return Disk(folder)
    from study.store.bucket import Bucket

    return Bucket(folder)


class Study:
    def __init__(self, folder: StudyFolder | Files) -> None:
        self.files = files_in(folder)
        self.folder = self.files.folder
        self.manifest = self._read_manifest()
        if self.manifest["format"] == 1:
            self.manifest = upgraded_manifest(self.manifest, self.records)

    def _read_manifest(self) -> Record:
        path = self.files.path(MANIFEST)
        try:
            manifest = json.loads(self.files.read(MANIFEST))
            refuse_newer_format(self.folder, manifest["format"], FORMAT)
            return {"commands": [], "datasets": {}, "groups": {}, "searches": {}} | manifest
        except (FileNotFoundError, NotADirectoryError):
            raise BadInput(f"{self.folder} is not a study: it has no study.json. Check the path.") from None
        except BadInput:
            raise
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise BadInput(f"Cannot read {path} ({error}). Restore it from a copy.") from None

    def digests_of(self, kind: str, name: str) -> set[str]:
        """What the `dataset`, `model` or `module` of this name has been here. Only a merge gives several."""
        entries = (entry for section in SECTIONS for entry in self.manifest[section].values())
        found = {entry["inputs"][kind].get(name) for entry in entries} - {None}
        return found | {key for key, d in self.manifest["datasets"].items() if (kind, name) == ("dataset", d["name"])}

    def table(self, name: str, run_ids: Collection[str] | None = None) -> pa.Table:
        files = [
            file for stem, file in self.files_of(name).items() if run_ids is None or stem == MERGED or stem in run_ids
        ]
        table = self.without_removed(name, _joined(name, self.read_tables(files)))
        table = upgraded_rows(name, table, self.manifest["searches"])
        if name == "winners":
            table = _joined(name, [table, unstored_winners(self.manifest["searches"], table, self.records)])
        return table if run_ids is None else table.filter(pc.field("run_id").isin(pa.array(run_ids, pa.string())))

    def files_of(self, table: str) -> dict[str, str]:
        """Their names, by stem."""
        names = (name for name in self.files.names(table) if name.endswith(".arrow") and name.count("/") == 1)
        return {name.partition("/")[2].removesuffix(".arrow"): name for name in names}

    def read_tables(self, names: Sequence[str]) -> Iterator[pa.Table]:
        for name, content in zip(names, self.files.read_all(names), strict=True):
            if content is not None:
                yield self._parsed(name, content)

    def _parsed(self, name: str, content: bytes) -> pa.Table:
        try:
            table = pa.ipc.open_file(pa.py_buffer(content)).read_all()
            table.validate(full=True)
            return table
        except (OSError, pa.ArrowException) as error:
            kind, _, file = name.partition("/")
            fix = f"Remove it and runs/{file}" if kind in ("predictions", "curves") else "Remove it"
            raise BadInput(
                f"{self.files.path(name)} is cut off or damaged ({error}). {fix}, and give the study's command again "
                "to compute it anew."
            ) from None

    def copy_of_rows(self, digest: str) -> pa.Table | None:
        """Of a user's dataset."""
        return next(self.read_tables([f"data/{digest}.arrow"]), None)

    def without_removed(self, name: str, table: pa.Table) -> pa.Table:
        """A removal is done once `study.json` lists it, even if a kill has left its files."""
        column = "search_id" if name in _KEYS else "run_id"
        if not (removed := self.manifest.get("removed", {}).get(column)):
            return table
        return table.filter(~pc.field(column).isin(removed))

    def records(self, name: str) -> list[Record]:
        return self.table(name).to_pylist()

    def recipes(self) -> dict[str, bytes]:
        """The files under `recipes/`, by name. `NAME.yaml` comes before `NAME-2.yaml`."""
        removed = self.manifest.get("removed", {}).get("files", ())
        names = sorted(
            (name for name in self.files.names("recipes") if name not in removed), key=lambda n: Path(n).stem
        )
        contents = zip(names, self.files.read_all(names), strict=True)
        return {name.removeprefix("recipes/"): content for name, content in contents if content is not None}

    def stored_dataset(self, name: str, digest: str) -> Dataset:
        """From the study's copy of a user's rows."""
        if (copy := self.copy_of_rows(digest)) is None:
            raise BadInput(f"{self.folder} has no copy of the rows of '{name}'. Use the study that ran it.")
        stored = copy.to_pylist()
        train, dev, test = (
            [
                Row(r["text"], r["label"], r["row"], r.get("added", 0), r.get("picked", False))
                for r in stored
                if r["split"] == split
            ]
            for split in SPLITS
        )
        entry = self.manifest["datasets"][digest]
        return Dataset(name, train, dev, test, True, tuple(entry["made"]), (), entry.get("out_of_scope_intent"))


class Studies:
    """Several studies read as one. Of a run or trial that two of them hold, the first study's counts."""

    def __init__(self, folders: Sequence[StudyFolder]) -> None:
        self.members = [Study(folder) for folder in folders or default_folders()]
        self.conflicts: dict[str, list[Conflict]] = {}
        """By table, for the tables that have been read."""

    def records(self, name: str) -> list[Record]:
        """Warns if the studies differ in a result."""
        keys = _KEYS.get(name, ("run_id",))
        unique: dict[tuple[Any, ...], tuple[Record, StudyFolder]] = {}
        conflicts = self.conflicts[name] = []
        for study in self.members:
            for record in study.records(name):
                first, folder = unique.setdefault(tuple(record[key] for key in keys), (record, study.folder))
                if differ(name, first, record):
                    conflicts.append(Conflict(first, folder, record, study.folder))
        for message in describe_conflicts(name, conflicts):
            warn(message)
        records = [record for record, _ in unique.values()]
        return with_one_params_a_group(records) if name == "runs" else records

    def of_runs(self, name: str, run_ids: Collection[str]) -> pa.Table:
        """These runs' predictions or curves, each from the first study that has them for the scores that count."""
        wanted, tables = set(run_ids), []
        if len(self.members) == 1:
            return self.members[0].table(name, wanted)
        counted: dict[str, Record] = {}
        for study in self.members:
            runs = study.table("runs", wanted).select(["run_id", *RESULT_COLUMNS["runs"]]).to_pylist()
            here = {run["run_id"] for run in runs if not differ("runs", counted.setdefault(run["run_id"], run), run)}
            tables.append(study.table(name, here))
            wanted -= set(tables[-1]["run_id"].unique().to_pylist())
        return _joined(name, tables)

    def merged(self, section: str) -> Record:
        return {key: value for study in self.members for key, value in study.manifest[section].items()}

    def groups(self) -> dict[str, Entry]:
        """Each with the most seeds that any study asked of it."""
        entries = (item for study in self.members for item in study.manifest["groups"].items())
        return dict(sorted(entries, key=lambda item: item[1]["seeds"]))


def default_folders() -> list[Path]:
    if Path("study.json").is_file():
        return [Path()]
    if found := sorted(path.parent for path in DEFAULT_ROOT.glob("*/study.json")):
        return found
    raise BadInput(f"There is no study under {DEFAULT_ROOT}/. Name a study's folder, or run `study search`.")


def _joined(name: str, tables: Iterable[pa.Table]) -> pa.Table:
    # A file from before a column was added reads as null there.
    return pa.concat_tables([SCHEMAS[name].empty_table(), *tables], promote_options="default").combine_chunks()
