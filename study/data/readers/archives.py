"""A .gz or .zip as the file or folder that it holds."""

import gzip
import io
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from study.data.readers.ledger import is_clutter
from study.data.readers.limits import MOST_BYTES, refuse_beyond_the_limit
from study.data.readers.source import Source
from trainers.errors import BadInput

ARCHIVES = (".gz", ".zip")
_MOST_MEMBERS = 50_000
_DAMAGE: tuple[type[Exception], ...] = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


@contextmanager
def unpacked(source: Source) -> Iterator[Source]:
    """Any other source stays as it is."""
    if source.suffix not in ARCHIVES:
        yield source
        return
    content = source.bytes()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch)
        with readable("archive", "Pack it again"):
            if source.suffix == ".gz":
                inner = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_BYTES + 1)
                refuse_beyond_the_limit(len(inner), "It unpacks to")
                (path / source.path.stem).write_bytes(inner)
            else:
                archive = opened_zip(content)
                names = Counter(name for name in archive.namelist() if not is_clutter(Path(name)))
                if twice := [name for name, times in names.items() if times > 1 and not name.endswith("/")]:
                    raise BadInput(f"It holds two files named {twice[0]}. Pack them under different names.")
                archive.extractall(path, names)
        while path.is_dir() and len(inside := list(path.iterdir())) == 1 and inside[0].name != "train":
            path = inside[0]
        yield replace(source, path=path)


def opened_zip(content: bytes) -> zipfile.ZipFile:
    """Reading a member stops at the size that it declares."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    refuse_beyond_the_limit(sum(member.file_size for member in archive.infolist()), "It unpacks to")
    if len(archive.infolist()) > _MOST_MEMBERS:
        raise BadInput(f"It holds over {_MOST_MEMBERS:,} files. Pack only the sentences.")
    # These two are unpacked whole before that size is looked at.
    if any(member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) for member in archive.infolist()):
        raise BadInput("It is packed with bzip2 or LZMA. Unpack it, and name what it holds.")
    return archive


@contextmanager
def readable(what: str, fix: str, *more_errors: type[Exception]) -> Iterator[None]:
    """For a library that parses bytes which are already in memory. Even its `OSError` means damage."""
    try:
        yield
    except BadInput:
        raise
    except _DAMAGE + more_errors as error:
        cause = " ".join(str(error).split())[:120]
        raise BadInput(f"It is damaged, or is not a whole {what} ({cause}). {fix}.") from None
