"""A run as it is planned: one method on one dataset with one seed."""

from dataclasses import dataclass
from typing import Any

from study.data.place import Place
from study.plan import ids
from study.plan.inputs import StudyInputs
from study.store.reader import Record
from trainers.common.keys import canonical_json, key_of
from trainers.settings import Settings


@dataclass(frozen=True)
class Run:
    place: Place
    seed: int
    settings: Settings
    identity: Record
    """The columns that say which run this is."""

    @staticmethod
    def of(row: Record) -> "Run":
        """From its row of `runs` or `failures`."""
        return Run(Place.of(row), row["seed"], Settings.model_validate_json(row["settings"]), row)

    @property
    def dataset(self) -> str:
        return self.place.dataset

    @property
    def id(self) -> str:
        return self.identity["run_id"]

    @property
    def encoder_id(self) -> str:
        """Equal for runs that can share one encoder."""
        inputs = self.settings.training_inputs()
        return key_of(self.place, self.seed, inputs)

    def __str__(self) -> str:
        """`study.json` has its recipe under this, so it may not change."""
        dataset, known_ratio, labeled_ratio, shots = self.place
        labelled = f", {labeled_ratio:.0%} labelled" * (labeled_ratio < 1) + f", {shots}-shot" * bool(shots)
        where = f"{dataset}, {known_ratio:.0%} known{labelled}"
        return f"{self.settings.method} ({self.identity['recipe']}) on {where}"


@dataclass(frozen=True)
class Group:
    """The runs that differ only in their seed, and so may be averaged."""

    place: Place
    recipe: str
    params: dict[str, Any]
    """The settings. If each seed has a search of its own, the space."""
    variant: str = ""
    search_id: str | None = None
    start: Settings | None = None
    """Given with the space's `digests` if each seed has its own search, as even their methods may differ."""
    digests: list[str] | None = None

    def run(self, seed: int, settings: Settings, inputs: StudyInputs) -> Run:
        dataset = inputs.datasets[self.place.dataset]
        shared = {
            **self.place.columns(),
            "method": settings.method,
            "recipe": f"{self.recipe}/{self.variant}" if self.variant else self.recipe,
            "model": settings.model,
        }
        digests = inputs.digests(dataset.name, settings)
        start = self.start or settings
        of_group = shared | {"method": start.method, "model": start.model}
        group_id = ids.group_id(of_group, self.digests or digests, self.params)
        identity = shared | {
            "run_id": ids.run_id(group_id, seed, settings),
            "group_id": group_id,
            "seed": seed,
            "variant": self.variant,
            "own_data": dataset.own,
            "data_digest": digests[0],
            "model_digest": digests[1],
            "params": canonical_json(self.params),
            "settings": canonical_json(settings.model_dump()),
            "search_id": self.search_id,
        }
        return Run(self.place, seed, settings, identity)
