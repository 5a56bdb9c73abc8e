"""`--reuse`: a search whose only trial is the winner of the last one."""

import json
from dataclasses import replace

from search_spaces.resolved import ResolvedSpace
from search_spaces.values import as_typed, from_settings
from study.data.dataset import Dataset
from study.data.place import Place
from study.options import StudyFolder
from study.plan.versions import versions
from study.searching.search import Search
from study.searching.standings import current_winners, leader, settings_of
from study.searching.trial_scores import KEEP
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
    if changed and has_its_parts and found["space"] == str(search.space_name):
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
    """Its trial, with the boundary that won."""
    for study in studies:
        trials, winners = (
            [row for row in study.records(table) if Place.of(row) == search.place] for table in ("trials", "winners")
        )
        winners = current_winners(winners, study.manifest["searches"])
        current = [w for w in winners if not study.manifest["searches"].get(w["search_id"], {}).get("outdated")]
        if latest := max(
            current or winners, key=lambda w: (w["space"] == str(search.space_name), w["trials_tried"]), default=None
        ):
            trials = [t for t in trials if (t["search_id"], t["number"]) == (latest["search_id"], latest["number"])]
        else:
            # Any other search without a winner has not ended.
            trials = [t for t in trials if study.manifest["searches"].get(t["search_id"], {}).get("closed")]
        if trial := leader(trials):
            return trial | {"params": (latest or trial)["params"]}
    raise BadInput(
        f"No search on '{search.dataset}' has ended in this study, so there is no winner. Leave out --reuse."
    )
