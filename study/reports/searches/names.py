"""Naming searches so that they can be told apart, and showing their settings' values."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from search_spaces.values import as_typed
from study.data.place import named_together, places_in
from study.store.reader import Record
from study.tables import ANY_METHOD, method_name

USUAL = {"sampler": "tpe", "pruner": "race", "search_seed": 0}
"""These columns say how a search was made. Each is mapped to the value that needs no mention."""
HEADS = {"sampler": "Sampler", "pruner": "Pruner", "search_seed": "Search seed"}
Searches = Mapping[str, list[Record]]
"""This maps each search's id to its trials, in their order."""


def searched_method(trials: list[Record]) -> str:
    """Return the method that a search tuned, or "any method" if it chose among several."""
    chooses = any(trial["method"] != trials[0]["method"] for trial in trials)
    return ANY_METHOD if chooses or "method" in json.loads(trials[0]["proposal"]) else trials[0]["method"]


def data_name(trial: Record, with_seed: bool = True) -> str:
    """Name the data of a trial's search, with its seed unless that is 0."""
    seed = f", seed {trial['seed']}" if trial["seed"] and with_seed else ""
    return f"{named_together(places_in(trial))}{seed}"


def telling_columns(searches: Iterable[list[Record]]) -> list[str]:
    """List those of the columns in `USUAL` in which one of these searches has another value than the usual one."""
    firsts = [trials[0] for trials in searches]
    return [column for column, usual in USUAL.items() if any(first[column] != usual for first in firsts)]


def search_title(trials: list[Record], columns: Collection[str] | None = None) -> str:
    """Name a search by its data, method and space, and by these columns, or else by those that are not as usual."""
    columns = telling_columns([trials]) if columns is None else columns
    parts = [data_name(trials[0]), method_name(searched_method(trials)), f"space {trials[-1]['space']}"]
    parts += [f"{HEADS[column].lower()} {trials[0][column]}" for column in columns]
    return ", ".join(parts)


def search_titles(searches: Searches) -> dict[str, str]:
    """Give each search a title of its own, by its id. Where only their definitions differ, each gets a mark."""
    columns = telling_columns(searches.values())
    titles = [search_title(trials, columns) for trials in searches.values()]
    marks = marks_for(titles, [trials[0] for trials in searches.values()])
    return {search_id: title + mark for search_id, title, mark in zip(searches, titles, marks, strict=True)}


def marks_for(names: Sequence[Hashable], first_trials: Sequence[Record]) -> list[str]:
    """Return a mark such as " #3fa2" for each search whose name another has too, and "" for the others."""
    uses = Counter(names)
    pairs = zip(names, first_trials, strict=True)
    return [f" #{first['search_id'][:4]}" if uses[name] > 1 else "" for name, first in pairs]


def repeats(searches: Searches) -> list[list[list[Record]]]:
    """Group the searches that differ only in their search seed, or in the seed whose intents they saw."""
    groups: dict[tuple[Any, ...], list[list[Record]]] = defaultdict(list)
    earlier: Counter[tuple[Any, ...]] = Counter()
    for trials in searches.values():
        first = trials[0]
        what = data_name(first, with_seed=False), searched_method(trials), trials[-1]["space"]
        how = tuple(first[column] for column in ("sampler", "pruner", "metric", "open_share"))
        # Two searches with the same names and seeds have different definitions, so neither repeats the other.
        twin = what, how, first["seed"], first["search_seed"]
        groups[what, how, earlier[twin]].append(trials)
        earlier[twin] += 1
    return list(groups.values())


def shown_value(key: str, value: Any) -> str:
    """Show a setting's value briefly, with models by their last name and numbers rounded."""
    if key == "encoder.views":
        return " + ".join(f"{Path(view['model']).name} {view['weight']:.2g}" for view in value) or "none"
    if key == "model":
        return Path(value).name
    if key == "method":
        return method_name(value)
    return f"{value:.3g}" if isinstance(value, float) else as_typed(value)
