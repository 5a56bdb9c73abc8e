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
    """Build today's manifest from one of format 1 and from the study's rows, which `records` reads.

    The old one named things by English sentences. What has no row yet is entered again when it runs.
    """
    inputs = old.get("inputs", {})
    seeds = old.get("seeds", {})
    confirmed = {winner["search_id"] for winner in records("winners")}
    run_by_group = {run["group_id"]: run for run in records("failures") + records("runs")}
    trials_by_search: dict[str, list[_Row]] = {}
    for trial in records("trials"):
        trials_by_search.setdefault(trial["search_id"], []).append(trial)

    searches = {search_id: _search_entry(trials, inputs) for search_id, trials in trials_by_search.items()}
    if old.get("defaults", 1) == 1:
        # Only release 1 ended a search without a row of `winners`.
        for search_id in searches.keys() - confirmed:
            searches[search_id] |= {"values": None, "closed": True}
    groups = {}
    for group_id, run in run_by_group.items():
        groups[group_id] = _group_entry(run, inputs) | {"seeds": seeds.get(group_id, 0)}
    unchanged = {key: old[key] for key in ("commands", "datasets", "removed") if key in old}
    return unchanged | {"format": FORMAT, "groups": groups, "searches": searches}


def upgraded_rows(name: str, table: pa.Table, searches: Mapping[str, Entry]) -> pa.Table:
    """Fill the columns of one of a study's tables that an older release did not write."""
    if "tuned_on" in table.column_names:
        # Held-out intents were once the only way to tune.
        table = _fill_nulls(table, "tuned_on", pc.if_else(table["search_id"].is_valid(), HELD_OUT, None))
        # Searches once had one seed.
        table = _fill_nulls(table, "search_seed", pc.if_else(table["search_id"].is_valid(), 0, None))
    if "sampler" in table.column_names:
        samplers = [_sampler(searches.get(search_id, {})) for search_id in table["search_id"].to_pylist()]
        table = _fill_nulls(table, "sampler", pa.array(samplers, pa.string()))
        table = _fill_nulls(table, "pruner", pa.array(["race"] * len(table), pa.string()))
    if name == "trials":
        # Release 1 ranked trials by the metric.
        table = _fill_nulls(table, "rankings", table["running_values"])
        log_scaled = [_log_scaled(searches.get(search_id, {})) for search_id in table["search_id"].to_pylist()]
        table = _fill_nulls(table, "log_scaled", pa.array(log_scaled, pa.list_(pa.string())))
    return table


def unstored_winners(searches: Mapping[str, Entry], stored: pa.Table, records: Callable[[str], list[_Row]]) -> pa.Table:
    """Make the rows of `winners` that release 1 did not write: its best trial won, on no fresh fold."""
    unconfirmed = {key for key, entry in searches.items() if entry.get("closed")} - set(stored["search_id"].to_pylist())
    rows: dict[tuple[str, str], _Row] = {}
    if unconfirmed:
        were_run = {(run["search_id"], _settings_key(run["settings"])) for run in records("runs") if run["search_id"]}
        for trial in sorted(records("trials"), key=lambda trial: trial["number"]):
            key = trial["search_id"], _settings_key(trial["params"])
            if trial["search_id"] in unconfirmed and trial["state"] == "COMPLETE" and key in were_run:
                tried = trial["number"] + 1
                outcome = {"trials_asked": tried, "trials_tried": tried, "fresh_folds": 0, "start_stays": False}
                rows.setdefault(key, trial | outcome | {"seconds": None, "busy_seconds": None})
    return pa.Table.from_pylist(list(rows.values()), SCHEMAS["winners"])


def _settings_key(settings: str) -> str:
    """Return a text that is equal for equal stored settings, whichever release wrote them."""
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


def _fill_nulls(table: pa.Table, column: str, values: pa.Array) -> pa.Table:
    """Put these values where the column is null."""
    index = table.schema.get_field_index(column)
    return table.set_column(index, table.schema.field(column), pc.coalesce(table[column], values))


def _sampler(search: Entry) -> str:
    """Return the sampler that a search's entry names, or else TPE."""
    return (search.get("values") or {}).get("sampler", "tpe")


def _log_scaled(search: Entry) -> list[str]:
    """List the settings that a search's entry gives a logarithmic range."""
    return [key for key, value in (search.get("values") or {}).items() if isinstance(value, dict) and value.get("log")]


def hides_added_rows(copy: pa.Table, commands: list[str]) -> bool:
    """Say whether a user's rows include added ones, which this older copy of them does not mark."""
    return "added" not in copy.column_names and any(" --add " in command for command in commands)


def readings_of(files: Any) -> list[Any]:
    """List a model's `ModelFiles` as read today, and as read by releases 2 and 1, which followed less of them."""
    uncut = files.declaration.model_copy(update={"kept_width": None, "most_tokens": None, "truncates_left": False})
    in_release_2 = replace(files, declaration=uncut)
    in_release_1 = replace(files, declaration=type(uncut)(), own_layers=True)
    return [files, in_release_2, in_release_1]


def _group_entry(run: _Row, inputs: Mapping[str, _Row]) -> Entry:
    """Build a group's entry from one of its runs, and from the `inputs` of a manifest of format 1."""
    settings = read_settings(run["settings"])
    name = _parse_recipe_name(run["recipe"].removesuffix(f"/{run['variant']}") if run["variant"] else run["recipe"])
    digests = _input_digests(run["dataset"], [settings], inputs)
    digests["dataset"][run["dataset"]] = run["data_digest"]
    digests["model"][run["model"]] = run["model_digest"]
    entry = entry_of(Place.of(run), run["method"], name, flat(settings), (), digests)
    entry["variant"] = run["variant"] or ""
    return entry | {"values": None} if run["search_id"] else entry


def _search_entry(trials: list[_Row], inputs: Mapping[str, _Row]) -> Entry:
    """Build a search's entry from its trials, and from the `inputs` of a manifest of format 1."""
    first = trials[0]
    place = Place.of(first)
    method = "any method" if "method" in json.loads(first["proposal"]) else first["method"]
    space = inputs.get(
        f"space of the search for {method} on {place.dataset} at {place.known_ratio:.0%} known{place.labelling}"
    )
    digests = _input_digests(place.dataset, [read_settings(trial["params"]) for trial in trials], inputs)
    entry = entry_of(place, method, _parse_recipe_name(first["space"]), space or {}, (), digests)
    if not space:
        entry["values"] = None
    return entry


def _input_digests(dataset: str, all_settings: list[_Row], inputs: Mapping[str, _Row]) -> Digests:
    """Look up the digests of the dataset, and of these settings' models and modules, in a manifest of format 1."""
    models: set[str] = set()
    modules: set[str] = set()
    for settings in all_settings:
        models.add(settings["model"])
        models.update(view["model"] for view in settings["encoder"]["views"])
        modules.update(Method.parse(settings["method"]).own_modules)
    digests: Digests = {}
    for kind, names in (("dataset", {dataset}), ("model", models), ("module", modules)):
        digests[kind] = {}
        for name in sorted(names):
            if stored := inputs.get(f"{kind} '{name}'"):
                # A module's last digest is the one that covers most.
                digests[kind][name] = list(stored.values())[-1]
    return digests


def _parse_recipe_name(text: str) -> RecipeName:
    """Split a recipe's name, such as `default[encoder.epochs=3]-trial7`, into its base, changes and ending."""
    parts = re.fullmatch(r"([^\[]*)\[(.*=.*)\]([^\]]*)", text, re.DOTALL)
    if not parts:
        return RecipeName(text)
    base, listed, ending = parts.groups()
    changes = {}
    for change in _BETWEEN_CHANGES.split(listed):
        key, _, value = change.partition("=")
        changes[key] = value
    return RecipeName(base, changes, ending)
