"""Writing a file so that a crash leaves the whole of it or none."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from trainers.errors import CannotWrite


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a refusal by the disk into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise CannotWrite(
            f"Cannot write {path}: {error.strerror or error}. "
            "Free some space or make the folder writable, then give the same command again."
        ) from error


def write_atomically(path: Path, content: bytes | memoryview | str, private: bool = False, synced: bool = True) -> None:
    """Write a whole file at once, as `drafting` does."""
    with drafting(path, private, synced) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def drafting(path: Path, private: bool = False, synced: bool = True) -> Iterator[BinaryIO]:
    """Open a draft, which takes the place of `path` if the block ends well, and is otherwise removed.

    The caller must be the only writer of `path`: the draft has a fixed name, so none piles up.
    A new file that is `private` is its owner's alone. One that is replaced keeps its mode. One that is not
    `synced` outlasts a kill, but a power cut may damage it.
    """
    draft = path.with_name(f".{path.name}")
    with writing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(draft, "wb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(path, draft)
                yield file
                if synced:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
            if synced:
                # Or a power cut could keep a later file and lose this one.
                _sync_folder(path.parent)
        finally:
            with suppress(OSError):
                draft.unlink()


def _sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def is_empty(folder: Path) -> bool:
    """Or absent. Hidden files don't count, nor the lost+found of a mount point."""
    return not folder.is_file() and all(path.name == "lost+found" for path in folder.glob("[!.]*"))
