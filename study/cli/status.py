"""`study status`."""

import re
import time
from typing import Annotated, NamedTuple

from study.cli.output import show
from study.options import Folder, Option, Options
from study.text import printable


class StatusOptions(Options):
    """These are the options of `study status`."""

    folder: Annotated[
        Folder | None, Option("The study's folder. By default, all under studies/.", "DIR", positional=True)
    ] = None
    watch: Annotated[bool, Option("Keep showing the progress until the work ends.")] = False


class _Snapshot(NamedTuple):
    """This is the status of some studies at one moment."""

    lines: list[str]
    will_change: bool
    """This is true if the studies are being watched, and a driver still works in one of them."""


def status(options: StatusOptions) -> None:
    """Show a study's progress, and its best trials so far."""
    lines = _watch(options) if options.watch else _take_snapshot(options).lines
    for line in lines:
        show(line)


def _take_snapshot(options: StatusOptions) -> _Snapshot:
    """Read the studies that the options name, and return their status."""
    from study.operations.status import status_lines
    from study.store.reader import Studies

    studies = Studies([options.folder] if options.folder else []).members
    # This is asked before the lines are made, so that the last snapshot shows the finished work.
    will_change = options.watch and any(study.files.is_locked() for study in studies)
    lines = [line for study in studies for line in status_lines(study)]
    return _Snapshot(lines, will_change)


def _watch(options: StatusOptions) -> list[str]:
    """Show the status until the work ends, and return the final lines.

    A terminal shows it in one place. Anywhere else it is printed again whenever more than a time has changed.
    """
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console()
    last_printed: list[str] = []
    with Live(console=console, transient=True, auto_refresh=False) as live:
        while True:
            start = time.monotonic()
            lines, will_change = _take_snapshot(options)
            if not will_change:
                return lines
            if console.is_interactive:
                live.update(Text("\n".join(map(printable, lines))), refresh=True)
            elif _without_times(lines) != _without_times(last_printed):
                last_printed = lines
                for line in (*lines, ""):
                    show(line)
            # A large study takes seconds to read.
            seconds_to_read = time.monotonic() - start
            time.sleep(max(1, 3 * seconds_to_read))


def _without_times(lines: list[str]) -> list[str]:
    """Return the lines without lengths of time, such as "40 s"."""
    return [re.sub(r"[\d.]+ (s|min|h)\b", "", line) for line in lines]
