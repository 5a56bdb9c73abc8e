"""The points of `--sweep`. Each is the recipe as `--set` would change it, and so shares that command's runs."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from search_spaces.values import as_typed
from study.requests import RunRequest
from trainers.errors import BadInput
from trainers.settings import Settings

Point = dict[str, Any]


class Sweep:
    def __init__(self, request: RunRequest) -> None:
        self.values = {key: list({as_typed(v): v for v in values}.values()) for key, values in request.sweep.items()}
        self._unread: dict[str, str | None] = {}
        fixed = {*request.set, *(["model"] if request.model else [])}
        if both := sorted(fixed & self.values.keys()):
            raise BadInput(f"--sweep varies {both[0]}, and another option fixes it. Leave one of them out.")
        if own := sorted({"method", "known_ratio", "labeled_ratio", "shots", "seed", "dataset"} & self.values.keys()):
            raise BadInput(f"{own[0]} has an option of its own. Give --{own[0].replace('_', '-')} several values.")

    def points(self, settings_at: Callable[[Point], Settings]) -> Iterator[Point]:
        """For one method. What it does not read is left out, so that a baseline runs once."""
        seen = []
        for values in product(*self.values.values()):
            point = dict(zip(self.values, values, strict=True))
            unused = settings_at(point).unused() if point else {}
            self._unread |= {key: unused.get(key) for key in point if self._unread.get(key, True)}
            if (point := {key: value for key, value in point.items() if key not in unused}) not in seen:
                seen.append(point)
                yield point

    def refuse_if_idle(self) -> None:
        for key, reason in self._unread.items():
            if reason:
                raise BadInput(f"--sweep {key} would change nothing: {reason}. Sweep another setting, or change that.")
