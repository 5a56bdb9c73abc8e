"""A command's searches, and the work that follows from each one's winner."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from search_spaces.values import from_settings
from study.data.protocols import RUN_PARTS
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
    """A cell is one method at one place, whose seeds are to be run."""

    search: Search
    """This has the cell's own space. It is run as it stands only if it is `trained_by` too."""
    trained_by: Search
    """This search chooses the cell's training."""

    @property
    def chooses_its_training(self) -> bool:
        """Say whether the cell's own search chooses its training, and not another cell's."""
        return self.search is self.trained_by


class Sequel(NamedTuple):
    """A sequel is the work that a search's winner leads to."""

    boundary_searches: list[Search]
    runs: list[Run]


@dataclass
class SearchPlan(Plan):
    """This is the plan of `study search`. Its runs are planned only once their searches have winners."""

    request: SearchRequest
    searches: list[Search] = field(default_factory=list)
    """These can start at once. A search of a boundary alone is planned when its training has been chosen."""
    cells: list[PlannedCell] = field(default_factory=list)

    def starts(self) -> dict[str, Settings]:
        """Return, for each dataset's name, the starting recipe of one of its searches."""
        starts = {}
        for search in self.searches:
            for place in search.places:
                starts[place.dataset] = search.space.start
        return starts

    def extremes(self) -> list[tuple[str, Settings]]:
        """List each corner of each cell's space with its dataset's name. The costliest settings are among them."""
        extremes = []
        for cell in self.cells:
            for place in cell.search.places:
                extremes += [(place.dataset, settings) for settings in cell.search.space.corners]
        return extremes

    @property
    def seconds(self) -> float:
        """Return the time limit for all searches together: `--time`, or else the sum of their spaces' own.

        0 is no limit, and there is none if any of the searches lacks one.
        """
        if self.searches and self.searches[0].time_limit:
            return self.searches[0].seconds
        limits = [search.seconds for search in self.searches]
        return sum(limits) if all(limits) else 0.0

    def entries(self) -> dict[str, dict[str, Entry]]:
        """Return the entries that the plan's groups and searches add to `study.json`, by section and id."""
        return super().entries() | {"searches": {search.id: search.entry(self.inputs) for search in self.searches}}

    def seeds_allowed(self, search: Search) -> range:
        """Return the numbers of seeds that a winner may get.

        A bot's short search or its time limit may cut those that the user left open.
        """
        asked = 1 if search.per_seed else len(self.request.seeds_to_run)
        profile = self.inputs.datasets[search.dataset].profile_at(search.known_ratio)
        may_drop = profile.may_drop_seeds and self.request.model_fields_set.isdisjoint(("seeds", "seed"))
        if may_drop and search.is_short:
            # Cross-validated seeds are the search's own folds, and seed 0 on a test file is the model that ships.
            is_cross_validated = search.protocol(self.inputs.datasets[search.dataset]).is_cross_validated
            asked = min(asked, RUN_PARTS if is_cross_validated else 1)
        fewest = 1 if may_drop and search.seconds else asked
        return range(fewest, asked + 1)

    def cells_trained_by(self, search: Search) -> list[PlannedCell]:
        """List the cells whose training this search chooses."""
        return [cell for cell in self.cells if cell.trained_by is search]

    def runs_expected(self, search: Search) -> int:
        """Count the runs that will follow from a search, those of later boundary searches included."""
        groups = 1 if search.training else len(self.cells_trained_by(search)) * len(self.request.tune_on)
        return groups * len(search.places) * self.seeds_allowed(search)[-1]

    def sequel_of(self, search: Search, winner: Record, trials: Sequence[Record]) -> Sequel:
        """Plan the runs and the boundary searches that come after a search, given its winner and its trials."""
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
        """Return the seeds to run a winner with: as many as its row says if that is allowed, or else all."""
        if search.per_seed:
            return [search.seed]
        allowed = self.seeds_allowed(search)
        seed_count = winner["seeds"] if winner["seeds"] in allowed else allowed[-1]
        return self.request.seeds_to_run[:seed_count]
