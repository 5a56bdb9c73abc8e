"""`--reuse`: a search whose only trial is the winner of the last one."""

import json
from dataclasses import replace
from typing import Any

from search_spaces.resolved import ResolvedSpace
from search_spaces.tree import Proposal, SpaceTree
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
    """Return the search with the last winner as its only trial. Refuse if the user's space does not hold that."""
    trial = _last_winner(versions(folder), search)
    settings = settings_of(trial)
    values = from_settings(settings) | json.loads(trial["proposal"])
    proposal = search.space.nearest(values)
    training = {key: value for key, value in values.items() if not key.startswith("boundary.")}
    if outside := _values_outside(search.space, proposal, training):
        offered_models: set[str] = set()
        for corner in search.space.corners:
            offered_models.update(corner.models)
        has_its_parts = outside.keys().isdisjoint(("method", "model")) and offered_models >= set(settings.models)
        if not has_its_parts or trial["space"] != search.full_space_name:
            key, value = next(iter(outside.items()))
            raise BadInput(
                f"The last winner has {key}={as_typed(value)}, which the space '{search.space_name}' "
                "does not. Give that search's options again, or leave out --reuse."
            )
        # The space has changed with the product, and the winner stays as it was.
        branch = search.space.branch_of(proposal)
        only_branch = ResolvedSpace(branch.at(training), branch.section("boundary"))
        search = replace(search, space=replace(search.space, branches=[only_branch]))
        proposal = {}
    # Added rows may be a list of errors, which is no reason to turn away another share of in-scope messages.
    is_aimed_alike = trial["metric"] == search.metric and trial["open_share"] == search.open_share
    if is_aimed_alike and values[KEEP] and _has_added_rows(dataset):
        proposal[KEEP] = values[KEEP]
    return replace(search, reused=proposal, trials=1)


def _values_outside(space: SpaceTree, proposal: Proposal, wanted: dict[str, Any]) -> dict[str, Any]:
    """Return the wanted values that the space's settings at this proposal lack, where that has an effect."""
    settings = space.at(proposal)
    unused = settings.unused()
    outside = {}
    for key, value in (from_settings(settings) | proposal).items():
        if key in wanted and key not in unused and value != wanted[key]:
            outside[key] = wanted[key]
    return outside


def _has_added_rows(dataset: Dataset) -> bool:
    """Say whether any of the dataset's rows came from `--add`."""
    return any(row.added for row in (*dataset.train, *dataset.dev, *dataset.test))


def _last_winner(studies: list[Study], search: Search) -> Record:
    """Return the trial that won last at the search's place, with the boundary that it won with."""

    def preference(winner: Record) -> tuple[bool, bool, int]:
        """Rank a winner by whether it is of this space, whether it was confirmed, and its number of trials."""
        return winner["space"] == search.full_space_name, is_confirmed(winner), winner["trials_tried"]

    for study in studies:
        entries = study.manifest["searches"]
        at_its_place = [row for row in study.records("winners") if Place.of(row) == search.place]
        winners = current_winners(at_its_place, entries)
        if not winners:
            continue
        up_to_date = [row for row in winners if not entries.get(row["search_id"], {}).get("outdated")]
        latest = max(up_to_date or winners, key=preference)
        for trial in study.records("trials"):
            if (trial["search_id"], trial["number"]) == (latest["search_id"], latest["number"]):
                return trial | {"params": latest["params"]}
    raise BadInput(
        f"No search on '{search.dataset}' has ended in this study, so there is no winner. Leave out --reuse."
    )
