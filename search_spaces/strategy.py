"""What a space says of how to search it, besides its ranges."""

import math
from typing import Any, NamedTuple

from search_spaces.ranges import Range
from search_spaces.values import flatten
from trainers.errors import BadInput


class Strategy(NamedTuple):
    shortlist: tuple[dict[str, Any], ...] = ()
    minutes: float = 0.0
    """For each search, unless the command gives a time. 0 is no limit."""
    head_start: float = 0.0
    """The points by which folds understate a trained encoder against a frozen one."""

    @staticmethod
    def taken_from(written: dict[str, Any]) -> "Strategy":
        """Its keys are removed there."""
        shortlist = written.pop("shortlist", None) or []
        if not isinstance(shortlist, list) or not all(isinstance(entry, dict) for entry in shortlist):
            raise BadInput("'shortlist' must be a list of settings, such as '- {encoder.words: 0.25}'.")
        entries = tuple(map(flatten, shortlist))
        if ranged := [key for entry in entries for key, value in entry.items() if isinstance(value, Range)]:
            raise BadInput(f"The shortlist has a range for {ranged[0]}. Give it one value there.")
        return Strategy(entries, _number(written, "minutes"), _number(written, "head_start"))


def _number(written: dict[str, Any], key: str) -> float:
    if type(value := written.pop(key, None) or 0) not in (int, float) or not 0 <= value < math.inf:
        raise BadInput(f"'{key}' must be a number from 0, such as '{key}: 2'.")
    return float(value)
