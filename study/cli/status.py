"""`study status`."""

import re
import time
from collections.abc import Callable
from typing import Annotated

from study.cli.output import show
from study.options import Folder, Option, Options
from study.text import printable


class StatusOptions(Options):
    folder: Annotated[Folder | None, Option("By default, all under studies/.", "DIR", positional=True)] = None
    watch: Annotated[bool, Option("Keep it up to date, until the work ends.")] = False


def status(options: StatusOptions) -> None:
    """Show how far a running or finished study is, with its running trials and its leaders."""
    from study.operations.status import status_lines
    from study.store.reader import Studies

    def look() -> tuple[list[str], bool]:
        studies = Studies([options.folder] if options.folder else []).members
        # Asked first, so that the last lines are of the end.
        goes_on = options.watch and any(study.files.is_locked() for study in studies)
        return [line for study in studies for line in status_lines(study)], goes_on

    for line in _watched(look) if options.watch else look()[0]:
        show(line)


def _watched(look: Callable[[], tuple[list[str], bool]]) -> list[str]:
    """The last lines. A terminal shows the earlier ones in one place, and elsewhere each change is printed."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    before: list[str] = []
    with Live(console=(console := Console()), transient=True, auto_refresh=False) as live:
        while True:
            start, (lines, goes_on) = time.monotonic(), look()
            if not goes_on:
                return lines
            if console.is_interactive:
                live.update(Text("\n".join(map(printable, lines))), refresh=True)
            elif (without_times := [re.sub(r"[\d.]+ (s|min|h)\b", "", line) for line in lines]) != before:
                before = without_times
                for line in (*lines, ""):
                    show(line)
            # A large study takes seconds to read.
            time.sleep(max(1, 3 * (time.monotonic() - start)))
