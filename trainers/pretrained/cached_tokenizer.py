"""A tokenizer's JSON from the cache, so that planning a study imports neither transformers nor torch."""

from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version

from filelock import FileLock

from trainers.common.cache_location import cache_folder
from trainers.common.files import write_atomically
from trainers.common.keys import key_of
from trainers.errors import WorkFailed


def cached_tokenizer_json(digest: str, make: Callable[[], str]) -> str:
    """Return the tokenizer of the model with this digest. If the cache lacks it, make it and store it there."""
    key = key_of("tokenizer", digest, version("transformers"))
    folder = cache_folder() / "tensors"
    path = folder / f"{key}.tokenizer"
    with suppress(OSError):
        return path.read_text(encoding="utf-8")
    made = make()
    # Planning needs no cache. The work that does will name the fault.
    with suppress(OSError, WorkFailed):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(folder / "locks" / key):
            write_atomically(path, made)
    return made
