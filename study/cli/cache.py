"""`study cache`."""

from typing import Annotated

from study.cli.output import show
from study.options import Option, Options


class CacheOptions(Options):
    """These are the options of `study cache`."""

    clear: Annotated[bool, Option("Empty the cache. Studies and models lose nothing.")] = False


def cache(options: CacheOptions) -> None:
    """Show this machine's cache of encoded texts and trained encoders."""
    from trainers.common.cache_location import cache_folder, cache_limit, cache_size, clear_cache

    if options.clear:
        removed_bytes = clear_cache()
        show(f"Removed {removed_bytes / 1e6:,.1f} MB.")
    show(f"{cache_folder()} holds {cache_size() / 1e6:,.1f} MB, and may hold {cache_limit() / 1e9:g} GB.")
