"""What a space says of how to search it, besides its ranges."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from search_spaces.ranges import Range
from search_spaces.values import flatten
from trainers.errors import BadInput
from trainers.settings.methods import Method


class Strategy(NamedTuple):
    shortlist: tuple[dict[str, Any], ...] = ()
    minutes: float = 0.0
    """For each search, unless the command gives a time. 0 is no limit."""
    head_start: float = 0.0
    """The points by which folds understate a trained encoder against a frozen one."""
    trained_as: Mapping[str, str] = {}
    """In a table, each of these methods takes the training that was chosen for another with the same loss."""
    trials: int = 0
    """For each search, unless the command gives `--trials` or `--time`. 0 leaves it to the command."""

    @staticmethod
    def taken_from(written: dict[str, Any]) -> "Strategy":
        """Its keys are removed there."""
        shortlist = written.pop("shortlist", None) or []
        if not isinstance(shortlist, list) or not all(isinstance(entry, dict) for entry in shortlist):
            raise BadInput("'shortlist' must be a list of settings, such as '- {encoder.words: 0.25}'.")
        entries = tuple(map(flatten, shortlist))
        if ranged := [key for entry in entries for key, value in entry.items() if isinstance(value, Range)]:
            raise BadInput(f"The shortlist has a range for {ranged[0]}. Give it one value there.")
        minutes, head_start, trials = (_number(written, key) for key in ("minutes", "head_start", "trials"))
        return Strategy(entries, minutes, head_start, _trained_as(written), math.ceil(trials))


def _trained_as(written: dict[str, Any]) -> dict[str, str]:
    if not isinstance(names := written.pop("trained_as", None) or {}, dict):
        raise BadInput("'trained_as' must pair methods, such as 'trained_as: {msp: adb}'.")
    pairs = {Method.parse(str(taker)): Method.parse(str(giver)) for taker, giver in names.items()}
    for taker, giver in pairs.items():
        if taker.loss != giver.loss:
            raise BadInput(f"'trained_as' pairs {taker.name} with {giver.name}, which has another loss. Remove that.")
        if giver in pairs:
            raise BadInput(f"'trained_as' has {giver.name} on both sides. Keep it on one.")
    return {taker.name: giver.name for taker, giver in pairs.items()}


def _number(written: dict[str, Any], key: str) -> float:
    if type(value := written.pop(key, None) or 0) not in (int, float) or not 0 <= value < math.inf:
        raise BadInput(f"'{key}' must be a number from 0, such as '{key}: 2'.")
    return float(value)
