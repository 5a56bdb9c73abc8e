"""`--log`: each message and its answer, as a line of JSON."""

import fcntl
import json
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from study.model.prediction import Prediction
from study.text import warn
from trainers.common.files import writing
from trainers.errors import BadInput

Log = Callable[[list[Prediction], str], object]
"""A log takes predictions, and the digest of the model that gave them."""


def message_log(path: Path | None) -> Log:
    """Check that the log can be written, and return a function that appends predictions to it.

    Without a path, the function does nothing.
    """
    if path is None:
        return lambda predictions, model: None
    if path.suffix.lower() != ".jsonl":
        raise BadInput("The log is JSON Lines. Give --log a name that ends in .jsonl.")

    def log(predictions: list[Prediction], model: str) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        rows = (
            {"time": now, "text": each.text, "predicted": each.intent, "confidence": each.confidence, "model": model}
            for each in predictions
        )
        try:
            _append(path, "".join(f"{json.dumps(row)}\n" for row in rows).encode())
        except OSError as error:
            warn(f"Cannot write {path}: {error.strerror}. The answer was still given.")

    with writing(path):
        _append(path, b"")
    return log


def _append(path: Path, lines: bytes) -> None:
    """Append all of the lines to the file, or none of them if the write fails."""
    # Opened each time, so that it can be moved away, and readable only by its owner.
    with open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # Servers may share a log, and one must not take back another's lines.
        fcntl.flock(file, fcntl.LOCK_EX)
        size = os.fstat(file.fileno()).st_size
        # A kill may have left half a line.
        if lines and size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            lines = b"\n" + lines
        try:
            while lines:
                lines = lines[file.write(lines) :]
        except OSError:
            with suppress(OSError):
                file.truncate(size)
            raise
