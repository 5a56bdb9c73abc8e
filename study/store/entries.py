"""What `study.json` holds for each group of runs and each search, and the rule that a name keeps its meaning."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from search_spaces.recipe_name import RecipeName
from study.data.place import Place
from study.store.settings import flat_defaults
from study.text import first_few
from study.tuning import OPEN_DEV

Entry = dict[str, Any]
Digests = dict[str, dict[str, str]]
"""Of each `dataset`, `model` and `module`, by its name."""
CHOICES = "digest of the choices"
SECTIONS = {"groups": "recipe", "searches": "space"}
_OF_A_WINNER = re.compile(rf"(-trial\d+)?(-{OPEN_DEV})?$")


def entry_of(
    place: Place, method: str, recipe: RecipeName, values: Mapping[str, Any], own: Collection[str], inputs: Digests
) -> Entry:
    """`own` are the keys of `values` that the user chose. The others came with the product, and may change with it."""
    defaults = flat_defaults()
    return {
        "place": place._asdict(),
        "method": method,
        "recipe": recipe._asdict(),
        "values": {key: value for key, value in values.items() if key not in defaults or value != defaults[key]},
        "own": sorted(own),
        "inputs": inputs,
    }


def recipe_of(run: Mapping[str, Any], groups: Mapping[str, Entry]) -> RecipeName:
    """Without its variant. A run may be newer than the `study.json` that a reader holds."""
    if entry := groups.get(run["group_id"]):
        return RecipeName(**entry["recipe"])
    return RecipeName(run["recipe"].removesuffix(f"/{run['variant']}"))


def outdate_namesakes(groups: Mapping[str, Entry], now: Entry) -> None:
    """A shipped recipe may have meant other settings before. `export` takes those that were last asked for."""
    for entry in groups.values():
        if entry["values"] and _have_one_name(entry, now):
            entry["outdated"] = entry is not now


def space_of(recipe: RecipeName) -> RecipeName:
    """Take a tuned recipe's trial number and protocol off its name, which leaves the name of its space."""
    if recipe.ending:
        return recipe._replace(ending=_OF_A_WINNER.sub("", recipe.ending))
    return recipe._replace(base=_OF_A_WINNER.sub("", recipe.base))


def replace_earlier_winners(groups: Mapping[str, Entry], now: Entry) -> None:
    """Mark the groups that a search of the same name had given before. A paper's table shows the latest alone."""

    def row_of(entry: Entry) -> list[Any]:
        space = space_of(RecipeName(**entry["recipe"]))
        return [str(space), *(entry.get(key) for key in ("place", "method", "variant", "tuned_on"))]

    row = row_of(now)
    for entry in groups.values():
        if entry.get("tuned_on") and row_of(entry) == row:
            entry["replaced"] = entry is not now


def outdate_searches(searches: Mapping[str, Entry], search_id: str) -> None:
    """The same for a shipped space. The searches of one `--per-seed` table have the same values."""
    now = searches[search_id]
    for entry in searches.values():
        if entry["values"] and now["values"] and _have_one_name(entry, now):
            entry["outdated"] = entry["values"].get(CHOICES) != now["values"].get(CHOICES)


def _have_one_name(first: Entry, second: Entry) -> bool:
    return all(first.get(key) == second.get(key) for key in ("place", "method", "recipe", "variant"))


def changed_definitions(
    stored: Mapping[str, Any], planned: Mapping[str, Mapping[str, Entry]], but_on: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each recipe or space that the user has edited since `stored`, a manifest, entered its name, and how."""
    for section, kind in SECTIONS.items():
        others = (entry for key, entry in stored[section].items() if key not in planned[section])
        earlier = [entry for entry in others if entry["values"] and entry["place"]["dataset"] not in but_on]
        for now in (entry for key, entry in planned[section].items() if key not in stored[section] and entry["values"]):
            for before in (e for e in earlier if _have_one_name(e, now)):
                if changes := list(_changes(before, now)):
                    what = f"{kind} '{RecipeName(**now['recipe'])}' for {now['method']} on {Place(**now['place'])}"
                    yield what, first_few(changes, 3)


def edits(before: Entry, now: Entry) -> dict[str, tuple[Any, Any]]:
    """The old and the new value of each key that the user has changed."""
    old, new = (flat_defaults() | entry["values"] for entry in (before, now))
    keys = (
        key for key in sorted({*before["own"], *now["own"]}) if key in old.keys() & new.keys() or ".options." in key
    )
    return {key: (old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)}


def _changes(before: Entry, now: Entry) -> Iterator[str]:
    for key, (old, new) in edits(before, now).items():
        yield f"the {key} differs" if key == CHOICES else f"{key} was {json.dumps(old)}, and is {json.dumps(new)}"
