"""Where a node keeps its cache, how large it is and may grow, and emptying it."""

import os
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from trainers.common.files import writing
from trainers.errors import BadInput

DEFAULT_LIMIT_GB = 20
_LONGEST_WRITE_SECONDS = 600


def cache_folder() -> Path:
    chosen = os.environ.get("STUDY_CACHE_DIR") or platformdirs.user_cache_dir("study")
    return Path(chosen).expanduser().absolute()


def writable_cache_folder() -> Path:
    with writing(folder := cache_folder()):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise BadInput(f"The cache {folder} is read-only. Set STUDY_CACHE_DIR to a folder that you can write.")
    return folder


def cache_limit() -> int:
    """In bytes."""
    text = os.environ.get("STUDY_CACHE_LIMIT_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(text) * 1e9)
    except (ValueError, OverflowError):
        raise BadInput(f"STUDY_CACHE_LIMIT_GB is '{text}'. Set it to a number, such as 20.") from None


def _cached_files() -> list[Path]:
    """Only what we put there, as the folder may be one that has other uses."""
    patterns = ("tensors/*.*", *(f"data/{name}/*.tsv" for name in ("banking", "oos", "stackoverflow")))
    return [path for pattern in patterns for path in cache_folder().glob(pattern)]


def cache_size() -> int:
    """In bytes."""
    size = 0
    for path in _cached_files():
        # A running study may drop it.
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size


def clear_cache() -> int:
    """Gives the bytes that were freed. A file that a running study is still writing has a dot in front, and stays."""
    size = cache_size()
    for path in _cached_files():
        with writing(path), suppress(FileNotFoundError):
            if not path.name.startswith(".") or path.stat().st_mtime < time.time() - _LONGEST_WRITE_SECONDS:
                path.unlink()
    return size - cache_size()
