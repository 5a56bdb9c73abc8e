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

_READS_AT_ONCE = 32
_SECONDS_TO_SEND_BACK = 15


class Bucket(Files):
    """It keeps a study's files under a URL in S3 or Google Cloud Storage."""

    folder: str

    def __init__(self, url: str) -> None:
        self.folder = url
        self._root = url.partition("://")[2]
        self._client = BucketClient(url, lambda: self.while_waiting())
        self._leases = f"{self._root}/.leases"
        self._lease: lease.Lease | None = None
        self._sizes: dict[str, int] = {}
        # For each name given to `on_disk`, it has the times that its local files had when they were fetched.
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
        """Upload a file, if the lease is still held. `private` is ignored, as the bucket's rules say who may read."""
        self._sizes.pop(name, None)
        if isinstance(content, str):
            content = content.encode()
        self._client.put(f"{self._root}/{name}", content, self._check_lease)

    def delete(self, name: str) -> None:
        self._client.delete(f"{self._root}/{name}", self._check_lease)

    def _check_lease(self) -> None:
        """Raise if this command held the lease, and another has taken it over."""
        if self._lease:
            self._lease.check()

    def is_empty(self) -> bool:
        return not self.names()

    @property
    def _local_copy(self) -> Disk:
        """Return the folder in this machine's cache that holds the files which libraries append to."""
        return Disk(writable_cache_folder() / "buckets" / key_of(self.folder) / self.folder.rpartition("/")[2])

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold a local lock and the bucket's lease. At the end, upload what has changed in the local copy."""
        lock_folder = self._local_copy.folder.parent
        lock_folder.mkdir(0o700, parents=True, exist_ok=True)
        if Disk(lock_folder).is_locked():
            raise self.in_use()
        with Disk(lock_folder).locked():
            new_lease = lease.Lease(self._client, self._leases, lock_folder / ".lease")
            if not new_lease.take():
                raise self.in_use()
            self._lease = new_lease
            self._fetched = {}
            try:
                shutil.rmtree(self._local_copy.folder, ignore_errors=True)
                self._local_copy.folder.mkdir()
                yield
            finally:
                self._client.give_up_retrying(_SECONDS_TO_SEND_BACK)
                try:
                    self._send_back()
                except (WorkFailed, BadInput):
                    # None of these holds a result, and whatever has stopped the work is the better message.
                    local = self._local_copy.folder
                    warn(f"The log did not reach {self.folder}. Until the next command, it is in {local}.")
                new_lease.give_back()

    def is_locked(self) -> bool:
        """Say whether any command has renewed a lease recently enough to count as alive."""
        times = lease.times_of_leases(self._client, self._leases)
        return any(time.time() - renewed_at < lease.SECONDS for renewed_at in times.values())

    def on_disk(self, name: str) -> Path:
        """Download a file or folder into the local copy, once, and return its path there."""
        if name not in self._fetched:
            files = [name] if self.exists(name) else self.names(name)
            for file in files:
                self._local_copy.write(file, self.read(file))
            self._fetched[name] = self._times_on_disk(name)
        return self._local_copy.folder / name

    def _times_on_disk(self, name: str) -> dict[str, int]:
        """Return when this local file, or each file in this local folder, was last changed."""
        names = [name] if self._local_copy.exists(name) else self._local_copy.names(name)
        return {file: (self._local_copy.folder / file).stat().st_mtime_ns for file in names}

    def _send_back(self) -> None:
        """Upload the local files that are new or have changed since they were fetched."""
        for name, times_before in self._fetched.items():
            for file, changed_at in self._times_on_disk(name).items():
                if changed_at != times_before.get(file):
                    self.write(file, self._local_copy.read(file))

    @contextmanager
    def drafted(self) -> Iterator[Path]:
        with self.locked(), tempfile.TemporaryDirectory() as draft:
            yield Path(draft)
            Disk(Path(draft)).copy_to(self)

    def version(self, number: int) -> str:
        return f"{self.folder}.v{number}"

    def version_numbers(self) -> list[int]:
        """List the numbers of the study's earlier versions.

        They are asked for one by one, as the rights may not allow listing what lies beside the study.
        """
        numbers: list[int] = []
        with suppress(BadInput):
            while self._client.exists(f"{self._root}.v{len(numbers) + 1}/{MANIFEST}"):
                numbers.append(len(numbers) + 1)
        return numbers
