"""Files that only the driver has, such as a model or a user's module, carried to workers through Ray."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class FileBundle:
    folder: Path
    contents: dict[str, np.ndarray] | None = None
    """None if the workers are on the driver's machine. Ray shares arrays on a node without copying."""

    @staticmethod
    def of(folder: Path, files: Mapping[str, Path], remote: bool) -> "FileBundle":
        return FileBundle(folder, {name: np.fromfile(p, np.uint8) for name, p in files.items()} if remote else None)

    @contextmanager
    def opened(self) -> Iterator[Path]:
        if self.contents is None:
            yield self.folder
            return
        with tempfile.TemporaryDirectory(prefix="study-files-") as scratch:
            for name, content in self.contents.items():
                path = Path(scratch, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                content.tofile(path)
            yield Path(scratch)
