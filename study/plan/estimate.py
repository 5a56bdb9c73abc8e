"""The only estimate of time. `--dry-run`, a search's budget and the progress line all add up its parts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from study.data.folds import MOST_HELD_ROWS, ROW_PARTS
from study.data.place import Place
from study.data.protocols import RUN_PARTS, protocol_of
from study.fitting.inputs import Inputs
from study.plan.costs import Costs, Pace
from study.plan.runs import Run
from trainers.settings import Settings

# For Ray, and for a worker's imports.
START_SECONDS = 20
# Whatever its size, a model starts an engine and goes through the cache.
SECONDS_A_MODEL = 0.5


class _Sizes(NamedTuple):
    """How much one seed works on."""

    intents: int
    train: int
    dev: int
    test: int
    is_cross_validated: bool


class TimeEstimate:
    """It gives the seconds that one worker needs, with nothing in its cache."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.pace = inputs, Pace()
        self._costs = {name: Costs(inputs, name) for name in inputs.datasets}
        self._sizes: dict[tuple[Place, bool], _Sizes] = {}

    def set_pace(self, pace: Pace) -> None:
        """Go by a worker's measured speed from now on."""
        self.pace = pace
        for costs in self._costs.values():
            costs.pace = pace

    def frozen_stages(self, place: Place, settings: Settings, with_test: bool) -> dict[object, float]:
        """Estimate each frozen stage, under a key that is equal for all work that shares its output.

        Whole splits are encoded, with the intents that only other seeds know.
        """
        dataset = self.inputs.datasets[place.dataset]
        needs_test = with_test or self._sizes_at(place, settings).is_cross_validated
        rows_by_part = {"train and dev": len(dataset.train) + len(dataset.dev)}
        if needs_test:
            rows_by_part["test"] = len(dataset.test)
        return {
            (dataset.name, part, stage): seconds
            for part, rows in rows_by_part.items()
            for stage, seconds in self._costs[dataset.name].frozen_stages(settings, rows).items()
        }

    def fold_encoder(self, place: Place, settings: Settings, parts: int) -> float:
        """Estimate the training of a fold that hides one of so many parts of the intents, and its encoding."""
        costs, sizes = self._costs[place.dataset], self._sizes_at(place, settings)
        rows, share = sizes.train + sizes.dev, _share_learnt(parts)
        return costs.training(settings, share * rows, share) + costs.encoding(settings, rows)

    def fold_detectors(self, place: Place, settings: Settings, parts: int, boundaries: int = 1) -> float:
        """Estimate what such a fold costs once its encoder is in the cache."""
        sizes = self._sizes_at(place, settings)
        rows = sizes.train + sizes.dev
        hidden = rows / parts
        queries = min(hidden, MOST_HELD_ROWS) + min((rows - hidden) / ROW_PARTS, MOST_HELD_ROWS)
        learnt, intents = _share_learnt(parts) * rows, sizes.intents - sizes.intents // parts
        return SECONDS_A_MODEL + self._costs[place.dataset].detecting(settings, learnt, queries, intents, boundaries)

    def whole_model(self, place: Place, settings: Settings, queries: int = 0) -> float:
        """Estimate a model that learns from all of a seed's rows, and then judges so many."""
        costs, sizes = self._costs[place.dataset], self._sizes_at(place, settings)
        encoder = costs.training(settings, sizes.train) + costs.encoding(settings, sizes.train + sizes.dev + queries)
        return SECONDS_A_MODEL + encoder + costs.detecting(settings, sizes.train, sizes.dev + queries, sizes.intents)

    def run(self, place: Place, settings: Settings) -> float:
        """Estimate one seed's run, short of its frozen stages."""
        sizes = self._sizes_at(place, settings)
        if sizes.is_cross_validated:
            return self.fold_encoder(place, settings, RUN_PARTS) + self.fold_detectors(place, settings, RUN_PARTS)
        return self.whole_model(place, settings, sizes.test)

    def runs(self, runs: Iterable[Run]) -> float:
        """Estimate these runs, short of their frozen stages. Those that share an encoder count once."""
        by_encoder = {run.encoder_id: run for run in runs}
        return sum(self.run(run.place, run.settings) for run in by_encoder.values())

    def all_frozen_stages(self, work: Sequence[tuple[Place, Settings]]) -> float:
        """Estimate the frozen stages that this work needs, each of them once."""
        stages: dict[object, float] = {}
        for place, settings in work:
            stages |= self.frozen_stages(place, settings, with_test=True)
        return sum(stages.values())

    def is_cross_validated(self, place: Place, settings: Settings) -> bool:
        return self._sizes_at(place, settings).is_cross_validated

    def _sizes_at(self, place: Place, settings: Settings) -> _Sizes:
        """Count the first seed's rows. The other seeds have about as many."""
        if (key := (place, settings.encoder.all_rows)) not in self._sizes:
            protocol = protocol_of(self.inputs.datasets[place.dataset], place, 0, settings)
            split, test = protocol.split, protocol.dataset.test
            counts = len(split.intents), len(split.train), len(split.dev), len(test)
            self._sizes[key] = _Sizes(*counts, protocol.is_cross_validated)
        return self._sizes[key]


def _share_learnt(parts: int) -> float:
    """Return the share of a seed's rows that a fold learns from."""
    return (1 - 1 / parts) * (1 - 1 / ROW_PARTS)
