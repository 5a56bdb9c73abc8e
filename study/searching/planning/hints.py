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
    """Each search's complete trials: its winner, and then the best first."""
    trials, won = study.records("trials"), {(w["search_id"], w["number"]) for w in study.records("winners")}
    searches = [
        [trial for trial, _ in ranked(t for t in trials if t["search_id"] == search_id)]
        for search_id in dict.fromkeys(trial["search_id"] for trial in trials)
    ]
    if not any(searches):
        raise BadInput(f"{study.folder} has no complete trial to start from. Give --start-from a search's study.")
    return [sorted(own, key=lambda t: (t["search_id"], t["number"]) not in won) for own in searches if own]


def with_hints(search: Search, leaders: list[list[Record]]) -> Search:
    """From the searches on its own dataset and ratio, if there are any. Several take turns."""
    alike = [own for own in leaders if Place.of(own[0]) in search.places] or leaders
    in_turn = [own[rank] for rank in range(_MOST_HINTS) for own in alike if rank < len(own)][:_MOST_HINTS]
    hints = (search.space.nearest(json.loads(t["proposal"]), from_settings(settings_of(t))) for t in in_turn)
    return replace(search, hints=tuple(hints))
