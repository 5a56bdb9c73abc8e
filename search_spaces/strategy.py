"""What a space says of how to search it, besides its ranges."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from search_spaces.ranges import Range
from search_spaces.values import flatten
from trainers.errors import BadInput
from trainers.settings.methods import Method


class Strategy(NamedTuple):
    """A strategy says what a search tries first, and how much work it gets."""

    shortlist: tuple[dict[str, Any], ...] = ()
    """These settings are tried in order, before the sampler chooses any."""
    minutes: float = 0.0
    """Each search gets this much time, unless the command gives a time. 0 is no limit."""
    head_start: float = 0.0
    """Folds understate a trained encoder against a frozen one by this many points."""
    trained_as: Mapping[str, str] = {}
    """In a table, each of these methods takes the training that was chosen for another with the same loss."""
    trials: int = 0
    """Each search gets this many trials, unless the command gives `--trials` or `--time`. 0 leaves it open."""
    short_minutes: float = 0.0
    """If set, a search with no options is short. Its one rival may train for so many minutes of a typical core."""
    sampler: str = "tpe"
    """It proposes the trials, unless the command gives `--sampler`."""

    @staticmethod
    def taken_from(written: dict[str, Any]) -> "Strategy":
        """Remove the strategy's keys from a space's YAML, check them, and return the strategy."""
        shortlist = written.pop("shortlist", None) or []
        if not isinstance(shortlist, list) or not all(isinstance(entry, dict) for entry in shortlist):
            raise BadInput("'shortlist' must be a list of settings, such as '- {encoder.words: 0.25}'.")
        entries = tuple(map(flatten, shortlist))
        for entry in entries:
            for key, value in entry.items():
                if isinstance(value, Range):
                    raise BadInput(f"The shortlist has a range for {key}. Give it one value there.")
        minutes = _pop_number(written, "minutes")
        head_start = _pop_number(written, "head_start")
        trials = math.ceil(_pop_number(written, "trials"))
        short_minutes = _pop_number(written, "short_minutes")
        sampler = str(written.pop("sampler", None) or Strategy().sampler)
        return Strategy(entries, minutes, head_start, _pop_trained_as(written), trials, short_minutes, sampler)


def _pop_trained_as(written: dict[str, Any]) -> dict[str, str]:
    """Remove `trained_as` from the YAML and check it. Return whose training each of its methods takes."""
    names = written.pop("trained_as", None) or {}
    if not isinstance(names, dict):
        raise BadInput("'trained_as' must pair methods, such as 'trained_as: {msp: adb}'.")
    pairs = {Method.parse(str(taker)): Method.parse(str(giver)) for taker, giver in names.items()}
    for taker, giver in pairs.items():
        if taker.loss != giver.loss:
            raise BadInput(f"'trained_as' pairs {taker.name} with {giver.name}, which has another loss. Remove that.")
        if giver in pairs:
            raise BadInput(f"'trained_as' has {giver.name} on both sides. Keep it on one.")
    return {taker.name: giver.name for taker, giver in pairs.items()}


def _pop_number(written: dict[str, Any], key: str) -> float:
    """Remove this key from the YAML, and return its number, or 0 if it is missing. Refuse a negative one."""
    value = written.pop(key, None) or 0
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise BadInput(f"'{key}' must be a number from 0, such as '{key}: 2'.")
    return float(value)
