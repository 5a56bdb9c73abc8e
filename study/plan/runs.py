"""A run as it is planned: one method on one dataset with one seed."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from search_spaces.recipe_name import RecipeName
from search_spaces.values import from_settings
from study.data.place import Place
from study.fitting.inputs import Inputs
from study.plan import ids
from study.store.entries import Entry, entry_of
from study.store.reader import Record
from study.tuning import TunedOn
from trainers.common.keys import canonical_json, key_of
from trainers.settings import Settings

if TYPE_CHECKING:
    from study.fitting.workbench import Workbench


class BoundaryTuner(Protocol):
    """A tuner chooses a run's boundary on the worker, just before the run."""

    def tuned(self, seed: int, workbench: "Workbench") -> Settings:
        """Return a run's settings, with the boundary that is best for this seed."""


@dataclass(frozen=True)
class Run:
    """A run fits and scores one method at one place, with one seed."""

    place: Place
    seed: int
    settings: Settings
    identity: Record
    """These columns say which run this is."""
    entry: Entry
    """This is the entry of its group in `study.json`."""
    tuner: BoundaryTuner | None = None
    """If it has one, its boundary is chosen when it runs, and replaces the one in `settings`."""

    @property
    def dataset(self) -> str:
        return self.place.dataset

    @property
    def id(self) -> str:
        return self.identity["run_id"]

    @cached_property
    def encoder_id(self) -> str:
        """Return a key that is equal for runs that can share one encoder."""
        inputs = self.settings.training_inputs()
        return key_of(self.place, self.seed, inputs)

    def __str__(self) -> str:
        return f"{self.settings.method} ({self.identity['recipe']}) on {self.place}"


@dataclass(frozen=True)
class RunGroup:
    """A group's runs differ only in their seed, and so may be averaged."""

    place: Place
    recipe: RecipeName
    params: dict[str, Any]
    """These are the settings, or the space if each seed has a search of its own."""
    variant: str = ""
    given_keys: frozenset[str] = frozenset()
    """The user chose these settings."""
    search_id: str | None = None
    start: Settings | None = None
    """If each seed has its own search, this and `digests` are the space's, as even the methods may differ."""
    digests: list[str] | None = None
    tuned_on: TunedOn | None = None
    search_seed: int | None = None
    tuner: BoundaryTuner | None = None

    def run(self, seed: int, settings: Settings, inputs: Inputs) -> Run:
        """Plan the group's run for one seed, with its ids and its entry for `study.json`."""
        dataset = inputs.datasets[self.place.dataset]
        columns = {
            **self.place.columns(),
            "method": settings.method,
            "recipe": str(self.recipe.with_variant(self.variant)),
            "model": settings.model,
        }
        digests = inputs.digests(dataset.name, settings)
        start = self.start or settings
        group_columns = columns | {"method": start.method, "model": start.model}
        group_id = ids.group_id(group_columns, self.digests or digests, self.params)
        identity = columns | {
            "run_id": ids.run_id(group_id, seed, settings),
            "group_id": group_id,
            "seed": seed,
            "variant": self.variant,
            "own_data": dataset.is_users_file,
            "data_digest": digests[0],
            "model_digest": digests[1],
            "params": canonical_json(self.params),
            "settings": canonical_json(settings.model_dump()),
            "search_id": self.search_id,
            "tuned_on": self.tuned_on,
            "search_seed": self.search_seed,
        }
        digests_by_name = inputs.digests_by_name(dataset.name, [settings])
        entry = entry_of(
            self.place, start.method, self.recipe, from_settings(settings), self.given_keys, digests_by_name
        )
        entry["variant"] = self.variant
        if self.search_id:
            # A search defines its winner, which the user can't edit.
            entry |= {"values": None, "tuned_on": self.tuned_on, "search_seed": self.search_seed}
        return Run(self.place, seed, settings, identity, entry, self.tuner)
