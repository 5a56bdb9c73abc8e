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
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from study.model.folder.description import DESCRIPTION, DRAFT, Description, Files, located, read_description
from study.text import first_few
from trainers.common.files import is_empty, write_atomically, writing
from trainers.common.keys import file_digest
from trainers.errors import BadInput

_FIX = "Give --to a new folder"


def refuse_replacing(folder: Path) -> None:
    """Unless it is new or empty, or its model is as `export` wrote it."""
    with writing(folder):
        if is_empty(folder) and not located(folder, DESCRIPTION).exists():
            return
        try:
            read_description(folder)
        except BadInput:
            raise BadInput(f"{folder} holds something other than an exported model. {_FIX}.") from None
        content = json.loads(located(folder, DESCRIPTION).read_bytes())
        digests = content.get("digests", {})
        found = {
            name: file_digest(path)
            for name in digests.keys() - {DESCRIPTION}
            if (path := located(folder, name)).is_file()
        }
        found |= {DESCRIPTION: _digest_of_description(content)} if DESCRIPTION in digests else {}
    if edited := [name for name in sorted(found) if found[name] != digests[name]]:
        raise BadInput(f"In {folder}, {first_few(edited)} changed after the export. {_FIX}, or move that away.")


def install(folder: Path, description: Description, files: Files) -> list[str]:
    """Returns what the user should be told."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        fcntl.flock(lock := os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
        try:
            refuse_replacing(folder)
            _finish(folder)
            notes = [
                _set_aside(folder / name) for name in sorted(files.keys() - _listed(folder)) if (folder / name).exists()
            ]
            for name, content in files.items():
                write_atomically(folder / DRAFT / name, b"" if isinstance(content, dict) else content)
                if isinstance(content, dict):
                    _fill(folder / DRAFT / name, content)
            digests = {name: file_digest(folder / DRAFT / name) for name in files}
            described = description.model_dump(mode="json") | {"digests": digests}
            digests[DESCRIPTION] = _digest_of_description(described)
            write_atomically(folder / DRAFT / DESCRIPTION, json.dumps(described, indent=1))
        finally:
            _finish(folder)
            os.close(lock)
    return notes


@contextmanager
def kept_still(folder: Path) -> Iterator[Path]:
    """Neither an export into it, nor a link that is moved, changes what is read meanwhile."""
    folder = folder.resolve() if folder.is_symlink() else folder
    with ExitStack() as opened:
        # If it is no folder, whoever reads it says so.
        with suppress(OSError):
            opened.callback(os.close, lock := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
            fcntl.flock(lock, fcntl.LOCK_SH)
        yield folder


def _fill(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """safetensors puts a private file in its place, and does not sync it."""
    mode = path.stat().st_mode
    try:
        safetensors.numpy.save_file(arrays, path)
    except safetensors.SafetensorError as error:
        raise OSError(str(error)) from error
    path.chmod(mode)
    with path.open("rb") as file:
        os.fsync(file.fileno())


def _finish(folder: Path) -> None:
    if (folder / DRAFT / DESCRIPTION).exists():
        new = _listed(folder / DRAFT)
        for name in _listed(folder) - new - {DESCRIPTION}:
            (folder / name).unlink(missing_ok=True)
        for name in (*(new - {DESCRIPTION}), DESCRIPTION):
            with suppress(FileNotFoundError):
                shutil.copymode(folder / name, folder / DRAFT / name)
            with suppress(FileNotFoundError):
                (folder / DRAFT / name).replace(folder / name)
    shutil.rmtree(folder / DRAFT, ignore_errors=True)


def _listed(folder: Path) -> set[str]:
    """The files of the description that lies right here. Someone else may have written it, so no path counts."""
    path = folder / DESCRIPTION
    return {
        name for name in (json.loads(path.read_bytes())["digests"] if path.exists() else ()) if Path(name).name == name
    }


def _set_aside(path: Path) -> str:
    """Older models have no digest of their card and their requirements, so those may have been edited."""
    kept = next(free for n in count(1) if not (free := path.with_stem(f"{path.stem}.old{n if n > 1 else ''}")).exists())
    path.rename(kept)
    return f"{path.name} may have been yours, so it is kept as {kept.name}."


def _digest_of_description(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content | {"digests": None}, sort_keys=True).encode()).hexdigest()
