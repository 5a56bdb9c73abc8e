"""Optuna's journal in a study folder."""

import json
from pathlib import Path

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

from trainers.common.files import write_atomically, writing

JOURNAL = "optuna.journal"


class _NoLock:
    """The study's lock already makes this the only writer. Optuna's own would outlive a killed driver."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def open_journal(folder: Path) -> JournalStorage:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    path = folder / JOURNAL
    with writing(path):
        _drop_damaged_end(path)
        return JournalStorage(JournalFileBackend(str(path), lock_obj=_NoLock()))  # type: ignore[arg-type]


def _drop_damaged_end(path: Path) -> None:
    """Optuna would append to a half-written line. Ended trials that this drops come back from `trials/`."""
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    for index, line in enumerate(lines):
        try:
            whole = line.endswith(b"\n") and "op_code" in json.loads(line)
        except (ValueError, TypeError):
            whole = False
        if not whole:
            write_atomically(path, b"".join(lines[:index]))
            return
