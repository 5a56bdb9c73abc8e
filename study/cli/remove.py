"""`study remove`."""

import sys

from study.cli.output import show
from study.requests import RemoveRequest
from study.text import count, say
from trainers.errors import BadInput


def remove(request: RemoveRequest) -> None:
    """Take runs or searches out of a study. It shows what would go, and asks."""
    from study.operations.remove import Removal
    from study.operations.selection import selected
    from study.store.reader import Study
    from study.store.writer import open_for_writing

    # This refuses a folder that holds no study. Opening it for writing would make one there.
    Study(request.folder)
    with open_for_writing(request.folder) as store:
        selection = selected(store, request)
        removal = Removal(store, selection)
        for line in removal.lines():
            show(line)
        if not request.yes and not _user_agrees():
            say("Nothing was removed.")
            return
        removal.carry_out()
    removed = count(len(selection.runs), "run")
    if len(selection.searches) == 1:
        removed += " and 1 search"
    elif selection.searches:
        removed += f" and {len(selection.searches)} searches"
    say(f"Removed {removed} from {request.folder}.")


def _user_agrees() -> bool:
    """Ask whether to remove what was listed, and read the answer from standard input. Refuse to go on without one."""
    print("Remove these? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        raise BadInput("There was no answer, so nothing was removed. To go on without one, add --yes.")
    return answer.strip().lower() in ("y", "yes")
