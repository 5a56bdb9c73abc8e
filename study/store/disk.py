"""A study's files in a folder of this machine."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from study.store.files import MANIFEST, Files
from trainers.common.files import is_empty, write_atomically, writing

LOCK = ".lock"


class Disk(Files):
    """It keeps a study's files in a local folder, with a file lock for the one writer."""

    folder: Path

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return str(self.folder / name)

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def names(self, under: str = "") -> list[str]:
        names = []
        for parent, folders, files in os.walk(self.folder / under):
            # This keeps the walk out of hidden folders.
            folders[:] = filter(_is_shown, folders)
            parent_parts = Path(parent).relative_to(self.folder).parts
            names += ["/".join((*parent_parts, name)) for name in filter(_is_shown, files)]
        return sorted(names)

    def exists(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def write(self, name: str, content: bytes | memoryview | str, private: bool = False) -> None:
        write_atomically(self.folder / name, content, private)

    def delete(self, name: str) -> None:
        path = self.folder / name
        with writing(path):
            path.unlink(missing_ok=True)

    def is_empty(self) -> bool:
        return is_empty(self.folder)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with writing(self.folder / LOCK):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                # `study status` holds the lock for an instant, to see whether it is free.
                lock = FileLock(self.folder / LOCK).acquire(timeout=0.5)
            except Timeout:
                raise self.in_use() from None
        with lock:
            yield

    def is_locked(self) -> bool:
        try:
            with FileLock(self.folder / LOCK, blocking=False):
                return False
        except Timeout:
            return True
        except OSError:
            return False

    def on_disk(self, name: str) -> Path:
        return self.folder / name

    @contextmanager
    def drafted(self) -> Iterator[Path]:
        # Inside, as the folder may be a mount point.
        draft = self.folder / ".draft"
        shutil.rmtree(draft, ignore_errors=True)
        try:
            yield draft
            with writing(self.folder):
                for path in sorted(draft.glob("[!.]*"), key=lambda path: path.name == MANIFEST):
                    path.rename(self.folder / path.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def version(self, number: int) -> Path:
        return Path(f"{self.folder.resolve()}.v{number}")

    def version_numbers(self) -> list[int]:
        folder = self.folder.resolve()
        numbers = []
        for path in folder.parent.glob("*.v*"):
            ending = path.name.removeprefix(f"{folder.name}.v")
            if not is_empty(path) and ending.isdecimal():
                numbers.append(int(ending))
        return sorted(numbers)


def _is_shown(name: str) -> bool:
    """Say whether a file or folder of this name is not a hidden one."""
    return not name.startswith(".")
