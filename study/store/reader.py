"""Reading study folders. It needs no lock, as no file is ever half written under its own name."""

import json
from collections import defaultdict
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
_KEY_COLUMNS = {"trials": ("search_id", "number"), "winners": ("search_id", "trials_asked", "time_limit", "revision")}


def files_in(folder: StudyFolder | Files) -> Files:
    """Return the `Files` for a study's location, which is a local folder or the URL of a bucket."""
    if isinstance(folder, Files):
        return folder
    folder = study_folder(folder)
    if isinstance(folder, Path):
        return Disk(folder)
    from study.store.bucket import Bucket

    return Bucket(folder)


class Study:
    """It reads one study, and gives its tables and manifest in today's format."""

    def __init__(self, folder: StudyFolder | Files) -> None:
        self.files = files_in(folder)
        self.folder = self.files.folder
        self.manifest = self._read_manifest()
        if self.manifest["format"] == 1:
            self.manifest = upgraded_manifest(self.manifest, self.records)

    def _read_manifest(self) -> Record:
        """Read `study.json`, and add the sections that it lacks. Refuse one that is missing, damaged or too new."""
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
        """Return the digests that the `dataset`, `model` or `module` of this name has had in the study.

        Only a merged study has several.
        """
        digests = set()
        for section in SECTIONS:
            for entry in self.manifest[section].values():
                digests.add(entry["inputs"][kind].get(name))
        digests.discard(None)
        if kind == "dataset":
            digests.update(digest for digest, entry in self.manifest["datasets"].items() if entry["name"] == name)
        return digests

    def table(self, name: str, run_ids: Collection[str] | None = None) -> pa.Table:
        """Read one of the study's tables with today's columns: all its rows, or only those of these runs."""
        files = []
        for stem, file in self.files_of(name).items():
            if run_ids is None or stem == MERGED or stem in run_ids:
                files.append(file)
        table = _concatenated(name, self.read_tables(files))
        table = self.without_removed(name, table)
        table = upgraded_rows(name, table, self.manifest["searches"])
        if name == "winners":
            table = _concatenated(name, [table, unstored_winners(self.manifest["searches"], table, self.records)])
        if run_ids is None:
            return table
        return table.filter(pc.field("run_id").isin(pa.array(run_ids, pa.string())))

    def files_of(self, table: str) -> dict[str, str]:
        """Return the names of a table's Arrow files, by their stems."""
        names = (name for name in self.files.names(table) if name.endswith(".arrow") and name.count("/") == 1)
        return {name.partition("/")[2].removesuffix(".arrow"): name for name in names}

    def read_tables(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """Yield the table in each of these Arrow files. Skip a file that is not there."""
        for name, content in zip(names, self.files.read_all(names), strict=True):
            if content is not None:
                yield self._parse_table(name, content)

    def _parse_table(self, name: str, content: bytes) -> pa.Table:
        """Parse an Arrow file's content. Refuse a damaged one, and say how to compute it anew."""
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
        """Return the study's copy of the user's dataset that has this digest, or None if it has none."""
        return next(self.read_tables([f"data/{digest}.arrow"]), None)

    def without_removed(self, name: str, table: pa.Table) -> pa.Table:
        """Drop the rows that `study.json` lists as removed, as a kill may have left their files."""
        column = "search_id" if name in _KEY_COLUMNS else "run_id"
        removed = self.manifest.get("removed", {}).get(column)
        if not removed:
            return table
        return table.filter(~pc.field(column).isin(removed))

    def records(self, name: str) -> list[Record]:
        """Read one of the study's tables as a dictionary for each row."""
        return self.table(name).to_pylist()

    def recipes(self) -> dict[str, bytes]:
        """Return the content of each file under `recipes/`, by name. `NAME.yaml` comes before `NAME-2.yaml`."""
        removed = self.manifest.get("removed", {}).get("files", ())
        names = [name for name in self.files.names("recipes") if name not in removed]
        names.sort(key=lambda name: Path(name).stem)
        contents = zip(names, self.files.read_all(names), strict=True)
        return {name.removeprefix("recipes/"): content for name, content in contents if content is not None}

    def stored_dataset(self, name: str, digest: str) -> Dataset:
        """Rebuild a user's dataset from the study's copy of its rows. Refuse if there is no copy."""
        copy = self.copy_of_rows(digest)
        if copy is None:
            raise BadInput(f"{self.folder} has no copy of the rows of '{name}'. Use the study that ran it.")
        rows_by_split = defaultdict(list)
        for stored in copy.to_pylist():
            row = Row(
                stored["text"], stored["label"], stored["row"], stored.get("added", 0), stored.get("picked", False)
            )
            rows_by_split[stored["split"]].append(row)
        train, dev, test = (rows_by_split[split] for split in SPLITS)
        entry = self.manifest["datasets"][digest]
        return Dataset(name, train, dev, test, True, tuple(entry["made"]), (), entry.get("out_of_scope_intent"))


class Studies:
    """It reads several studies as one. Where two of them hold a run or trial, the first study's counts."""

    def __init__(self, folders: Sequence[StudyFolder]) -> None:
        self.members = [Study(folder) for folder in folders or default_folders()]
        self.conflicts: dict[str, list[Conflict]] = {}
        """It has the conflicts of each table that has been read."""

    def records(self, name: str) -> list[Record]:
        """Return the rows of a table from all the studies, each row once. Warn if the studies differ in a result."""
        keys = _KEY_COLUMNS.get(name, ("run_id",))
        unique: dict[tuple[Any, ...], tuple[Record, StudyFolder]] = {}
        conflicts = self.conflicts[name] = []
        for study in self.members:
            for record in study.records(name):
                identity = tuple(record[key] for key in keys)
                first, folder = unique.setdefault(identity, (record, study.folder))
                if differ(name, first, record):
                    conflicts.append(Conflict(first, folder, record, study.folder))
        for message in describe_conflicts(name, conflicts):
            warn(message)
        records = [record for record, _ in unique.values()]
        return with_one_params_a_group(records) if name == "runs" else records

    def of_runs(self, name: str, run_ids: Collection[str]) -> pa.Table:
        """Return these runs' rows of `predictions` or `curves`.

        A run's rows come from the first study that has them, and whose scores for the run are those that count.
        """
        wanted = set(run_ids)
        if len(self.members) == 1:
            return self.members[0].table(name, wanted)
        tables = []
        first_scores: dict[str, Record] = {}
        for study in self.members:
            agreeing = set()
            for run in study.table("runs", wanted).select(["run_id", *RESULT_COLUMNS["runs"]]).to_pylist():
                first = first_scores.setdefault(run["run_id"], run)
                if not differ("runs", first, run):
                    agreeing.add(run["run_id"])
            table = study.table(name, agreeing)
            tables.append(table)
            wanted -= set(table["run_id"].unique().to_pylist())
        return _concatenated(name, tables)

    def merged(self, section: str) -> Record:
        """Join one section of all the studies' manifests. Where two have a key, the later study's entry counts."""
        entries: Record = {}
        for study in self.members:
            entries |= study.manifest[section]
        return entries

    def groups(self) -> dict[str, Entry]:
        """Return the entry of each group by its id, from the study that asked for the most seeds of it."""
        ids_and_entries = []
        for study in self.members:
            ids_and_entries += study.manifest["groups"].items()
        return dict(sorted(ids_and_entries, key=lambda item: item[1]["seeds"]))


def default_folders() -> list[Path]:
    """Return the current folder if it is a study, or else all studies under `studies/`."""
    if Path("study.json").is_file():
        return [Path()]
    if folders := sorted(path.parent for path in DEFAULT_ROOT.glob("*/study.json")):
        return folders
    raise BadInput(f"There is no study under {DEFAULT_ROOT}/. Name a study's folder, or run `study search`.")


def _concatenated(name: str, tables: Iterable[pa.Table]) -> pa.Table:
    """Join parts of the table of this name into one that has all of today's columns."""
    # A file from before a column was added reads as null there.
    return pa.concat_tables([SCHEMAS[name].empty_table(), *tables], promote_options="default").combine_chunks()
