"""`study remove`."""

import sys

from study.cli.output import show
from study.requests import RemoveRequest
from study.text import count, say
from trainers.errors import BadInput


def remove(options: RemoveRequest) -> None:
    """Take runs or searches out of a study. It shows what would go, and asks."""
    from study.operations.remove import Removal
    from study.operations.selection import selected
    from study.store.reader import Study
    from study.store.writer import open_for_writing

    Study(options.folder)
    with open_for_writing(options.folder) as store:
        removal = Removal(store, selection := selected(store, options))
        for line in removal.lines():
            show(line)
        if not options.yes:
            print("Remove these? [y/N] ", end="", file=sys.stderr, flush=True)
            if not (answer := sys.stdin.readline()):
                raise BadInput("There was no answer, so nothing was removed. To go on without one, add --yes.")
            if answer.strip().lower() not in ("y", "yes"):
                say("Nothing was removed.")
                return
        removal.carry_out()
    searches = {0: "", 1: " and 1 search"}.get(len(selection.searches), f" and {len(selection.searches)} searches")
    say(f"Removed {count(len(selection.runs), 'run')}{searches} from {options.folder}.")
