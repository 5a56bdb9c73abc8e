"""The points of `--sweep`. Each is the recipe as `--set` would change it, and so shares that command's runs."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from search_spaces.values import as_typed
from study.options import flag
from study.requests import RunRequest
from trainers.errors import BadInput
from trainers.settings import Settings

Point = dict[str, Any]
_KEYS_WITH_AN_OPTION = {"method", "known_ratio", "labeled_ratio", "shots", "seed", "dataset"}


class Sweep:
    """A sweep tries every combination of the values that `--sweep` gives."""

    def __init__(self, request: RunRequest) -> None:
        """Keep the distinct values of each swept setting. Refuse one that another option sets."""
        self.values: dict[str, list[Any]] = {}
        for key, values in request.sweep.items():
            distinct = {as_typed(value): value for value in values}
            self.values[key] = list(distinct.values())
        # It says why a setting has had no effect so far, or has None once any run has used the setting.
        self._why_unused: dict[str, str | None] = {}

        fixed = set(request.set)
        if request.model:
            fixed.add("model")
        if both := sorted(fixed & self.values.keys()):
            raise BadInput(f"--sweep varies {both[0]}, and another option fixes it. Leave one of them out.")
        if options := sorted(_KEYS_WITH_AN_OPTION & self.values.keys()):
            raise BadInput(f"{options[0]} has an option of its own. Give {flag(options[0])} several values.")

    def points(self, settings_at: Callable[[Point], Settings]) -> Iterator[Point]:
        """Yield the distinct points for one method, without the settings that it ignores. So a baseline runs once."""
        seen = []
        for values in product(*self.values.values()):
            point = dict(zip(self.values, values, strict=True))
            unused = settings_at(point).unused() if point else {}
            for key in point:
                if key not in self._why_unused or self._why_unused[key]:
                    self._why_unused[key] = unused.get(key)
            used_point = {key: value for key, value in point.items() if key not in unused}
            if used_point not in seen:
                seen.append(used_point)
                yield used_point

    def refuse_if_idle(self) -> None:
        """Refuse the sweep if one of its settings had no effect at any of the points that were made."""
        for key, reason in self._why_unused.items():
            if reason:
                raise BadInput(f"--sweep {key} would change nothing: {reason}. Sweep another setting, or change that.")
