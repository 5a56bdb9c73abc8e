"""A study's files in object storage. An object is there whole or not at all, so nothing needs renaming."""

import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from study.store import lease
from study.store.bucket_client import BucketClient
from study.store.disk import Disk
from study.store.files import MANIFEST, Files
from study.text import warn
from trainers.common.cache_location import writable_cache_folder
from trainers.common.keys import key_of
from trainers.errors import BadInput, WorkFailed

_READS_AT_ONCE, _SECONDS_TO_SEND_BACK = 32, 15


class Bucket(Files):
    folder: str

    def __init__(self, url: str) -> None:
        self.folder, self._root = url, url.partition("://")[2]
        self._client, self._leases = BucketClient(url, lambda: self.while_waiting()), f"{self._root}/.leases"
        self._lease: lease.Lease | None = None
        self._sizes: dict[str, int] = {}
        self._fetched: dict[str, dict[str, int]] = {}

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def read(self, name: str) -> bytes:
        # Only a result is sure to have the size that it had when it was listed.
        size = self._sizes.pop(name, None)
        return self._client.get(f"{self._root}/{name}", size if name.endswith(".arrow") else None)

    def read_all(self, names: Sequence[str]) -> Iterable[bytes | None]:
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            return list(pool.map(self.read_if_there, names))

    def names(self, under: str = "") -> list[str]:
        listed = (info for info in self._client.listing(f"{self._root}/{under}".rstrip("/")) if info.is_file)
        sizes = {info.path.removeprefix(f"{self._root}/"): info.size for info in listed}
        self._sizes |= sizes
        return sorted(name for name in sizes if "/." not in f"/{name}")

    def exists(self, name: str) -> bool:
        return self._client.exists(f"{self._root}/{name}")

    def write(self, name: str, content: bytes | memoryview | str, private: bool = False) -> None:
        """The bucket's own rules say who may read it."""
        self._sizes.pop(name, None)
        self._client.put(f"{self._root}/{name}", content.encode() if isinstance(content, str) else content, self._check)

    def delete(self, name: str) -> None:
        self._client.delete(f"{self._root}/{name}", self._check)

    def _check(self) -> None:
        if self._lease:
            self._lease.check()

    def is_empty(self) -> bool:
        return not self.names()

    @property
    def _local(self) -> Disk:
        return Disk(writable_cache_folder() / "buckets" / key_of(self.folder) / self.folder.rpartition("/")[2])

    @contextmanager
    def locked(self) -> Iterator[None]:
        (own := self._local.folder.parent).mkdir(0o700, parents=True, exist_ok=True)
        if Disk(own).is_locked():
            raise self.in_use()
        with Disk(own).locked():
            if not (held := lease.Lease(self._client, self._leases, own / ".lease")).take():
                raise self.in_use()
            self._lease, self._fetched = held, {}
            try:
                shutil.rmtree(self._local.folder, ignore_errors=True)
                self._local.folder.mkdir()
                yield
            finally:
                self._client.give_up_retrying(_SECONDS_TO_SEND_BACK)
                try:
                    self._send_back()
                except (WorkFailed, BadInput):
                    # None of these holds a result, and whatever has stopped the work is the better message.
                    warn(f"The log did not reach {self.folder}. Until the next command, it is in {self._local.folder}.")
                held.give_back()

    def is_locked(self) -> bool:
        return any(
            time.time() - at < lease.SECONDS for at in lease.times_of_leases(self._client, self._leases).values()
        )

    def on_disk(self, name: str) -> Path:
        if name not in self._fetched:
            for each in [name] if self.exists(name) else self.names(name):
                self._local.write(each, self.read(each))
            self._fetched[name] = self._times_on_disk(name)
        return self._local.folder / name

    def _times_on_disk(self, name: str) -> dict[str, int]:
        names = [name] if self._local.exists(name) else self._local.names(name)
        return {each: (self._local.folder / each).stat().st_mtime_ns for each in names}

    def _send_back(self) -> None:
        for name, before in self._fetched.items():
            for each, _ in self._times_on_disk(name).items() - before.items():
                self.write(each, self._local.read(each))

    @contextmanager
    def drafted(self) -> Iterator[Path]:
        with self.locked(), tempfile.TemporaryDirectory() as draft:
            yield Path(draft)
            Disk(Path(draft)).copy_to(self)

    def version(self, number: int) -> str:
        return f"{self.folder}.v{number}"

    def version_numbers(self) -> list[int]:
        """Asked for one by one, as the rights may not allow listing what lies beside the study."""
        found: list[int] = []
        with suppress(BadInput):
            while self._client.exists(f"{self._root}.v{len(found) + 1}/{MANIFEST}"):
                found.append(len(found) + 1)
        return found
