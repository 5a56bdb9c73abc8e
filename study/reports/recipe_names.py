"""The names by which users ask for recipes: whole, or as a report has shortened them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from search_spaces.recipe_name import RecipeName


def short_keys(keys: Iterable[str]) -> dict[str, str]:
    """Map each dotted key to its last part, or to itself if another key ends in the same part."""
    last_parts = {key: key.rpartition(".")[2] for key in keys}
    uses = Counter(last_parts.values())
    return {key: part if uses[part] == 1 else key for key, part in last_parts.items()}


def recipes_in(listed: str, offered: Collection[str]) -> list[str]:
    """Split a list such as "A,B" into recipes' names. A comma inside a name's brackets does not split it."""
    parts = [listed] if listed in offered else listed.split(",")
    names = []
    pending = ""
    for part in parts:
        pending += part
        if pending.count("[") > pending.count("]"):
            pending += ","
        else:
            names.append(pending.strip())
            pending = ""
    return [name for name in (*names, pending) if name]


def meant_by(name: str, offered: Iterable[RecipeName]) -> list[str]:
    """Return the recipe that has this name, or else the shortest ones that a report would shorten to it."""
    by_full_name = {str(recipe): recipe for recipe in offered}
    if name in by_full_name:
        return [name]
    base, _, rest = name.partition("[")
    listed, _, ending = rest.rpartition("]")
    changes = set(filter(None, re.split(r",(?=[\w.]+=)", listed)))
    fitting = {}
    for full_name, recipe in sorted(by_full_name.items()):
        spellings = set()
        for key, value in recipe.changes.items():
            spellings |= {f"{key}={value}", f"{key.rpartition('.')[2]}={value}"}
        if base + ending == recipe.base + recipe.ending and changes <= spellings:
            fitting[full_name] = len(recipe.changes)
    return [full_name for full_name, size in fitting.items() if size == min(fitting.values())]
