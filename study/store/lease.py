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
_RENEWED_AFTER, _TRUSTED_FOR = 1 / 8, 1 / 2


def times_of_leases(client: BucketClient, folder: str) -> dict[str, float]:
    return {info.path: info.mtime.timestamp() for info in client.listing(folder) if info.is_file}


class _Taken(Exception):
    pass


class Lease:
    def __init__(self, client: BucketClient, folder: str, record: Path) -> None:
        """`record` names this machine's last lease. The caller holds a lock on it, so that one's driver has ended."""
        self.client, self.folder, self.record = client, folder, record
        self._own, self._renewed, self._is_lost = "", (0.0, 0.0), False
        self._renewing, self._ended = threading.Lock(), threading.Event()

    def take(self) -> bool:
        """False if another driver is alive. It waits to see whether one is."""
        dead, seen = self.record.read_text() if self.record.exists() else "", dict[str, float]()
        while True:
            self.record.write_text(own := f"{self.folder}/{uuid.uuid4()}")
            self._own, self._renewed = own, _now()
            self.client.put(own, b"study")
            now = (others := times_of_leases(self.client, self.folder)).pop(own, None)
            alive = {path: at for path, at in others.items() if path != dead and (now or at) - at < SECONDS}
            if now and not alive:
                break
            self.client.delete(own)
            if alive and not seen:
                warn(f"Another command was just working in {self.client.url}. Waiting to see whether it still is.")
            if any(at > seen.setdefault(path, at) for path, at in alive.items()):
                return False
            time.sleep(random.uniform(0.5, 1) * _RENEWED_AFTER * SECONDS)
        # A driver that was only held up finds its file gone, and stops.
        for path in others:
            self.client.delete(path)
        threading.Thread(target=self._keep, daemon=True).start()
        return True

    def check(self) -> None:
        """Before each write. After a pause or an outage, another driver may have taken over."""
        if self._age > _TRUSTED_FOR * SECONDS:
            self._renew()
        if self._is_lost:
            raise MachineFault(f"Another command has taken over {self.client.url}, so this one stops.")

    def give_back(self) -> None:
        self._ended.set()
        self.client.give_up_retrying()
        with self._renewing, suppress(WorkFailed, BadInput):
            self.client.delete(self._own)

    @property
    def _age(self) -> float:
        return max(now - then for now, then in zip(_now(), self._renewed, strict=True))

    def _keep(self) -> None:
        while not self._ended.wait(_RENEWED_AFTER * SECONDS) and not self._is_lost:
            # A fault may pass, as when the user logs in again. If not, the next write meets it too, and reports it.
            with suppress(WorkFailed, BadInput, KeyboardInterrupt):
                self._renew()

    def _renew(self) -> None:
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
        """Before each attempt, as an outage may begin within a write. Writing the file anew would hide a takeover."""
        if self._age > _TRUSTED_FOR * SECONDS and not self.client.exists(self._own):
            raise _Taken


def _now() -> tuple[float, float]:
    """The first clock stands still while a machine sleeps, and the second may be set back."""
    return time.monotonic(), time.time()
