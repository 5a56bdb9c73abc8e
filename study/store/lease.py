"""One writer at a time in a bucket, whose client offers no lock and no write that fails if a file exists.

A driver writes a file of its own, and then lists the others'. A listing shows all earlier writes, so of two that come
at once, at least one sees the other, and steps back. The holder writes its file again every few seconds. Ages are
measured by the store's clock alone.
"""

import random
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

from study.store.bucket_client import BucketClient
from study.text import warn
from trainers.errors import BadInput, MachineFault, WorkFailed

SECONDS = 24.0
# As shares of that. The rest is for a write that is under way, and for a store's times being whole seconds.
_RENEWED_AFTER = 1 / 8
_TRUSTED_FOR = 1 / 2


def times_of_leases(client: BucketClient, folder: str) -> dict[str, float]:
    """Return when each lease file in this folder was last written, by the store's clock."""
    return {info.path: info.mtime.timestamp() for info in client.listing(folder) if info.is_file}


class _Taken(Exception):
    """Another driver has taken over the lease."""


class Lease:
    """A lease is the right to write a study in a bucket. It lapses unless its holder renews it."""

    def __init__(self, client: BucketClient, folder: str, record: Path) -> None:
        """Prepare a lease in this folder of the bucket.

        The local file `record` names this machine's last lease. The caller holds a lock on it, so that lease's driver
        has ended.
        """
        self.client = client
        self.folder = folder
        self.record = record
        # This is the path of the lease's own file.
        self._own = ""
        self._renewed = (0.0, 0.0)
        self._is_lost = False
        self._renewing = threading.Lock()
        self._ended = threading.Event()

    def take(self) -> bool:
        """Take the lease and keep renewing it. Return False if another driver proves to be alive, after a wait."""
        ended_lease = self.record.read_text() if self.record.exists() else ""
        first_seen: dict[str, float] = {}
        while True:
            own_path = f"{self.folder}/{uuid.uuid4()}"
            self.record.write_text(own_path)
            self._own = own_path
            self._renewed = _now()
            self.client.put(own_path, b"study")
            others = times_of_leases(self.client, self.folder)
            # The time of the file that was just written tells the store's clock.
            now = others.pop(own_path, None)
            recent = {path: at for path, at in others.items() if path != ended_lease and (now or at) - at < SECONDS}
            if now and not recent:
                break
            self.client.delete(own_path)
            if recent and not first_seen:
                warn(f"Another command was just working in {self.client.url}. Waiting to see whether it still is.")
            for path, written_at in recent.items():
                first_seen.setdefault(path, written_at)
                if written_at > first_seen[path]:
                    return False
            time.sleep(random.uniform(0.5, 1) * _RENEWED_AFTER * SECONDS)
        # A driver that was only held up finds its file gone, and stops.
        for path in others:
            self.client.delete(path)
        threading.Thread(target=self._keep, daemon=True).start()
        return True

    def check(self) -> None:
        """Raise if another driver has taken over, as it may after a pause or an outage. Call it before each write."""
        if self._age > _TRUSTED_FOR * SECONDS:
            self._renew()
        if self._is_lost:
            raise MachineFault(f"Another command has taken over {self.client.url}, so this one stops.")

    def give_back(self) -> None:
        """Stop renewing the lease, and delete its file if the store can be reached."""
        self._ended.set()
        self.client.give_up_retrying()
        with self._renewing, suppress(WorkFailed, BadInput):
            self.client.delete(self._own)

    @property
    def _age(self) -> float:
        """Return the seconds since the last renewal, by whichever of the two clocks gives more."""
        return max(now - then for now, then in zip(_now(), self._renewed, strict=True))

    def _keep(self) -> None:
        """Renew the lease every few seconds, until it is given back or lost. This runs in a thread of its own."""
        while not self._ended.wait(_RENEWED_AFTER * SECONDS) and not self._is_lost:
            # A fault may pass, as when the user logs in again. If not, the next write meets it too, and reports it.
            with suppress(WorkFailed, BadInput, KeyboardInterrupt):
                self._renew()

    def _renew(self) -> None:
        """Write the lease's file again until it is fresh, or until it is found that another driver has taken over."""
        with self._renewing:
            while not (self._is_lost or self._ended.is_set()):
                began = _now()
                try:
                    self.client.put(self._own, b"study", self._refuse_if_taken)
                except _Taken:
                    self._is_lost = True
                    return
                if self._age > _TRUSTED_FOR * SECONDS:
                    self._is_lost = set(times_of_leases(self.client, self.folder)) != {self._own}
                self._renewed = began
                if self._age <= _TRUSTED_FOR * SECONDS:
                    return

    def _refuse_if_taken(self) -> None:
        """Raise `_Taken` if the lease is old and its file is gone. Writing the file anew would hide that takeover.

        It is called before each attempt, as an outage may begin within a write.
        """
        if self._age > _TRUSTED_FOR * SECONDS and not self.client.exists(self._own):
            raise _Taken


def _now() -> tuple[float, float]:
    """Read two clocks, as the first stands still while a machine sleeps, and the second may be set back."""
    return time.monotonic(), time.time()
