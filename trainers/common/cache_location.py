"""Where a node keeps its cache, and how large it may grow."""

import os
from pathlib import Path

import platformdirs

from trainers.common.files import writing
from trainers.errors import BadInput

DEFAULT_LIMIT_GB = 20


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
