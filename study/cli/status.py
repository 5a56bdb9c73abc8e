"""`study status`."""

from pathlib import Path
from typing import Annotated

from study.cli.output import show
from study.options import Option, Options


class StatusOptions(Options):
    folder: Annotated[Path | None, Option("By default, all under studies/.", "DIR", positional=True)] = None


def status(options: StatusOptions) -> None:
    """Show how far a running or finished study is."""
    from study.operations.status import status_lines
    from study.store.reader import Studies

    for study in Studies([options.folder] if options.folder else []).members:
        for line in status_lines(study):
            show(line)
