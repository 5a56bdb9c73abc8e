"""The seam between a study and where it is kept. Names are relative to the study, with `/` between their parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from study.options import StudyFolder
from trainers.errors import BadInput

MANIFEST = "study.json"


class Files(ABC):
    folder: StudyFolder
    while_waiting: Callable[[], object] = int
    """Called while a store is out of reach. It may raise, to give up."""

    @abstractmethod
    def path(self, name: str) -> str:
        """As a user would write it."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """Raises FileNotFoundError if there is none."""

    @abstractmethod
    def names(self, under: str = "") -> list[str]:
        """Of all files, in order, short of hidden ones."""

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def write(self, name: str, content: bytes | memoryview | str, private: bool = False) -> None:
        """A reader, or a crash, finds the whole of it or none."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """If it is there."""

    @abstractmethod
    def is_empty(self) -> bool: ...

    @abstractmethod
    def locked(self) -> AbstractContextManager[object]:
        """For the one command that may write. The lock of a dead one is no obstacle for long."""

    @abstractmethod
    def is_locked(self) -> bool: ...

    @abstractmethod
    def on_disk(self, name: str) -> Path:
        """For the lock's holder, a file or folder that a library appends to. A kill may lose what it adds."""

    @abstractmethod
    def drafted(self) -> AbstractContextManager[Path]:
        """Gives a folder in which to build a study that is then put here. `study.json` arrives last."""

    @abstractmethod
    def version(self, number: int) -> StudyFolder:
        """Where the results on a file's earlier rows go."""

    @abstractmethod
    def version_numbers(self) -> list[int]:
        """Of those that are there, ascending."""

    def read_all(self, names: Sequence[str]) -> Iterable[bytes | None]:
        """None for one that has been deleted since it was listed."""
        return map(self.read_if_there, names)

    def read_if_there(self, name: str) -> bytes | None:
        try:
            return self.read(name)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise BadInput(f"Cannot read {self.path(name)} ({error.strerror}). Make it readable.") from None

    def copy_to(self, other: "Files", under: str = "") -> None:
        names = sorted(self.names(under), key=MANIFEST.__eq__)
        for name in names:
            other.write(name, self.read(name), private=name.startswith("data/"))

    def in_use(self) -> BadInput:
        return BadInput(
            f"Another command is working in {self.folder}. Watch it with `study status`, or choose another --out."
        )
