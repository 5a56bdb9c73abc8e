"""Going on in a search whose ranges or choices the user has changed. It keeps its id, and its trials that still fit."""

import json
from collections.abc import Sequence
from dataclasses import replace

from search_spaces.tree import SpaceTree
from search_spaces.values import from_settings
from study.searching.definition.search import Revision, Search
from study.store.entries import CHOICES, Entry, edits
from study.store.reader import Record, Study
from study.store.settings import flat_defaults
from trainers.common.keys import canonical_json
from trainers.errors import BadInput
from trainers.settings import Settings

# Trials compare only if their searches agree on these keys.
_SCORING_KEYS = (
    "folds",
    "open_share",
    "metric",
    "sampler",
    "pruner",
    "search seed",
    "labelled ratio and shots",
    "jointly",
    "short",
)
_KEYS_SET_BY_A_SEARCH = ("boundary.shift", "boundary.open_share")


def continued(search: Search, now: Entry, study: Study, trials: Sequence[Record], may_change_method: bool) -> Search:
    """Return the search as the next revision of a stored one if only ranges have changed, or else as it is.

    `now` is the search's entry for `study.json`, and `trials` are all of the study's.
    """
    stored = study.manifest["searches"]
    for entry in stored.values():
        if search.id in entry.get("revisions", {}):
            return replace(search, revisions=_revisions_in(entry))
    if search.id in stored or search.reused is not None:
        return search
    for search_id, before in stored.items():
        has_its_method = before["method"] == now["method"] or (may_change_method and "method" in now["own"])
        has_its_seed = search_id.endswith(f"-{search.seed}")
        if not (has_its_seed and has_its_method and _differs_only_in_ranges(before, now)):
            continue
        earlier = [trial for trial in trials if trial["search_id"] == search_id]
        kept = [trial for trial in earlier if _trial_in_space(search.space, trial)]
        # Another name may be meant as another search, unless it only widens this one.
        if before["recipe"] == now["recipe"] or 0 < len(kept) == len(earlier):
            revisions = {search_id: Revision(search_id)} | _revisions_in(before)
            revisions[search.id] = Revision(search_id, len(kept), _boundaries_differ(before, now))
            return replace(search, revisions=revisions)
    return search


def _revisions_in(entry: Entry) -> dict[str, Revision]:
    """Return the revisions that a stored search's entry lists, by their own ids."""
    return {own_id: Revision(*fields) for own_id, fields in entry.get("revisions", {}).items()}


def _differs_only_in_ranges(before: Entry, now: Entry) -> bool:
    """Say whether two entries are of one search, in which the user has changed ranges or choices and nothing else."""
    if not before["values"] or before.get("outdated"):
        return False
    if any(before.get(key) != now.get(key) for key in ("place", "variant")):
        return False
    old = flat_defaults() | before["values"]
    new = flat_defaults() | now["values"]
    if any(old.get(key) != new.get(key) for key in _SCORING_KEYS):
        return False
    if _name_without_values(before) != _name_without_values(now):
        return False
    if before["inputs"]["dataset"] != now["inputs"]["dataset"]:
        return False
    edited = edits(before, now)
    for key, (old_value, new_value) in edited.items():
        # An entry has a range as a dictionary.
        if key != CHOICES and not isinstance(old_value, dict) and not isinstance(new_value, dict):
            return False
    return bool(edited)


def _name_without_values(entry: Entry) -> tuple[str, list[str], str]:
    """Return the parts of a space's name, with the keys that options have changed but not their values."""
    name = entry["recipe"]
    return name["base"], sorted(name["changes"]), name["ending"]


def _boundaries_differ(before: Entry, now: Entry) -> bool:
    """Say whether the user has changed the boundary's settings between two entries, in any branch."""
    in_first_branch = any(key.startswith("boundary.") for key in edits(before, now))
    return in_first_branch or before.get("boundaries", now["boundaries"]) != now["boundaries"]


def kept_trials(search: Search, trials: Sequence[Record]) -> list[Record]:
    """Return the search's trials that its present space holds, each with its proposal as that space would make it."""
    if not search.revisions:
        return list(trials)
    kept = []
    for trial in trials:
        if trial["revision"] == search.revision:
            kept.append(trial)
        elif in_space := _trial_in_space(search.space, trial):
            kept.append(in_space)
    return kept


def _trial_in_space(space: SpaceTree, trial: Record) -> Record | None:
    """Return an earlier revision's trial as a trial of this space, or None if it lies outside the space.

    It keeps its `start_params` only if it is this space's starting recipe too.
    """
    settings = Settings.model_validate_json(trial["params"])
    proposal = space.nearest(json.loads(trial["proposal"]), from_settings(settings))
    if not _could_give(space, proposal, settings):
        return None
    start_params = trial["start_params"]
    is_start = (
        start_params
        and proposal == space.nearest()
        and _could_give(space, proposal, Settings.model_validate_json(start_params))
    )
    return trial | {"proposal": canonical_json(proposal), "start_params": start_params if is_start else None}


def _could_give(space: SpaceTree, proposal: dict[str, object], settings: Settings) -> bool:
    """Say whether a trial of this proposal, in this space, could end with these settings."""
    ranges = space.branch_of(proposal).section("boundary")
    ignored = {*settings.unused(), *_KEYS_SET_BY_A_SEARCH}
    try:
        actual = from_settings(settings)
        proposed = from_settings(space.at(proposal))
    except BadInput:
        return False
    for key in {*actual, *proposed, *ranges} - ignored:
        fits = ranges[key].holds(actual.get(key)) if key in ranges else actual.get(key) == proposed.get(key)
        if not fits:
            return False
    return True


def trials_wanted(search: Search) -> int:
    """Count the trials that a search is to have, with those that it has kept from earlier revisions.

    If the kept ones alone make up `--trials`, that many new ones are added.
    """
    kept = search.revisions[search.own_id].kept if search.revisions else 0
    return search.trials + kept if kept >= search.trials else search.trials


def number_limit(search: Search, trials: Sequence[Record], kept: Sequence[Record]) -> int:
    """Return the number below which the search's trials lie. A trial that was not kept has used up its number."""
    limit = trials_wanted(search)
    kept_numbers = {trial["number"] for trial in kept}
    dropped_numbers = {trial["number"] for trial in trials} - kept_numbers
    for number in sorted(dropped_numbers):
        if number < limit:
            limit += 1
    if search.revisions and kept_numbers:
        return max(limit, max(kept_numbers) + 1)
    return limit
