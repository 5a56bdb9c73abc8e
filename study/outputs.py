"""Files that a user names as output. A command replaces only what it wrote itself, and nobody has edited since."""

import hashlib
import os
from pathlib import Path

from trainers.common.files import write_atomically, writing
from trainers.errors import BadInput


def refuse_replacing(path: Path, option: str, content: bytes = b"") -> None:
    """Refuse a path at which writing this content would destroy something of the user's.

    A file may be replaced if it is empty, has this content already, or is still as `study` wrote it.
    """
    with writing(path):
        if not os.path.lexists(path):
            return
        if path.is_file() and _digest(path.read_bytes()) in _replaceable_digests(path, content):
            return
        raise BadInput(
            f"{path} was not written by `study`, or has been edited since. "
            f"Move that file away, or give {option} another name."
        )


def write_output(path: Path, option: str, content: bytes | str, private: bool = False) -> None:
    """Write an output file and its receipt, unless that would destroy something of the user's."""
    content = content.encode() if isinstance(content, str) else content
    refuse_replacing(path, option, content)
    # With the old digest too, so that a kill between the two writes leaves a file that is known as ours.
    versions = [content]
    if path.exists():
        versions.append(path.read_bytes())
    write_atomically(_receipt(path), "\n".join(map(_digest, versions)), private)
    write_atomically(path, content, private)


def _receipt(path: Path) -> Path:
    """Return the path of the hidden file that has the digests of what `study` wrote to this path."""
    return path.with_name(f".{path.name}.sha256")


def _replaceable_digests(path: Path, content: bytes) -> set[str]:
    """Return the digests that the file may have if nothing is to be lost by replacing it."""
    written = _receipt(path).read_text(errors="replace").split() if _receipt(path).is_file() else []
    return {*written, _digest(b""), _digest(content)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
