"""Runs whose boundary is chosen for each seed, on dev rows that include its unknown intents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from study.data.protocols import Protocol
from study.fitting.inputs import Inputs
from study.plan.runs import Run, RunGroup
from study.searching.definition import ids
from study.searching.definition.search import Search
from study.searching.scoring.scorer import JudgedCandidates
from study.searching.scoring.trial_scores import TrialScores
from study.tuning import OPEN_DEV
from trainers.errors import BadInput
from trainers.features import UNKNOWN
from trainers.settings import Settings

if TYPE_CHECKING:
    from study.fitting.workbench import Workbench


@dataclass(frozen=True)
class OpenDevTuner:
    """It chooses a run's boundary on the seed's dev rows, those of its unknown intents included."""

    search: Search
    """It has one place, and ranges for the boundary alone."""

    def tuned(self, seed: int, workbench: "Workbench") -> Settings:
        """Score all the boundaries that a trial would try on the seed's own encoder, and return the best settings."""
        from study.fitting.fit import judge_together

        search = replace(self.search, seed=seed)
        (protocol,) = search.protocols(workbench.inputs)
        fold = protocol.open_dev()
        scores = TrialScores(search, {}, [protocol])
        _, nearest, unknownness = judge_together(scores.settings, fold, workbench)
        standing = scores.add([JudgedCandidates(fold.labels, fold.places, nearest, unknownness)])
        return search.space.at(standing.boundary)


def open_dev_runs(search: Search, group: RunGroup, seeds: Sequence[int], inputs: Inputs) -> list[Run]:
    """Plan the runs of a search whose training is fixed. `group` is as it would be with held-out tuning."""
    runs = []
    for at_place in search.at_each_place():
        open_dev_group = replace(
            group,
            place=at_place.place,
            recipe=group.recipe.ending_in(f"-{OPEN_DEV}"),
            params=group.params if search.per_seed else ids.per_seed_params(at_place.definition()),
            tuned_on=OPEN_DEV,
            tuner=OpenDevTuner(at_place),
        )
        runs += [open_dev_group.run(seed, search.space.start, inputs) for seed in seeds]
    return runs


def check_open_dev(protocol: Protocol) -> None:
    """Refuse a seed that lacks the dev rows on which to tune."""
    if not protocol.keeps_dev:
        raise BadInput(
            "--tune-on open-dev needs dev rows that the model does not learn from, and a known ratio below 1. "
            "Give --known-ratio, and a space without encoder.all_rows."
        )
    is_unknown = protocol.open_dev().labels == UNKNOWN
    if is_unknown.all() or not is_unknown.any():
        raise BadInput(
            f"--tune-on open-dev needs dev rows of known and of unknown intents, and seed {protocol.seed} on "
            f"{protocol.place} lacks some. Give a --known-ratio below 1, and dev rows for each intent."
        )
