"""A node's store of computed tensors: filled once, checked before use, and bounded in size."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from filelock import FileLock, Timeout

from trainers.common.cache_location import cache_folder, cache_limit
from trainers.common.files import write_atomically, writing

_TALLY = "bytes-stored"


@dataclass(frozen=True)
class CacheEntry:
    tensors: dict[str, torch.Tensor]
    notes: dict[str, Any] = field(default_factory=dict)


class Cache:
    """An entry is `KEY.safetensors`, and `KEY.json` with its notes and checksum, which is written last."""

    def __init__(self, folder: Path | None = None, limit: int | None = None) -> None:
        self.folder = (folder or cache_folder()) / "tensors"
        self.limit = cache_limit() if limit is None else limit

    def get(self, key: str, make: Callable[[], CacheEntry], store: bool = True) -> CacheEntry:
        """The entry, memory-mapped. Of several processes that miss at once, one makes it."""
        with writing(self.folder):
            lock = self._lock(key).acquire()
        with lock:
            return self.find(key) or (self._write(key, make()) if store else make())

    def get_unless_busy(self, key: str, make: Callable[[], CacheEntry]) -> CacheEntry | None:
        """Like `get`, but gives None at once if another process is at this entry."""
        with writing(self.folder):
            try:
                lock = self._lock(key).acquire(blocking=False)
            except Timeout:
                return None
        with lock:
            return self.find(key) or self._write(key, make())

    def _lock(self, key: str) -> FileLock:
        # Its entries may hold the tokens of customers' messages.
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        return FileLock(self.folder / "locks" / key)

    def find(self, key: str) -> CacheEntry | None:
        marker, path = self.folder / f"{key}.json", self.folder / f"{key}.safetensors"
        try:
            record = json.loads(marker.read_bytes())
            if record["checksum"] != _checksum(path, record["notes"]):
                return None
            os.utime(marker)
            return CacheEntry(safetensors.torch.load_file(path), record["notes"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def _write(self, key: str, entry: CacheEntry) -> CacheEntry:
        path = self.folder / f"{key}.safetensors"
        content = safetensors.torch.save({name: t.cpu().contiguous() for name, t in entry.tensors.items()})
        record = json.dumps({"checksum": zlib.crc32(content, _notes_checksum(entry.notes)), "notes": entry.notes})
        self._reserve(len(content) + len(record))
        # The checksum shows up an entry that a power cut has damaged, so there is no need to wait for the disk.
        write_atomically(path, content, synced=False)
        write_atomically(self.folder / f"{key}.json", record, synced=False)
        return CacheEntry(safetensors.torch.load_file(path), json.loads(json.dumps(entry.notes)))

    def _reserve(self, needed: int) -> None:
        """Add so many bytes to the tally of what is stored, and make room if that passes the limit.

        Measuring thousands of files at each write would take longer than the write. The tally is too high once files
        have been deleted, which only brings the next measuring forward.
        """
        tally = self.folder / _TALLY
        with writing(tally), self._lock(_TALLY):
            try:
                total = int(tally.read_text()) + needed
            except (FileNotFoundError, ValueError):
                total = None
            if total is None or total > self.limit:
                total = self._make_room(needed)
            tally.write_text(str(total))

    def _make_room(self, needed: int) -> int:
        """Drop what was used longest ago, and return the size of the rest with the needed bytes.

        A process that has a dropped file mapped keeps its view.
        """
        entries: dict[str, dict[Path, os.stat_result]] = defaultdict(dict)
        for path in self.folder.glob("*.*"):
            with suppress(FileNotFoundError):
                entries[path.name.lstrip(".").split(".")[0]][path] = path.stat()
        total = needed + sum(stat.st_size for files in entries.values() for stat in files.values())
        for key in sorted(entries, key=lambda key: max(stat.st_mtime_ns for stat in entries[key].values())):
            if total <= self.limit:
                break
            with suppress(Timeout), self._lock(key).acquire(blocking=False):
                for path, stat in entries[key].items():
                    path.unlink(missing_ok=True)
                    total -= stat.st_size
        return total


def _notes_checksum(notes: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(notes).encode())


def _checksum(path: Path, notes: dict[str, Any]) -> int:
    checksum = _notes_checksum(notes)
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
