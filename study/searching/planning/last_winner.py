"""`--reuse`: a search whose only trial is the winner of the last one."""

import json
from dataclasses import replace

from search_spaces.resolved import ResolvedSpace
from search_spaces.values import as_typed, from_settings
from study.data.dataset import Dataset
from study.data.place import Place
from study.options import StudyFolder
from study.plan.versions import versions
from study.searching.definition.search import Search
from study.searching.scoring.trial_scores import KEEP
from study.searching.standings import current_winners, is_confirmed, settings_of
from study.store.reader import Record, Study
from trainers.errors import BadInput


def with_last_winner(search: Search, folder: StudyFolder, dataset: Dataset) -> Search:
    """With the last winner as its only trial."""
    found = _last_winner(versions(folder), search)
    won = settings_of(found)
    winner = from_settings(won) | json.loads(found["proposal"])
    proposal = search.space.nearest(winner)
    nearest = search.space.at(proposal)
    now, unused = from_settings(nearest) | proposal, nearest.unused()
    kept = {key: value for key, value in winner.items() if not key.startswith("boundary.")}
    changed = {key: kept[key] for key in now if key in kept and key not in unused and now[key] != kept[key]}
    offered = {model for settings in search.space.corners for model in settings.models}
    has_its_parts = changed.keys().isdisjoint(("method", "model")) and offered >= {*won.models}
    if changed and has_its_parts and found["space"] == search.full_space_name:
        # The space has changed with the product, and the winner stays as it was.
        branch = search.space.branch_of(proposal)
        only = ResolvedSpace(branch.at(kept), branch.section("boundary"))
        search, proposal = replace(search, space=replace(search.space, branches=[only])), {}
    elif changed:
        key, value = next(iter(changed.items()))
        raise BadInput(
            f"The last winner has {key}={as_typed(value)}, which the space '{search.space_name}' "
            "does not. Give that search's options again, or leave out --reuse."
        )
    # Added rows may be a list of errors, which is no reason to turn away another share of in-scope messages.
    is_aimed_alike = (found["metric"], found["open_share"]) == (search.metric, search.open_share)
    if is_aimed_alike and winner[KEEP] and any(row.added for _, rows in dataset.splits() for row in rows):
        proposal |= {KEEP: winner[KEEP]}
    return replace(search, reused=proposal, trials=1)


def _last_winner(studies: list[Study], search: Search) -> Record:
    """Return the trial that won last at the search's place, with the boundary that it won with."""
    for study in studies:
        entries = study.manifest["searches"]
        winners = current_winners([row for row in study.records("winners") if Place.of(row) == search.place], entries)
        winners = [w for w in winners if not entries.get(w["search_id"], {}).get("outdated")] or winners
        if not winners:
            continue
        latest = max(winners, key=lambda w: (w["space"] == search.full_space_name, is_confirmed(w), w["trials_tried"]))
        for trial in study.records("trials"):
            if (trial["search_id"], trial["number"]) == (latest["search_id"], latest["number"]):
                return trial | {"params": latest["params"]}
    raise BadInput(
        f"No search on '{search.dataset}' has ended in this study, so there is no winner. Leave out --reuse."
    )
