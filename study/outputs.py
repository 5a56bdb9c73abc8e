"""Files that a user names as output. A command replaces only what it wrote itself, and nobody has edited since."""

import hashlib
import os
from pathlib import Path

from trainers.common.files import write_atomically, writing
from trainers.errors import BadInput


def refuse_replacing(path: Path, option: str, content: bytes = b"") -> None:
    """Nothing is lost if the file is empty, or has this content already."""
    with writing(path):
        if os.path.lexists(path) and not (path.is_file() and _digest(path.read_bytes()) in _allowed(path, content)):
            raise BadInput(
                f"{path} was not written by `study`, or has been edited since. "
                f"Move that file away, or give {option} another name."
            )


def write_output(path: Path, option: str, content: bytes | str, private: bool = False) -> None:
    content = content.encode() if isinstance(content, str) else content
    refuse_replacing(path, option, content)
    # With the old digest too, so that a kill between the two writes leaves a file that is known as ours.
    versions = [content, *([path.read_bytes()] if path.exists() else [])]
    write_atomically(_receipt(path), "\n".join(map(_digest, versions)), private)
    write_atomically(path, content, private)


def _receipt(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def _allowed(path: Path, content: bytes) -> set[str]:
    written = _receipt(path).read_text(errors="replace").split() if _receipt(path).is_file() else []
    return {*written, _digest(b""), _digest(content)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
