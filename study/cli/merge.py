"""`study merge`."""

from typing import Annotated

from study.options import Folder, Option, Options
from study.text import count, say


class MergeOptions(Options):
    """These are the options of `study merge`."""

    folders: Annotated[tuple[Folder, ...], Option("The studies' folders.", "DIR", positional=True, many=True)]
    to: Annotated[Folder, Option("The new study's folder.", "DIR")]
    scores_only: Annotated[bool, Option("Leave out predictions, curves and data.")] = False


def merge(options: MergeOptions) -> None:
    """Join several studies into one."""
    from study.store import merging

    run_count = merging.merge(options.folders, options.to, options.scores_only)
    say(f"{options.to} has {count(run_count, 'run')}.")
