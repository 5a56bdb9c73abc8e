"""A command's searches, and the work that follows from each one's winner."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from search_spaces.values import from_settings
from study.plan.plan import Plan
from study.plan.runs import Run
from study.requests import SearchRequest
from study.searching.definition.search import ChosenTraining, Search
from study.searching.scoring.open_dev import open_dev_runs
from study.searching.standings import settings_of
from study.store.entries import Entry
from study.store.reader import Record
from study.tuning import HELD_OUT, OPEN_DEV
from trainers.settings import Settings


class PlannedCell(NamedTuple):
    """One method at one place, whose seeds are to be run."""

    search: Search
    """Its own space. This search is run as it stands only if it is `trained_by` too."""
    trained_by: Search
    """The search that chooses its training."""

    @property
    def chooses_its_training(self) -> bool:
        return self.search is self.trained_by


class Sequel(NamedTuple):
    """The work that a search's winner leads to."""

    boundary_searches: list[Search]
    runs: list[Run]


@dataclass
class SearchPlan(Plan):
    request: SearchRequest
    searches: list[Search] = field(default_factory=list)
    """Those that can start at once. A search of a boundary alone is planned when its training has been chosen."""
    cells: list[PlannedCell] = field(default_factory=list)

    def starts(self) -> dict[str, Settings]:
        return {place.dataset: search.space.start for search in self.searches for place in search.places}

    def extremes(self) -> list[tuple[str, Settings]]:
        searches = [cell.search for cell in self.cells]
        return [(p.dataset, settings) for s in searches for p in s.places for settings in s.space.corners]

    @property
    def seconds(self) -> float:
        """For all searches: `--time`, or else their spaces' own. 0 is no limit."""
        each = [search.seconds for search in self.searches]
        return each[0] if each and self.searches[0].time_limit else sum(each) * all(each)

    def entries(self) -> dict[str, dict[str, Entry]]:
        return super().entries() | {"searches": {search.id: search.entry(self.inputs) for search in self.searches}}

    def seeds_allowed(self, search: Search) -> range:
        """Say how many seeds may be run. For a bot, a time limit decides that, unless the user has."""
        asked = 1 if search.per_seed else len(self.request.seeds_to_run)
        profile = self.inputs.datasets[search.dataset].profile_at(search.known_ratio)
        is_open = profile.may_drop_seeds and self.request.model_fields_set.isdisjoint(("seeds", "seed"))
        return range(1 if is_open and search.seconds else asked, asked + 1)

    def cells_trained_by(self, search: Search) -> list[PlannedCell]:
        return [cell for cell in self.cells if cell.trained_by is search]

    def runs_expected(self, search: Search) -> int:
        """Count the runs that will follow from a search, those of later boundary searches included."""
        rows = 1 if search.training else len(self.cells_trained_by(search)) * len(self.request.tune_on)
        return rows * len(search.places) * self.seeds_allowed(search)[-1]

    def sequel_of(self, search: Search, winner: Record, trials: Sequence[Record]) -> Sequel:
        """Plan what comes after a search, given its winner and its trials."""
        seeds = self._seeds_of(search, winner)
        if search.training:
            return Sequel([], search.runs_of(winner, seeds, self.inputs))
        sequel = Sequel([], [])
        training = ChosenTraining(search.id, winner["number"])
        proposals = {trial["number"]: json.loads(trial["proposal"]) for trial in trials}
        proposal = from_settings(settings_of(winner)) | proposals.get(training.trial, {})
        for cell in self.cells_trained_by(search):
            boundary_search = cell.search.with_training(training, proposal)
            if HELD_OUT in self.request.tune_on and cell.chooses_its_training:
                sequel.runs.extend(search.runs_of(winner, seeds, self.inputs))
            elif HELD_OUT in self.request.tune_on:
                sequel.boundary_searches.append(boundary_search)
            if OPEN_DEV in self.request.tune_on:
                group = replace(cell.search.group_of(training.trial, boundary_search.space.start), search_id=search.id)
                sequel.runs.extend(open_dev_runs(boundary_search, group, seeds, self.inputs))
        return sequel

    def _seeds_of(self, search: Search, winner: Record) -> Sequence[int]:
        if search.per_seed:
            return [search.seed]
        allowed = self.seeds_allowed(search)
        return self.request.seeds_to_run[: winner["seeds"] if winner["seeds"] in allowed else allowed[-1]]
