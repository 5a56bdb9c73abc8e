"""All that knows older studies. Their rows get today's columns, and a `study.json` of format 1 is made anew."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from search_spaces.recipe_name import RecipeName
from study.data.place import Place
from study.store.entries import Digests, Entry, entry_of
from study.store.schemas import FORMAT, SCHEMAS
from study.store.settings import flat, read_settings
from study.tuning import HELD_OUT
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
        # Only release 1 ended a search without a row of `winners`.
        searches[key] |= {"values": None, "closed": True}
    return {key: old[key] for key in ("commands", "datasets", "removed") if key in old} | {
        "format": FORMAT,
        "groups": {key: _group(run, inputs) | {"seeds": seeds.get(key, 0)} for key, run in groups.items()},
        "searches": searches,
    }


def upgraded_rows(name: str, table: pa.Table, searches: Mapping[str, Entry]) -> pa.Table:
    """Fill the columns of one of a study's tables that an older release did not write."""
    if "tuned_on" in table.column_names:
        # Held-out intents were once the only way to tune.
        table = _filled(table, "tuned_on", pc.if_else(table["search_id"].is_valid(), HELD_OUT, None))
    if name == "trials":
        # Release 1 ranked trials by the metric.
        table = _filled(table, "rankings", table["running_values"])
        log_scaled = [_log_scaled(searches.get(search_id, {})) for search_id in table["search_id"].to_pylist()]
        table = _filled(table, "log_scaled", pa.array(log_scaled, pa.list_(pa.string())))
    return table


def unstored_winners(searches: Mapping[str, Entry], stored: pa.Table, records: Callable[[str], list[_Row]]) -> pa.Table:
    """Make the rows of `winners` that release 1 did not write: its best trial won, on no fresh fold."""
    unconfirmed = {key for key, entry in searches.items() if entry.get("closed")} - set(stored["search_id"].to_pylist())
    rows: dict[tuple[str, str], _Row] = {}
    if unconfirmed:
        were_run = {(run["search_id"], _as_key(run["settings"])) for run in records("runs") if run["search_id"]}
        for trial in sorted(records("trials"), key=lambda trial: trial["number"]):
            key = trial["search_id"], _as_key(trial["params"])
            if trial["search_id"] in unconfirmed and trial["state"] == "COMPLETE" and key in were_run:
                tried = trial["number"] + 1
                outcome = {"trials_asked": tried, "trials_tried": tried, "fresh_folds": 0, "start_stays": False}
                rows.setdefault(key, trial | outcome | {"seconds": None, "busy_seconds": None})
    return pa.Table.from_pylist(list(rows.values()), SCHEMAS["winners"])


def _as_key(settings: str) -> str:
    return json.dumps(read_settings(settings), sort_keys=True)


def id_additions(searches: Mapping[str, Entry], search_id: str) -> dict[str, Any]:
    """Return what keeps a search's id apart from those of release 1, whose trials had other folds and scores."""
    # The searches of one `--per-seed` table differ only in the end of their ids.
    taken = {key.rpartition("-")[0] for key, entry in searches.items() if entry.get("closed")}
    return {"second": True} if search_id.rpartition("-")[0] in taken else {}


def with_one_params_a_group(runs: Collection[_Row]) -> list[_Row]:
    """Give all runs of a group the longest of their `params`, as each release lists the settings that it added."""
    longest = {run["group_id"]: run["params"] for run in sorted(runs, key=lambda run: len(run["params"] or ""))}
    return [run | {"params": longest[run["group_id"]]} for run in runs]


def _filled(table: pa.Table, column: str, values: pa.Array) -> pa.Table:
    """Put these values where the column is null."""
    index = table.schema.get_field_index(column)
    return table.set_column(index, table.schema.field(column), pc.coalesce(table[column], values))


def _log_scaled(search: Entry) -> list[str]:
    """List the settings that a search's entry gives a logarithmic range."""
    return [key for key, value in (search.get("values") or {}).items() if isinstance(value, dict) and value.get("log")]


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
