"""The seam between a study and where it is kept. Names are relative to the study, with `/` between their parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from study.options import StudyFolder
from trainers.errors import BadInput

MANIFEST = "study.json"


class Files(ABC):
    """A subclass reads, writes and locks a study's files in one kind of storage."""

    folder: StudyFolder
    while_waiting: Callable[[], object] = staticmethod(lambda: None)
    """It is called while a store is out of reach. It may raise, to give up."""

    @abstractmethod
    def path(self, name: str) -> str:
        """Return the full path or URL of a file, as a user would write it."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """Return a file's content. Raise `FileNotFoundError` if there is no such file."""

    @abstractmethod
    def names(self, under: str = "") -> list[str]:
        """List the names of all files under this folder, at any depth, in order and without hidden ones."""

    @abstractmethod
    def exists(self, name: str) -> bool:
        """Say whether there is a file of this name."""

    @abstractmethod
    def write(self, name: str, content: bytes | memoryview | str, private: bool = False) -> None:
        """Write a file so that a reader, or a crash, finds the whole of it or none. A private one is for its owner."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Delete a file, if it is there."""

    @abstractmethod
    def is_empty(self) -> bool:
        """Say whether the study's location holds nothing yet."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[object]:
        """Hold the lock of the one command that may write, or refuse if another has it.

        The lock of a dead command is no obstacle for long.
        """

    @abstractmethod
    def is_locked(self) -> bool:
        """Say whether a command holds the lock now."""

    @abstractmethod
    def on_disk(self, name: str) -> Path:
        """Return a local path for a file or folder that a library appends to.

        For a bucket, it downloads a copy first. The caller must hold the lock. A kill may lose what the library adds.
        """

    @abstractmethod
    def drafted(self) -> AbstractContextManager[Path]:
        """Yield a local folder in which to build a study, and then move that study here. `study.json` arrives last."""

    @abstractmethod
    def version(self, number: int) -> StudyFolder:
        """Return the location of the study's version of this number, which has the results on a file's earlier rows."""

    @abstractmethod
    def version_numbers(self) -> list[int]:
        """List the numbers of the study's earlier versions, in ascending order."""

    def read_all(self, names: Sequence[str]) -> Iterable[bytes | None]:
        """Return the content of each of these files, or None for one that has been deleted since it was listed."""
        return map(self.read_if_there, names)

    def read_if_there(self, name: str) -> bytes | None:
        """Return a file's content, or None if there is no such file."""
        try:
            return self.read(name)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise BadInput(f"Cannot read {self.path(name)} ({error.strerror}). Make it readable.") from None

    def copy_to(self, other: "Files", under: str = "") -> None:
        """Copy all files under this folder to another location, with `study.json` last."""
        names = sorted(self.names(under), key=lambda name: name == MANIFEST)
        for name in names:
            other.write(name, self.read(name), private=name.startswith("data/"))

    def in_use(self) -> BadInput:
        """Return the error which says that another command holds the lock."""
        return BadInput(
            f"Another command is working in {self.folder}. Watch it with `study status`, or choose another --out."
        )
