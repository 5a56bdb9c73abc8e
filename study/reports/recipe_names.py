"""The names by which users ask for recipes: whole, or as a report has shortened them."""

import re
from collections.abc import Collection, Iterable

from search_spaces.recipe_name import RecipeName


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


def meant_by(name: str, offered: Iterable[RecipeName]) -> list[str]:
    """The recipe of this name, or else the shortest ones that a report would shorten to it."""
    if name in (by_text := {str(own): own for own in offered}):
        return [name]
    base, _, rest = name.partition("[")
    listed, _, ending = rest.rpartition("]")
    changes, fitting = set(filter(None, re.split(r",(?=[\w.]+=)", listed))), {}
    for whole, own in sorted(by_text.items()):
        spellings = {f"{form}={value}" for key, value in own.changes.items() for form in (key, key.rpartition(".")[2])}
        if base + ending == own.base + own.ending and changes <= spellings:
            fitting[whole] = len(own.changes)
    return [whole for whole, size in fitting.items() if size == min(fitting.values())]
