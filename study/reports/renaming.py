"""`--rename OLD=NEW`. Either side may have a = of its own, so OLD is whichever name an assignment begins with."""

from collections.abc import Sequence

from study.text import first_few
from trainers.errors import BadInput


class Renames:
    def __init__(self, assignments: Sequence[str] = ()) -> None:
        self.assignments, self._used, self._offered = assignments, set[str](), dict[str, None]()
        if wrong := [each for each in assignments if "=" not in each]:
            raise BadInput(f"--rename takes OLD=NEW, as in 'clab=CLAB (ours)', and got '{wrong[0]}'.")

    def __call__(self, shown: str, *other_names: str) -> str:
        self._offered[shown] = None
        for name in filter(None, (shown, *other_names)):
            for assignment in self.assignments:
                if assignment.lower().startswith(f"{name.lower()}="):
                    self._used.add(assignment)
                    return assignment[len(name) + 1 :]
        return shown

    def refuse_unused(self) -> None:
        if unused := [each for each in self.assignments if each not in self._used]:
            offered = first_few([name for name in self._offered if name], 12)
            raise BadInput(f"--rename '{unused[0]}' names no row. The report has: {offered}.")
