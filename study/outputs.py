"""Files that a user names as output. A command replaces only what it wrote itself, and nobody has edited since."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from trainers.common.files import drafting, write_atomically, writing
from trainers.common.keys import file_digest
from trainers.errors import BadInput


def refuse_replacing(path: Path, option: str, content: bytes = b"") -> None:
    """Refuse a path at which writing this content would destroy something of the user's.

    A file may be replaced if it is empty, has this content already, or is still as `study` wrote it.
    """
    with writing(path):
        if not os.path.lexists(path):
            return
        if path.is_file() and file_digest(path) in _replaceable_digests(path, content):
            return
        raise BadInput(
            f"{path} was not written by `study`, or has been edited since. "
            f"Move that file away, or give {option} another name."
        )


def write_output(path: Path, option: str, content: bytes | str, private: bool = False) -> None:
    """Write an output file and its receipt, unless that would destroy something of the user's."""
    content = content.encode() if isinstance(content, str) else content
    refuse_replacing(path, option, content)
    _write_receipt(path, _digest(content), private)
    write_atomically(path, content, private)


@contextmanager
def streaming_output(path: Path, option: str, private: bool = False) -> Iterator[BinaryIO]:
    """Open an output file that is too large for memory. What was at the path stays until the block has ended well."""
    refuse_replacing(path, option)
    with drafting(path, private) as draft:
        yield draft
        draft.flush()
        # The writing may have taken hours.
        refuse_replacing(path, option)
        _write_receipt(path, file_digest(Path(draft.name)), private)


def _write_receipt(path: Path, new_digest: str, private: bool) -> None:
    """Note the digest of what is about to be written to this path."""
    # With the old digest too, so that a kill between the two writes leaves a file that is known as ours.
    digests = [new_digest]
    if path.exists():
        digests.append(file_digest(path))
    write_atomically(_receipt(path), "\n".join(digests), private)


def _receipt(path: Path) -> Path:
    """Return the path of the hidden file that has the digests of what `study` wrote to this path."""
    return path.with_name(f".{path.name}.sha256")


def _replaceable_digests(path: Path, content: bytes) -> set[str]:
    """Return the digests that the file may have if nothing is to be lost by replacing it."""
    written = _receipt(path).read_text(errors="replace").split() if _receipt(path).is_file() else []
    return {*written, _digest(b""), _digest(content)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
