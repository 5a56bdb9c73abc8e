"""`--start-from`: another study's leaders, which a search tries right after its starting recipe."""

import json
from dataclasses import replace

from search_spaces.values import from_settings
from study.data.place import Place
from study.searching.definition.search import Search
from study.searching.standings import ranked, settings_of
from study.store.reader import Record, Study
from trainers.errors import BadInput

_MOST_HINTS = 5


def leaders_in(study: Study) -> list[list[Record]]:
    """List the complete trials of each search in a study: its winner, and then the others from the best down."""
    trials = study.records("trials")
    winners = {(winner["search_id"], winner["number"]) for winner in study.records("winners")}
    leaders = []
    for search_id in dict.fromkeys(trial["search_id"] for trial in trials):
        of_search = [trial for trial in trials if trial["search_id"] == search_id]
        best_first = [trial for trial, _ in ranked(of_search)]
        if best_first:
            leaders.append(sorted(best_first, key=lambda trial: (trial["search_id"], trial["number"]) not in winners))
    if not leaders:
        raise BadInput(f"{study.folder} has no complete trial to start from. Give --start-from a search's study.")
    return leaders


def with_hints(search: Search, leaders: list[list[Record]]) -> Search:
    """Return the search with a few of these leaders as its hints, each moved into its space.

    They come from the searches at its own place, if there are any. Several searches take turns.
    """
    at_its_place = [trials for trials in leaders if Place.of(trials[0]) in search.places]
    in_turn = []
    for rank in range(_MOST_HINTS):
        in_turn += [trials[rank] for trials in at_its_place or leaders if rank < len(trials)]
    hints = []
    for trial in in_turn[:_MOST_HINTS]:
        hints.append(search.space.nearest(json.loads(trial["proposal"]), from_settings(settings_of(trial))))
    return replace(search, hints=tuple(hints))
