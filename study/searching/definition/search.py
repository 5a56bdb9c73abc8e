"""A search as it is planned, and what follows from its winner."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import mean
from typing import Any, NamedTuple

from search_spaces.recipe_name import RecipeName
from search_spaces.tree import Proposal, SpaceTree
from study.data.dataset import Dataset
from study.data.folds import FEWEST_ROWS_TO_RANK
from study.data.place import Place, named_together
from study.data.protocols import Protocol, Purpose, protocol_of
from study.data.split import Fold
from study.fitting.inputs import Inputs
from study.plan.estimate import TimeEstimate
from study.plan.runs import Run, RunGroup
from study.requests import seconds_in
from study.searching.definition import ids
from study.searching.standings import settings_of
from study.store.entries import CHOICES, Entry, entry_of
from study.store.reader import Record
from study.tuning import HELD_OUT
from trainers.common.keys import canonical_json, key_of
from trainers.settings import Settings

REPEATS = 2
# Below so many rows, a gain counts only if its whole interval is above 0.
FEW_ROWS = 100
ANY_METHOD = "any method"


class Revision(NamedTuple):
    """One form of a space whose ranges the user has changed, as it was when it was first given."""

    search_id: str
    kept: int = 0
    """How many earlier trials it held."""
    has_new_boundaries: bool = False


class ChosenTraining(NamedTuple):
    """The winner of one search, whose training another search takes."""

    search_id: str
    trial: int


@dataclass(frozen=True)
class Search:
    place: Place
    space_name: RecipeName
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
    given_keys: frozenset[str] = frozenset()
    """The keys of its definition that the user chose."""
    id_additions: Mapping[str, Any] = field(default_factory=dict)
    """What the study asks to have in its id, to keep it apart from a stored search."""
    reused: Proposal | None = None
    """An earlier winner, as its only trial. It may have the share of in-scope rows to keep."""
    jointly: Mapping[Place, float] = field(default_factory=dict)
    """Further places that one setting is sought for, each with its open share."""
    max_predict_ms: float | None = None
    hints: tuple[Proposal, ...] = ()
    """Tried right after the starting recipe."""
    revisions: Mapping[str, Revision] = field(default_factory=dict)
    """All forms of its space by their `own_id`, if there are several."""
    variant: str = ""
    """Names what a table's line changes in the space."""
    training: ChosenTraining | None = None
    """If another search has chosen its training, it chooses only a boundary."""

    @property
    def places(self) -> list[Place]:
        return [self.place, *self.jointly]

    @property
    def open_shares(self) -> list[float]:
        return [self.open_share, *self.jointly.values()]

    @property
    def dataset(self) -> str:
        return self.place.dataset

    @property
    def known_ratio(self) -> float:
        return self.place.known_ratio

    @property
    def full_space_name(self) -> str:
        return str(self.space_name.with_variant(self.variant))

    @property
    def id(self) -> str:
        return self.revisions[self.own_id].search_id if self.revisions else self.own_id

    @property
    def revision(self) -> str | None:
        """None in its first form."""
        return None if self.id == self.own_id else self.own_id

    @cached_property
    def own_id(self) -> str:
        scoring = [self.folds, self.open_share, self.metric, *self._additions().values()]
        return ids.search_id(
            self.dataset,
            self.known_ratio,
            self.full_space_name,
            self.space.branches[0],
            scoring,
            self.digests,
            self.seed,
        )

    def _additions(self) -> dict[str, Any]:
        """Each is in the id only where it is used."""
        additions: dict[str, Any] = {} if self.sampler == "tpe" else {"sampler": self.sampler}
        if not self.place.has_all_rows:
            additions["labelled ratio and shots"] = [self.place.labeled_ratio, self.place.shots]
        if len(self.space.branches) > 1 or self.space.strategy.shortlist or self.space.strategy.head_start:
            additions[CHOICES] = ids.choices_digest(self.space)
        if self.jointly:
            additions["jointly"] = [[*place, share] for place, share in self.jointly.items()]
        additions |= self.id_additions
        return additions | ({"reused": self.reused} if self.reused is not None else {})

    @property
    def method(self) -> str:
        return ANY_METHOD if "method" in self.space.branches[0].decided else self.space.start.method

    @property
    def fold_count(self) -> int:
        return self.folds * REPEATS

    @property
    def seconds(self) -> float:
        return seconds_in(self.time_limit) if self.time_limit else 60 * self.space.strategy.minutes

    @cached_property
    def start(self) -> Settings:
        """The settings of its first trial."""
        return self.space.at(self.space.nearest(self.reused or {}))

    def seconds_to_train(self, settings: Settings, estimate: TimeEstimate) -> float:
        """Estimate the encoders of one of a trial's folds."""
        return sum(estimate.fold_encoder(place, settings, self.folds) for place in self.places)

    def seconds_to_judge(self, settings: Settings, estimate: TimeEstimate) -> float:
        """Estimate the boundaries of one of a trial's folds."""
        boundaries = self.space.boundary_count(settings.method)
        return sum(estimate.fold_detectors(place, settings, self.folds, boundaries) for place in self.places)

    def head_start_of(self, settings: Settings) -> float:
        """On very few rows, training is as likely to harm as to help."""
        is_due = settings.trained_layers and not self.space.start.trained_layers and self.held_rows >= FEW_ROWS
        return self.space.strategy.head_start if is_due else 0.0

    @property
    def can_rank(self) -> bool:
        return self.held_rows >= FEWEST_ROWS_TO_RANK

    def __str__(self) -> str:
        method = f"{self.method} ({self.variant})" if self.variant else self.method
        if self.jointly:
            return f"joint search for {method} on {named_together(self.places)}"
        kind = "boundary search" if self.training else "search"
        return f"{kind} for {method} on {self.dataset} at {self.known_ratio:.0%} known{self.place.labelling}"

    def definition(self) -> Record:
        scoring = {"folds": self.folds, "open_share": self.open_share, "metric": self.metric}
        return self.space.branches[0].describe() | scoring | replace(self, reused=None)._additions()

    def columns(self) -> Record:
        own = {name: getattr(self, name) for name in ("seed", "metric", "open_share", "revision", "max_predict_ms")}
        if self.jointly:
            own |= {"jointly": canonical_json(list(self.jointly)), "open_share": round(mean(self.open_shares), 6)}
        return {"search_id": self.id, "space": self.full_space_name, "tuned_on": HELD_OUT} | self.place.columns() | own

    def entry(self, inputs: Inputs) -> Entry:
        digests = inputs.digests_by_name(self.dataset, self.space.corners)
        digests["dataset"] = {place.dataset: inputs.datasets[place.dataset].digest for place in self.places}
        boundaries = {
            key_of({k: s.model_dump() for k, s in b.section("boundary").items()}) for b in self.space.branches
        }
        more: Entry = {"boundaries": key_of(sorted(boundaries))} | (
            {"revisions": self.revisions, "revision": self.revision} if self.revisions else {}
        )
        if self.variant:
            more["variant"] = self.variant
        if self.training:
            # Another search defines it, so the user can't edit it.
            more |= {"values": None, "training": self.training._asdict()}
        return entry_of(self.place, self.method, self.space_name, self.definition(), self.given_keys, digests) | more

    def protocol(self, dataset: Dataset, place: Place | None = None) -> Protocol:
        learns_marked = any(settings.boundary.marked_weight for settings in self.space.corners)
        protocol = protocol_of(dataset, place or self.place, self.seed, self.space.start)
        return replace(protocol, learns_marked=learns_marked)

    def protocols(self, inputs: Inputs) -> list[Protocol]:
        return [self.protocol(inputs.datasets[place.dataset], place) for place in self.places]

    def deal(self, protocols: Sequence[Protocol], purpose: Purpose = "search") -> list[tuple[Fold, ...]]:
        """Each step has a fold of each place."""
        return list(zip(*(protocol.folds(self.folds, REPEATS, purpose) for protocol in protocols), strict=True))

    def stored_winner(self, winners: list[Record]) -> Record | None:
        """If this search has ended with as many trials and as much time."""
        asked = {"search_id": self.id, "trials_asked": self.trials, "time_limit": self.time_limit}
        return next((w for w in winners if w.items() >= (asked | {"revision": self.revision}).items()), None)

    @property
    def tuned_for(self) -> dict[str, Any]:
        """What all its places have in common."""
        shared = {name: {getattr(place, name) for place in self.places} for name in ("dataset", "known_ratio")}
        return {name: values.pop() for name, values in shared.items() if len(values) == 1}

    def with_training(self, training: ChosenTraining, proposal: Proposal) -> "Search":
        """Return the search of the boundary alone, with the training that another search has chosen."""
        space = self.space.with_training(proposal)
        return replace(self, space=space, training=training, trials=1, reused=None, hints=(), revisions={})

    def recipe_name(self, trial: int) -> RecipeName:
        """Name a winner after the trial that chose its training."""
        return self.space_name.ending_in(f"-trial{self.training.trial if self.training else trial}")

    def recipe_file(self, winner: Record) -> str:
        where = f"{self.dataset[:40]}-{self.known_ratio:g}" + re.sub("[% ]", "", self.place.labelling).replace(",", "-")
        parts = [
            where,
            "jointly" if self.jointly else "",
            winner["method"][:40],
            self.variant,
            f"seed{self.seed}" if self.seed else "",
            f"trial{self.training.trial if self.training else winner['number']}",
        ]
        return re.sub(r"[^\w.+-]", "_", "-".join(filter(None, parts))).lstrip(".") + ".yaml"

    def group_of(self, trial: int, settings: Settings) -> RunGroup:
        """Return the group of the runs that have a winner's settings."""
        name, params = self.recipe_name(trial), settings.model_dump()
        group = RunGroup(self.place, name, params, self.variant, search_id=self.id, tuned_on=HELD_OUT)
        if not self.per_seed:
            return group
        name = self.space_name.ending_in(f"-per-seed-{self.time_limit or f'{self.trials}-trials'}")
        params = ids.per_seed_params(self.definition())
        return replace(group, recipe=name, params=params, start=self.space.start, digests=self.digests)

    def at_each_place(self) -> list["Search"]:
        """Split a joint search into one for each of its places."""
        pairs = zip(self.places, self.open_shares, strict=True)
        return [replace(self, place=place, open_share=share, jointly={}) for place, share in pairs]

    def runs_of(self, winner: Record, seeds: Sequence[int], inputs: Inputs) -> list[Run]:
        runs = []
        for place, share in zip(self.places, self.open_shares, strict=True):
            settings = settings_of(winner)
            if self.jointly:
                boundary = settings.boundary.model_copy(update={"open_share": share})
                settings = settings.model_copy(update={"boundary": boundary})
            group = replace(self.group_of(winner["number"], settings), place=place)
            runs += [group.run(seed, settings, inputs) for seed in seeds]
        return runs
