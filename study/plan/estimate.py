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
    """These are the numbers of intents and rows that one seed works on."""

    intents: int
    train: int
    dev: int
    test: int
    is_cross_validated: bool
    has_few_rows: bool
    """If true, each seed encodes its own rows, and not the whole of train and dev."""


class TimeEstimate:
    """It gives the seconds that one worker needs, with nothing in its cache."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.pace = Pace()
        self._costs = {name: Costs(inputs, name) for name in inputs.datasets}
        self._sizes: dict[tuple[Place, bool], _Sizes] = {}

    def set_pace(self, pace: Pace) -> None:
        """Go by a worker's measured speed from now on."""
        self.pace = pace
        for costs in self._costs.values():
            costs.pace = pace

    def frozen_stages(self, place: Place, settings: Settings, with_test: bool) -> dict[object, float]:
        """Estimate the seconds of each frozen stage, under a key that is equal for all work that shares its output.

        Whole splits are encoded, with the intents that only other seeds know. Few rows count with each run instead.
        """
        dataset = self.inputs.datasets[place.dataset]
        sizes = self._sizes_at(place, settings)
        rows_by_part = {} if sizes.has_few_rows else {"train and dev": len(dataset.train) + len(dataset.dev)}
        if with_test or sizes.is_cross_validated:
            rows_by_part["test"] = len(dataset.test)
        stages: dict[object, float] = {}
        for part, rows in rows_by_part.items():
            for stage, seconds in self._costs[dataset.name].frozen_stages(settings, rows).items():
                stages[dataset.name, part, stage] = seconds
        return stages

    def fold_encoder(self, place: Place, settings: Settings, parts: int) -> float:
        """Estimate the seconds to train and run a fold's encoder.

        The fold hides one of so many parts of the intents.
        """
        costs = self._costs[place.dataset]
        sizes = self._sizes_at(place, settings)
        rows = sizes.train + sizes.dev
        share = _share_learnt(parts)
        return costs.training(settings, share * rows, share) + costs.encoding(settings, rows)

    def fold_detectors(self, place: Place, settings: Settings, parts: int, boundaries: int = 1) -> float:
        """Estimate the seconds to fit and judge so many boundaries on a fold whose encoder is in the cache."""
        sizes = self._sizes_at(place, settings)
        rows = sizes.train + sizes.dev
        hidden = rows / parts
        queries = min(hidden, MOST_HELD_ROWS) + min((rows - hidden) / ROW_PARTS, MOST_HELD_ROWS)
        learnt = _share_learnt(parts) * rows
        intents = sizes.intents - sizes.intents // parts
        return SECONDS_A_MODEL + self._costs[place.dataset].detecting(settings, learnt, queries, intents, boundaries)

    def whole_model(self, place: Place, settings: Settings, queries: int = 0) -> float:
        """Estimate the seconds to fit a model on all of a seed's rows, and to judge so many queries with it."""
        costs = self._costs[place.dataset]
        sizes = self._sizes_at(place, settings)
        encoder = costs.training(settings, sizes.train) + costs.encoding(settings, sizes.train + sizes.dev + queries)
        if sizes.has_few_rows:
            encoder += sum(costs.frozen_stages(settings, sizes.train + sizes.dev).values())
        return SECONDS_A_MODEL + encoder + costs.detecting(settings, sizes.train, sizes.dev + queries, sizes.intents)

    def run(self, place: Place, settings: Settings) -> float:
        """Estimate the seconds of one seed's run, without its frozen stages."""
        sizes = self._sizes_at(place, settings)
        if sizes.is_cross_validated:
            return self.fold_encoder(place, settings, RUN_PARTS) + self.fold_detectors(place, settings, RUN_PARTS)
        return self.whole_model(place, settings, sizes.test)

    def runs(self, runs: Iterable[Run]) -> float:
        """Estimate the seconds of these runs, without their frozen stages. Runs that share an encoder count once."""
        by_encoder = {run.encoder_id: run for run in runs}
        return sum(self.run(run.place, run.settings) for run in by_encoder.values())

    def all_frozen_stages(self, work: Sequence[tuple[Place, Settings]]) -> float:
        """Estimate the seconds of all frozen stages that this work needs, counting each of them once."""
        stages: dict[object, float] = {}
        for place, settings in work:
            stages |= self.frozen_stages(place, settings, with_test=True)
        return sum(stages.values())

    def is_cross_validated(self, place: Place, settings: Settings) -> bool:
        """Say whether a run at this place is scored on a fold, and not on test rows."""
        return self._sizes_at(place, settings).is_cross_validated

    def _sizes_at(self, place: Place, settings: Settings) -> _Sizes:
        """Count the first seed's rows. The other seeds have about as many."""
        key = (place, settings.encoder.all_rows)
        if key not in self._sizes:
            protocol = protocol_of(self.inputs.datasets[place.dataset], place, 0, settings)
            split = protocol.split
            self._sizes[key] = _Sizes(
                intents=len(split.intents),
                train=len(split.train),
                dev=len(split.dev),
                test=len(protocol.dataset.test),
                is_cross_validated=protocol.is_cross_validated,
                has_few_rows=bool(split.few_rows),
            )
        return self._sizes[key]


def _share_learnt(parts: int) -> float:
    """Return the share of a seed's rows that a fold learns from."""
    return (1 - 1 / parts) * (1 - 1 / ROW_PARTS)
