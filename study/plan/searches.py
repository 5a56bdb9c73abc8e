"""A search as it is planned, and what follows from its trials."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from search_spaces.loader import ResolvedSpace
from search_spaces.values import from_settings
from study.plan import ids
from study.plan.inputs import StudyInputs
from study.plan.runs import Group, Run
from study.store.reader import Record
from trainers.settings import Settings

BOUNDARY_CANDIDATES = 300


@dataclass(frozen=True)
class Search:
    dataset: str
    known_ratio: float
    space_name: str
    space: ResolvedSpace
    folds: int
    open_share: float
    metric: str
    digests: list[str]
    trials: int
    seed: int = 0
    """Whose known intents it sees."""
    per_seed: bool = False

    @cached_property
    def id(self) -> str:
        scoring = [self.folds, self.open_share, self.metric]
        return ids.search_id(
            self.dataset, self.known_ratio, self.space_name, self.space, scoring, self.digests, self.seed
        )

    @property
    def method(self) -> str:
        return self.space.start.method

    def __str__(self) -> str:
        return f"search for {self.method} on {self.dataset} at {self.known_ratio:.0%} known"

    def definition(self) -> Record:
        return self.space.describe() | {
            "folds": self.folds,
            "open_share": self.open_share,
            "metric": self.metric,
        }

    def columns(self) -> Record:
        names = ("dataset", "known_ratio", "method", "seed", "metric", "open_share")
        return {"search_id": self.id, "space": self.space_name} | {name: getattr(self, name) for name in names}

    def first_values(self, section: str) -> dict[str, Any]:
        """The recipe's own values for a section's ranges, where the ranges allow them."""
        start = from_settings(self.space.start)
        ranges = self.space.section(section).items()
        return {key: start[key] for key, span in ranges if key in start and span.holds(start[key])}

    def boundary_candidates(self) -> list[dict[str, Any]]:
        """A Latin hypercube over the boundary's ranges. All trials and folds use the same one."""
        random, ranges = np.random.RandomState(0), self.space.section("boundary")
        shares = {key: (random.permutation(BOUNDARY_CANDIDATES) + 0.5) / BOUNDARY_CANDIDATES for key in sorted(ranges)}
        drawn = [{key: ranges[key].at(float(shares[key][i])) for key in shares} for i in range(BOUNDARY_CANDIDATES)]
        drawn[0] |= self.first_values("boundary")
        return list({json.dumps(candidate): candidate for candidate in drawn}.values())

    def winner(self, trials: list[Record]) -> Record | None:
        complete = [t for t in trials if t["state"] == "COMPLETE" and t["number"] < self.trials]
        return max(complete, key=lambda trial: (trial["value"], -trial["number"]), default=None)

    def recipe_name(self, winner: Record) -> str:
        return f"{self.space_name}-trial{winner['number']}"

    def recipe_file(self, winner: Record) -> str:
        seed = f"-seed{self.seed}" if self.seed else ""
        stem = f"{self.dataset[:40]}-{self.known_ratio:g}-{self.method[:40]}{seed}-trial{winner['number']}"
        return re.sub(r"[^\w.+-]", "_", stem).lstrip(".") + ".yaml"

    def runs_of(self, winner: Record, seeds: int, inputs: StudyInputs) -> list[Run]:
        settings = Settings.model_validate_json(winner["params"])
        group = Group(self.dataset, self.known_ratio, 1.0, self.recipe_name(winner), settings.model_dump())
        if self.per_seed:
            name = f"{self.space_name}-per-seed-{self.trials}-trials"
            group = replace(group, recipe=name, params=ids.per_seed_params(self.definition()))
        group = replace(group, search_id=self.id)
        return [group.run(seed, settings, inputs) for seed in ([self.seed] if self.per_seed else range(seeds))]
