"""Which of a folder's tables hold which split: `train.csv`, or shards as Hugging Face stores them."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from study.data.dataset import split_named
from study.data.readers.layouts.languages import chosen_language
from study.data.readers.ledger import data_files
from study.data.readers.sheets import READERS
from study.data.readers.source import Source
from study.text import first_few
from trainers.errors import BadInput

SplitFiles = dict[str, list[Path]]

# train, train-00000-of-00002, and the same with the dataset's name before it or a hash after it.
_SHARD = re.compile(r"(?P<name>.+-)??(?P<split>[a-z]+)(?:-(?P<index>\d+)-of-(?P<total>\d+)(?:-[0-9a-f]+)?)?")


class _Shard(NamedTuple):
    """A shard is one of the files that hold a split."""

    path: Path
    series: tuple[str, str, int]
    """The shards of one split have these in common: the dataset's name, the format, and how many they are."""
    place: str


def plain_files(source: Source) -> SplitFiles:
    """Find files such as `train.csv`. An archive counts only for a split that has no plain file."""
    if not source.path.is_dir():
        return {}
    archive_suffixes = (*(suffix + ".gz" for suffix in READERS), ".zip")
    files = _files_by_split(source.path, archive_suffixes) | _files_by_split(source.path, tuple(READERS))
    return {split: [path] for split, path in files.items()} if "train" in files else {}


def _files_by_split(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    """Find the file of each split among those with these suffixes. Refuse two files of one split."""
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        stem, dot, rest = path.name.lower().partition(".")
        split = split_named(stem)
        if not split or dot + rest not in suffixes:
            continue
        if split in files:
            raise BadInput(f"It has both {files[split].name} and {path.name}. Keep one of them.")
        files[split] = path
    return files


def shards(source: Source) -> tuple[Path, SplitFiles] | None:
    """Find the one folder, at any depth, that has a training split. Give it with each split's files in order."""
    by_folder: dict[Path, dict[str, list[_Shard]]] = defaultdict(lambda: defaultdict(list))
    for path in data_files(source.path):
        if located := _as_shard(path, source.path):
            folder, split, shard = located
            by_folder[folder][split].append(shard)
    folders = [folder for folder, splits in by_folder.items() if "train" in splits]
    if not folders:
        return None
    folder = _chosen(source, folders)
    for split, of_split in by_folder[folder].items():
        _check_series(source, split, of_split)
    return folder, {split: [shard.path for shard in of_split] for split, of_split in by_folder[folder].items()}


def _as_shard(path: Path, top: Path) -> tuple[Path, str, _Shard] | None:
    """Return a file's dataset folder, its split and its shard, or None if its path names no split."""
    name = Path(path.name.lower().removesuffix(".gz"))
    if name.suffix not in READERS:
        return None
    match = _SHARD.fullmatch(name.stem)
    split = match and split_named(match["split"])
    folders_split = split_named(path.parent.name) if path.parent != top else None
    # Only generated names have a prefix: covid-test.csv may be an intent's file.
    if match and split and (not match["name"] or match["total"] or name.suffix == ".parquet"):
        series = (match["name"] or "", name.suffix, int(match["total"] or 0))
        folder = path.parent.parent if folders_split == split else path.parent
        return folder, split, _Shard(path, series, match["index"] or "")
    if folders_split and name.name not in ("dataset_info.json", "state.json"):
        return path.parent.parent, folders_split, _Shard(path, ("", name.suffix, 0), name.stem)
    return None


def _chosen(source: Source, folders: list[Path]) -> Path:
    """Choose among a dataset's configurations, which are often its languages."""
    if len(folders) == 1:
        return folders[0]
    by_name = {folder.name: folder for folder in folders}
    if not source.columns.language or len(by_name) < len(folders):
        names = first_few([folder.relative_to(source.path) for folder in folders])
        raise BadInput(f"It has several datasets: {names}. Name the folder of one, or choose with --language.")
    chosen = by_name[chosen_language(source, list(by_name), lambda: "")]
    for folder in folders:
        if folder not in (chosen, source.path):
            source.ledger.settle_files(path for path in data_files(folder) if not path.is_relative_to(chosen))
    return chosen


def _check_series(source: Source, split: str, of_split: list[_Shard]) -> None:
    """Refuse two copies of a split, as an upload leaves them, and name a split that is not whole."""
    by_place: dict[str, _Shard] = {}
    for shard in of_split:
        first = of_split[0] if shard.series != of_split[0].series else by_place.setdefault(shard.place, shard)
        if first != shard:
            raise BadInput(f"It has both {first.path.name} and {shard.path.name}. Keep one of them.")
    total = of_split[0].series[2]
    if len(of_split) < total:
        source.warnings.append(f"It has only {len(of_split)} of the {total} files of {split}.")
