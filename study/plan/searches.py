"""A search as it is planned, and what follows from its winner."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from search_spaces.tree import Proposal, SpaceTree
from study.data import protocol
from study.data.dataset import Dataset
from study.data.folds import FEWEST_ROWS_TO_RANK, Fold, Purpose, deal, deal_as_release_1
from study.data.place import Place
from study.plan import ids
from study.plan.inputs import StudyInputs
from study.plan.runs import Group, Run
from study.store.reader import Record
from study.store.trials import leader
from trainers.settings import Settings

REPEATS = 2
ANY_METHOD = "any method"


@dataclass(frozen=True)
class Search:
    place: Place
    space_name: str
    space: SpaceTree
    folds: int
    """In one repeat."""
    open_share: float
    metric: str
    digests: list[str]
    trials: int
    seed: int = 0
    """Whose known intents it sees."""
    per_seed: bool = False
    sampler: str = "tpe"
    time_limit: str | None = None
    held_rows: int = 0
    """How many in-scope rows its folds can hold out."""
    as_release_1: bool = False
    """It keeps release 1's folds and scoring, so that old and new trials compare, and has no confirmation."""
    reused: Proposal | None = None
    """An earlier winner, as its only trial."""

    @property
    def dataset(self) -> str:
        return self.place.dataset

    @property
    def known_ratio(self) -> float:
        return self.place.known_ratio

    @cached_property
    def id(self) -> str:
        scoring = [self.folds, self.open_share, self.metric, *self._additions().values()]
        return ids.search_id(
            self.dataset, self.known_ratio, self.space_name, self.space.branches[0], scoring, self.digests, self.seed
        )

    def _additions(self) -> dict[str, Any]:
        """What release 1's searches could not have."""
        additions: dict[str, Any] = {} if self.sampler == "tpe" else {"sampler": self.sampler}
        if not self.place.has_all_rows:
            additions["labelled ratio and shots"] = [self.place.labeled_ratio, self.place.shots]
        if len(self.space.branches) > 1 or self.space.shortlist:
            additions["digest of the choices"] = ids.choices_digest(self.space)
        return additions | ({"reused": self.reused} if self.reused is not None else {})

    @property
    def method(self) -> str:
        return ANY_METHOD if "method" in self.space.branches[0].decided else self.space.start.method

    @property
    def fold_count(self) -> int:
        return self.folds * (1 if self.as_release_1 else REPEATS)

    @property
    def can_rank(self) -> bool:
        return self.as_release_1 or self.held_rows >= FEWEST_ROWS_TO_RANK

    def __str__(self) -> str:
        return search_name(self.method, self.place)

    def definition(self) -> Record:
        scoring = {"folds": self.folds, "open_share": self.open_share, "metric": self.metric}
        return self.space.branches[0].describe() | scoring | replace(self, reused=None)._additions()

    def columns(self) -> Record:
        own = {name: getattr(self, name) for name in ("seed", "metric", "open_share")}
        return {"search_id": self.id, "space": self.space_name} | self.place.columns() | own

    def open_set(self, dataset: Dataset) -> protocol.OpenSetSplit:
        return protocol.split_at(dataset, self.place, self.seed, self.space.start.encoder.all_rows)

    def deal(self, dataset: Dataset, purpose: Purpose = "search") -> list[Fold]:
        whole = self.open_set(dataset)
        if self.as_release_1:
            return deal_as_release_1(dataset, whole, self.folds)
        if not any(settings.boundary.marked_weight for settings in self.space.corners):
            whole = whole.without_marked()
        return deal(dataset, whole, self.folds, REPEATS, self.seed, purpose)

    def stored_winner(self, trials: list[Record], winners: list[Record]) -> Record | None:
        """From a study's tables, if this search has ended there with as many trials and as much time."""
        if not self.as_release_1:
            asked = self.id, self.trials, self.time_limit
            return next((w for w in winners if (w["search_id"], w["trials_asked"], w["time_limit"]) == asked), None)
        own = [trial for trial in trials if trial["search_id"] == self.id and trial["number"] < self.trials]
        return leader(own) if len(own) == self.trials else None

    def recipe_name(self, winner: Record) -> str:
        return f"{self.space_name}-trial{winner['number']}"

    def recipe_file(self, winner: Record) -> str:
        seed = f"-seed{self.seed}" if self.seed else ""
        where = f"{self.dataset[:40]}-{self.known_ratio:g}" + re.sub("[% ]", "", self.place.labelling).replace(",", "-")
        stem = f"{where}-{winner['method'][:40]}{seed}-trial{winner['number']}"
        return re.sub(r"[^\w.+-]", "_", stem).lstrip(".") + ".yaml"

    def runs_of(self, winner: Record, seeds: Sequence[int], inputs: StudyInputs) -> list[Run]:
        settings = Settings.model_validate_json(winner["params"])
        group = Group(self.place, self.recipe_name(winner), settings.model_dump())
        if self.per_seed:
            name = f"{self.space_name}-per-seed-{self.time_limit or f'{self.trials}-trials'}"
            group = replace(group, recipe=name, params=ids.per_seed_params(self.definition()))
            group = replace(group, start=self.space.start, digests=self.digests)
        group = replace(group, search_id=self.id)
        return [group.run(seed, settings, inputs) for seed in ([self.seed] if self.per_seed else seeds)]


def search_name(method: str, place: Place) -> str:
    """`study.json` has its space under this, so it may not change."""
    return f"search for {method} on {place.dataset} at {place.known_ratio:.0%} known{place.labelling}"
