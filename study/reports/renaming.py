"""`--rename OLD=NEW`. Either side may have a = of its own, so OLD is whichever name an assignment begins with."""

from collections.abc import Sequence

from study.text import first_few
from trainers.errors import BadInput


class Renames:
    """This applies the user's renamings, and remembers which of them were used."""

    def __init__(self, assignments: Sequence[str] = (), option: str = "--rename") -> None:
        self.assignments = assignments
        self.option = option
        self._used: set[str] = set()
        self._offered: dict[str, None] = {}
        if wrong := [assignment for assignment in assignments if "=" not in assignment]:
            raise BadInput(f"{option} takes OLD=NEW, as in 'clab=CLAB (ours)', and got '{wrong[0]}'.")

    def __call__(self, shown: str, *other_names: str) -> str:
        """Return the user's new name for `shown`, or for one of its other names. Without one, return `shown`."""
        new_name = self.given(shown, *other_names)
        return shown if new_name is None else new_name

    def given(self, shown: str, *other_names: str) -> str | None:
        """Return the user's new name for `shown`, or for one of its other names. Without one, return None."""
        self._offered[shown] = None
        for name in filter(None, (shown, *other_names)):
            for assignment in self.assignments:
                if assignment.lower().startswith(f"{name.lower()}="):
                    self._used.add(assignment)
                    return assignment[len(name) + 1 :]
        return None

    def refuse_unused(self) -> None:
        """Raise `BadInput` if a renaming has matched no name in the report."""
        if unused := [assignment for assignment in self.assignments if assignment not in self._used]:
            offered = first_few([name for name in self._offered if name], 20)
            raise BadInput(f"{self.option} '{unused[0]}' names no row. The report has: {offered}.")
