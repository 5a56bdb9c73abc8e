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
"""This maps `dataset`, `model` and `module` each to the digests of such inputs, by their names."""
CHOICES = "digest of the choices"
SECTIONS = {"groups": "recipe", "searches": "space"}
_WINNERS_ENDING = re.compile(rf"(-search\d+)?(-trial\d+)?(-{OPEN_DEV})?$")


def entry_of(
    place: Place, method: str, recipe: RecipeName, values: Mapping[str, Any], own: Collection[str], inputs: Digests
) -> Entry:
    """Build the entry of `study.json` for a group or a search. It leaves out the values that are at their defaults.

    `own` are the keys of `values` that the user chose. The others came with the product, and may change with it.
    """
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
    """Return the name of a run's recipe, without its variant."""
    if entry := groups.get(run["group_id"]):
        return RecipeName(**entry["recipe"])
    # A run may be newer than the `study.json` that a reader holds.
    return RecipeName(run["recipe"].removesuffix(f"/{run['variant']}"))


def outdate_namesakes(groups: Mapping[str, Entry], now: Entry) -> None:
    """Mark the other groups that have this group's name as outdated, and this one as current.

    A shipped recipe may have meant other settings before. `export` takes those that were last asked for.
    """
    for entry in groups.values():
        if entry["values"] and _have_one_name(entry, now):
            entry["outdated"] = entry is not now


def space_of(recipe: RecipeName) -> RecipeName:
    """Take a tuned recipe's search seed, trial number and protocol off its name, which leaves its space's name."""
    if recipe.ending:
        return recipe._replace(ending=_WINNERS_ENDING.sub("", recipe.ending))
    return recipe._replace(base=_WINNERS_ENDING.sub("", recipe.base))


def replace_earlier_winners(groups: Mapping[str, Entry], now: Entry) -> None:
    """Mark the groups that a search of the same name had given before. A paper's table shows the latest alone."""

    def row_of(entry: Entry) -> list[Any]:
        """Return what decides which row of a table a group belongs in."""
        space = space_of(RecipeName(**entry["recipe"]))
        cell = [entry.get(key) for key in ("place", "method", "variant", "tuned_on")]
        return [str(space), *cell, entry.get("search_seed") or 0]

    row = row_of(now)
    for entry in groups.values():
        if entry.get("tuned_on") and row_of(entry) == row:
            entry["replaced"] = entry is not now


def outdate_searches(searches: Mapping[str, Entry], search_id: str) -> None:
    """Mark the searches that have this search's name, but other choices, as outdated.

    A shipped space may have had other choices before. The searches of one `--per-seed` table all stay current.
    """
    now = searches[search_id]
    for entry in searches.values():
        if entry["values"] and now["values"] and _have_one_name(entry, now):
            entry["outdated"] = entry["values"].get(CHOICES) != now["values"].get(CHOICES)


def _have_one_name(first: Entry, second: Entry) -> bool:
    """Say whether two entries have the same place, method, recipe name and variant."""
    return all(first.get(key) == second.get(key) for key in ("place", "method", "recipe", "variant"))


def changed_definitions(
    stored: Mapping[str, Any], planned: Mapping[str, Mapping[str, Entry]], but_on: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Yield the name of each planned recipe or space that the user has edited, and a text that says how.

    `stored` is the study's manifest, which has the earlier definitions. Those on the datasets `but_on` are ignored.
    """
    for section, kind in SECTIONS.items():
        earlier = []
        for key, entry in stored[section].items():
            if key not in planned[section] and entry["values"] and entry["place"]["dataset"] not in but_on:
                earlier.append(entry)
        for key, now in planned[section].items():
            if key in stored[section] or not now["values"]:
                continue
            for before in earlier:
                if not _have_one_name(before, now):
                    continue
                if changes := list(_describe_edits(before, now)):
                    what = f"{kind} '{RecipeName(**now['recipe'])}' for {now['method']} on {Place(**now['place'])}"
                    yield what, first_few(changes, 3)


def edits(before: Entry, now: Entry) -> dict[str, tuple[Any, Any]]:
    """Return the old and the new value of each key that the user has changed between two entries."""
    old = flat_defaults() | before["values"]
    new = flat_defaults() | now["values"]
    edited = {}
    for key in sorted({*before["own"], *now["own"]}):
        is_comparable = (key in old and key in new) or ".options." in key
        if is_comparable and old.get(key) != new.get(key):
            edited[key] = (old.get(key), new.get(key))
    return edited


def _describe_edits(before: Entry, now: Entry) -> Iterator[str]:
    """Yield a short text for each key that the user has changed between two entries."""
    for key, (old, new) in edits(before, now).items():
        yield f"the {key} differs" if key == CHOICES else f"{key} was {json.dumps(old)}, and is {json.dumps(new)}"
