"""Putting a model's files into a folder, which stays the user's: it may be a mount point, or have files of their own.

The files go to `.new` inside it, the description last, and then move up. From then on, readers take the new model,
wherever each file has got to. So a kill leaves one whole model, and the next export finishes or drops what it left.
"""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from study.model.folder.description import Description, read_description
from study.model.folder.layout import DESCRIPTION, DRAFT, Files, located
from study.text import first_few
from trainers.common.files import is_empty, write_atomically, writing
from trainers.common.keys import file_digest
from trainers.errors import BadInput

_FIX = "Give --to a new folder"


def refuse_replacing(folder: Path) -> None:
    """Refuse a folder unless it is new or empty, or its model is as `export` wrote it."""
    with writing(folder):
        if is_empty(folder) and not located(folder, DESCRIPTION).exists():
            return
        try:
            read_description(folder)
        except BadInput:
            raise BadInput(f"{folder} holds something other than an exported model. {_FIX}.") from None
        content = json.loads(located(folder, DESCRIPTION).read_bytes())
        digests = content.get("digests", {})
        digests_now = {}
        for name in digests:
            if name == DESCRIPTION:
                digests_now[name] = _digest_of_description(content)
            elif located(folder, name).is_file():
                digests_now[name] = file_digest(located(folder, name))
    edited = [name for name in sorted(digests_now) if digests_now[name] != digests[name]]
    if edited:
        raise BadInput(f"In {folder}, {first_few(edited)} changed after the export. {_FIX}, or move that away.")


def install(folder: Path, description: Description, files: Files) -> list[str]:
    """Write a model into a folder, in place of any earlier one. Return warnings for the user."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            refuse_replacing(folder)
            _finish_draft(folder)
            unlisted = sorted(files.keys() - _listed_files(folder))
            warnings = [_set_aside(folder / name) for name in unlisted if (folder / name).exists()]
            for name, content in files.items():
                write_atomically(folder / DRAFT / name, b"" if isinstance(content, dict) else content)
                if isinstance(content, dict):
                    _write_weights(folder / DRAFT / name, content)
            digests = {name: file_digest(folder / DRAFT / name) for name in files}
            described = description.model_dump(mode="json") | {"digests": digests}
            digests[DESCRIPTION] = _digest_of_description(described)
            write_atomically(folder / DRAFT / DESCRIPTION, json.dumps(described, indent=1))
        finally:
            _finish_draft(folder)
            os.close(lock)
    return warnings


@contextmanager
def kept_still(folder: Path) -> Iterator[Path]:
    """Lock a model's folder for reading, and yield its path. Neither an export nor a moved link then changes it."""
    folder = folder.resolve() if folder.is_symlink() else folder
    with ExitStack() as opened:
        # If it is no folder, whoever reads it says so.
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            opened.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_SH)
        yield folder


def _write_weights(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """Write arrays over an empty file, keep its mode, and sync it. safetensors does neither of the last two."""
    mode = path.stat().st_mode
    try:
        safetensors.numpy.save_file(arrays, path)
    except safetensors.SafetensorError as error:
        raise OSError(str(error)) from error
    path.chmod(mode)
    with path.open("rb") as file:
        os.fsync(file.fileno())


def _finish_draft(folder: Path) -> None:
    """Move a complete draft into place, or drop an incomplete one."""
    if (folder / DRAFT / DESCRIPTION).exists():
        new = _listed_files(folder / DRAFT)
        for name in _listed_files(folder) - new - {DESCRIPTION}:
            (folder / name).unlink(missing_ok=True)
        for name in (*(new - {DESCRIPTION}), DESCRIPTION):
            with suppress(FileNotFoundError):
                shutil.copymode(folder / name, folder / DRAFT / name)
            with suppress(FileNotFoundError):
                (folder / DRAFT / name).replace(folder / name)
    shutil.rmtree(folder / DRAFT, ignore_errors=True)


def _listed_files(folder: Path) -> set[str]:
    """Return the files that the description right in this folder lists."""
    path = folder / DESCRIPTION
    if not path.exists():
        return set()
    # Someone else may have written it, so no path counts.
    return {name for name in json.loads(path.read_bytes())["digests"] if Path(name).name == name}


def _set_aside(path: Path) -> str:
    """Rename a file that has no digest in the model, as it may be the user's. Return a warning that says so."""
    kept = path.with_stem(f"{path.stem}.old")
    number = 1
    while kept.exists():
        number += 1
        kept = path.with_stem(f"{path.stem}.old{number}")
    path.rename(kept)
    return f"{path.name} may have been yours, so it is kept as {kept.name}."


def _digest_of_description(content: dict[str, Any]) -> str:
    """Return the digest of `model.json` without its digests, among which this one stands."""
    return hashlib.sha256(json.dumps(content | {"digests": None}, sort_keys=True).encode()).hexdigest()
