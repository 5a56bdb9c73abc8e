"""A recipe's name lists what was changed in it, as in `default[encoder.epochs=3]-trial7`."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

_BETWEEN_CHANGES = re.compile(r",(?=(?:method|model|(?:encoder|boundary)\.[\w.]+)=)")


class RecipeName(NamedTuple):
    base: str
    changes: dict[str, str]
    ending: str

    @staticmethod
    def parse(name: str) -> "RecipeName":
        if not (parts := re.fullmatch(r"([^\[]*)\[(.*=.*)\]([^\]]*)", name, re.DOTALL)):
            return RecipeName(name, {}, "")
        return RecipeName(
            parts[1], dict(change.partition("=")[::2] for change in _BETWEEN_CHANGES.split(parts[2])), parts[3]
        )

    def showing(self, changes: dict[str, str]) -> str:
        listed = ",".join(f"{key}={value}" for key, value in changes.items())
        return f"{self.base}[{listed}]{self.ending}" if changes else self.base + self.ending


def short_keys(keys: Iterable[str]) -> dict[str, str]:
    """Each one's last part, unless another has that too."""
    last = {key: key.rpartition(".")[2] for key in keys}
    return {key: part if list(last.values()).count(part) == 1 else key for key, part in last.items()}


def recipes_in(listed: str, offered: Collection[str]) -> list[str]:
    """From A,B. A name may have commas of its own."""
    names, pending = list[str](), ""
    for part in [listed] if listed in offered else listed.split(","):
        pending += part
        if pending.count("[") > pending.count("]"):
            pending += ","
        else:
            names, pending = [*names, pending.strip()], ""
    return [name for name in (*names, pending) if name]


def meant_by(name: str, offered: Collection[str]) -> list[str]:
    """The recipe of this name, or else the shortest ones that a report would shorten to it."""
    if name in offered:
        return [name]
    base, _, rest = name.partition("[")
    listed, _, ending = rest.rpartition("]")
    changes, fitting = set(filter(None, re.split(r",(?=[\w.]+=)", listed))), {}
    for whole in offered:
        own = RecipeName.parse(whole)
        spellings = {f"{form}={value}" for key, value in own.changes.items() for form in (key, key.rpartition(".")[2])}
        if base + ending == own.base + own.ending and changes <= spellings:
            fitting[whole] = len(own.changes)
    return [whole for whole, size in fitting.items() if size == min(fitting.values())]
