"""Going on in a search whose ranges or choices the user has changed. It keeps its id, and its trials that still fit."""

import json
from collections.abc import Sequence
from contextlib import suppress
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

_SCORING = ("folds", "open_share", "metric", "sampler", "labelled ratio and shots", "jointly")
# A search sets these itself.
_WRITTEN = ("boundary.shift", "boundary.open_share")


def continued(search: Search, now: Entry, study: Study, trials: Sequence[Record], may_change_method: bool) -> Search:
    """As the next form of a stored search, if it is one. `now` is its entry."""
    stored = study.manifest["searches"]
    for entry in stored.values():
        if search.id in (revisions := entry.get("revisions", {})):
            return replace(search, revisions={key: Revision(*each) for key, each in revisions.items()})
    if search.id in stored or search.reused is not None:
        return search
    for search_id, before in stored.items():
        has_its_method = before["method"] == now["method"] or (may_change_method and "method" in now["own"])
        if search_id.endswith(f"-{search.seed}") and has_its_method and _differs_in_ranges(before, now):
            earlier = [trial for trial in trials if trial["search_id"] == search_id]
            kept = [trial for trial in earlier if _in_space(search.space, trial)]
            # Another name may be meant as another search, unless it only widens this one.
            if before["recipe"] == now["recipe"] or 0 < len(kept) == len(earlier):
                revisions = {key: Revision(*each) for key, each in before.get("revisions", {}).items()}
                new = Revision(search_id, len(kept), _boundaries_differ(before, now))
                return replace(search, revisions={search_id: Revision(search_id)} | revisions | {search.id: new})
    return search


def _differs_in_ranges(before: Entry, now: Entry) -> bool:
    if not before["values"] or before.get("outdated"):
        return False
    if any(before.get(key) != now.get(key) for key in ("place", "variant")):
        return False
    old, new = (flat_defaults() | entry["values"] for entry in (before, now))
    names = [(each["base"], sorted(each["changes"]), each["ending"]) for each in (before["recipe"], now["recipe"])]
    is_alike = all(old.get(key) == new.get(key) for key in _SCORING) and names[0] == names[1]
    has_same_inputs = before["inputs"]["dataset"] == now["inputs"]["dataset"]
    edited = edits(before, now)
    are_ranges = all(key == CHOICES or dict in map(type, values) for key, values in edited.items())
    return is_alike and has_same_inputs and bool(edited) and are_ranges


def _boundaries_differ(before: Entry, now: Entry) -> bool:
    in_first_branch = any(key.startswith("boundary.") for key in edits(before, now))
    return in_first_branch or before.get("boundaries", now["boundaries"]) != now["boundaries"]


def kept_trials(search: Search, trials: Sequence[Record]) -> list[Record]:
    """Those of a search's that its space holds now, each with its proposal as that space would make it."""
    if not search.revisions:
        return list(trials)
    found = (t if t["revision"] == search.revision else _in_space(search.space, t) for t in trials)
    return [trial for trial in found if trial]


def _in_space(space: SpaceTree, trial: Record) -> Record | None:
    settings = Settings.model_validate_json(trial["params"])
    proposal = space.nearest(json.loads(trial["proposal"]), from_settings(settings))
    if not _holds(space, proposal, settings):
        return None
    start = trial["start_params"]
    is_start = start and proposal == space.nearest() and _holds(space, proposal, Settings.model_validate_json(start))
    return trial | {"proposal": canonical_json(proposal), "start_params": start if is_start else None}


def _holds(space: SpaceTree, proposal: dict[str, object], settings: Settings) -> bool:
    ranges, ignored = space.branch_of(proposal).section("boundary"), {*settings.unused(), *_WRITTEN}
    with suppress(BadInput):
        own, nearest = from_settings(settings), from_settings(space.at(proposal))
        return all(
            ranges[key].holds(own.get(key)) if key in ranges else own.get(key) == nearest.get(key)
            for key in {*own, *nearest, *ranges} - ignored
        )
    return False


def trials_wanted(search: Search) -> int:
    """With those that it has kept. If these alone make up `--trials`, that many are added."""
    kept = search.revisions[search.own_id].kept if search.revisions else 0
    return search.trials + kept * (kept >= search.trials)


def number_limit(search: Search, trials: Sequence[Record], kept: Sequence[Record]) -> int:
    """Its trials have lower numbers than this."""
    limit = trials_wanted(search)
    for number in sorted({trial["number"] for trial in trials} - {trial["number"] for trial in kept}):
        limit += number < limit
    return max([limit, *(trial["number"] + 1 for trial in kept if search.revisions)])
