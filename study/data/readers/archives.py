"""A .gz, .tgz or .zip as the file or folder that it holds."""

import gzip
import io
import tarfile
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from study.data.readers.ledger import is_clutter
from study.data.readers.limits import MOST_BYTES, refuse_beyond_the_limit
from study.data.readers.source import Source
from trainers.errors import BadInput

ARCHIVES = (".gz", ".tgz", ".zip")
_MOST_MEMBERS = 50_000
_DAMAGE: tuple[type[Exception], ...] = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


@contextmanager
def unpacked(source: Source) -> Iterator[Source]:
    """Unpack an archive into a temporary folder, and yield a source for what it holds. Yield any other unchanged."""
    if source.suffix not in ARCHIVES:
        yield source
        return
    content = source.bytes()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch)
        with readable("archive", "Pack it again", tarfile.TarError):
            if source.suffix == ".zip":
                archive = opened_zip(content)
                archive.extractall(path, _distinct(archive.namelist()))
            else:
                inner = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_BYTES + 1)
                refuse_beyond_the_limit(len(inner), "It unpacks to")
                if source.path.name.lower().endswith((".tgz", ".tar.gz")):
                    _unpack_tar(inner, path)
                else:
                    (path / source.path.stem).write_bytes(inner)
        # A folder that holds only one thing is a wrapper.
        while path.is_dir():
            inside = list(path.iterdir())
            if len(inside) != 1 or inside[0].name == "train":
                break
            path = inside[0]
        yield replace(source, path=path)


def _distinct(names: list[str]) -> list[str]:
    """Give the names of an archive's members without its clutter, and refuse one that comes twice."""
    uses = Counter(name for name in names if not is_clutter(Path(name)))
    if twice := [name for name, times in uses.items() if times > 1 and not name.endswith("/")]:
        raise BadInput(f"It holds two files named {twice[0]}. Pack them under different names.")
    return list(uses)


def _unpack_tar(content: bytes, folder: Path) -> None:
    """Unpack only plain files, and none outside the folder. A name with `..` counts as clutter."""
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        members = list(islice(archive, _MOST_MEMBERS + 1))
        _refuse_too_much([member.size for member in members])
        files = [member for member in members if member.isfile()]
        wanted = set(_distinct([member.name for member in files]))
        for member in files:
            if member.name in wanted and (file := archive.extractfile(member)):
                path = folder / member.name.lstrip("/")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.read())


def _refuse_too_much(sizes: list[int]) -> None:
    """Refuse an archive whose members, of these sizes, are too large or too many."""
    refuse_beyond_the_limit(sum(sizes), "It unpacks to")
    if len(sizes) > _MOST_MEMBERS:
        raise BadInput(f"It holds over {_MOST_MEMBERS:,} files. Pack only the sentences.")


def opened_zip(content: bytes) -> zipfile.ZipFile:
    """Open a zip file that is within the limits, and refuse any other."""
    # Reading a member stops at the size that it declares.
    archive = zipfile.ZipFile(io.BytesIO(content))
    _refuse_too_much([member.file_size for member in archive.infolist()])
    # These two are unpacked whole before that size is looked at.
    if any(member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) for member in archive.infolist()):
        raise BadInput("It is packed with bzip2 or LZMA. Unpack it, and name what it holds.")
    return archive


@contextmanager
def readable(what: str, fix: str, *more_errors: type[Exception]) -> Iterator[None]:
    """Turn a library's errors, while it parses bytes in memory, into a `BadInput` that says the file is damaged.

    As nothing is read from a disk, even an `OSError` means damage.
    """
    try:
        yield
    except BadInput:
        raise
    except _DAMAGE + more_errors as error:
        cause = " ".join(str(error).split())[:120]
        raise BadInput(f"It is damaged, or is not a whole {what} ({cause}). {fix}.") from None
