"""All that knows a study of format 1. Its rows are read as they are, and its `study.json` is made anew from them."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from search_spaces.recipe_name import RecipeName
from study.data.place import Place
from study.store.entries import Digests, Entry, entry_of
from study.store.schemas import FORMAT
from study.store.settings import flat, read_settings
from trainers.settings.methods import Method

_Row = dict[str, Any]
_BETWEEN_CHANGES = re.compile(r",(?=(?:method|model|(?:encoder|boundary)\.[\w.]+)=)")


def upgraded_manifest(old: _Row, records: Callable[[str], list[_Row]]) -> _Row:
    """The old one named things by English sentences. What has no row yet is entered again when it runs."""
    inputs, seeds, confirmed = old.get("inputs", {}), old.get("seeds", {}), {w["search_id"] for w in records("winners")}
    groups = {run["group_id"]: run for table in ("failures", "runs") for run in records(table)}
    trials: dict[str, list[_Row]] = {}
    for trial in records("trials"):
        trials.setdefault(trial["search_id"], []).append(trial)
    searches = {key: _search(own, inputs) for key, own in trials.items()}
    for key in searches.keys() - confirmed if old.get("defaults", 1) == 1 else ():
        # Release 1 had other folds and scores, so no trial of today's may join its searches.
        searches[key] |= {"values": None, "closed": True}
    return {key: old[key] for key in ("commands", "datasets", "removed") if key in old} | {
        "format": FORMAT,
        "groups": {key: _group(run, inputs) | {"seeds": seeds.get(key, 0)} for key, run in groups.items()},
        "searches": searches,
    }


def upgraded_trials(table: pa.Table) -> pa.Table:
    """Release 1 ranked trials by the metric."""
    rankings = pc.coalesce(table["rankings"], table["running_values"])
    return table.set_column(table.schema.get_field_index("rankings"), table.schema.field("rankings"), rankings)


def hides_added_rows(copy: pa.Table, commands: list[str]) -> bool:
    """An older copy of a user's rows does not say which of them were added."""
    return "added" not in copy.column_names and any(" --add " in command for command in commands)


def readings_of(files: Any) -> list[Any]:
    """A model's `ModelFiles` as they are read today, and as releases 2 and 1 read them, who followed less of them."""
    uncut = files.declaration.model_copy(update={"kept_width": None, "most_tokens": None, "truncates_left": False})
    return [files, replace(files, declaration=uncut), replace(files, declaration=type(uncut)(), own_layers=True)]


def _group(run: _Row, inputs: Mapping[str, _Row]) -> Entry:
    settings = read_settings(run["settings"])
    name = _name(run["recipe"].removesuffix(f"/{run['variant']}") if run["variant"] else run["recipe"])
    digests = _digests(run["dataset"], [settings], inputs)
    digests["dataset"][run["dataset"]], digests["model"][run["model"]] = run["data_digest"], run["model_digest"]
    entry = entry_of(Place.of(run), run["method"], name, flat(settings), (), digests)
    entry["variant"] = run["variant"] or ""
    return entry | {"values": None} if run["search_id"] else entry


def _search(trials: list[_Row], inputs: Mapping[str, _Row]) -> Entry:
    first, place = trials[0], Place.of(trials[0])
    method = "any method" if "method" in json.loads(first["proposal"]) else first["method"]
    space = inputs.get(
        f"space of the search for {method} on {place.dataset} at {place.known_ratio:.0%} known{place.labelling}"
    )
    digests = _digests(place.dataset, [read_settings(trial["params"]) for trial in trials], inputs)
    return entry_of(place, method, _name(first["space"]), space or {}, (), digests) | (
        {} if space else {"values": None}
    )


def _digests(dataset: str, settings: list[_Row], inputs: Mapping[str, _Row]) -> Digests:
    names = {
        "dataset": {dataset},
        "model": {view["model"] for each in settings for view in (each, *each["encoder"]["views"])},
        "module": {module for each in settings for module in Method.parse(each["method"]).own_modules},
    }
    # A module's last digest is the one that covers most.
    return {
        kind: {name: list(found.values())[-1] for name in sorted(own) if (found := inputs.get(f"{kind} '{name}'"))}
        for kind, own in names.items()
    }


def _name(text: str) -> RecipeName:
    if not (parts := re.fullmatch(r"([^\[]*)\[(.*=.*)\]([^\]]*)", text, re.DOTALL)):
        return RecipeName(text)
    return RecipeName(parts[1], dict(each.partition("=")[::2] for each in _BETWEEN_CHANGES.split(parts[2])), parts[3])
