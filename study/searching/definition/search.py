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
    """A revision is one form of a space whose ranges the user has changed, as it was when it was first given."""

    search_id: str
    kept: int = 0
    """It held this many of the earlier trials."""
    has_new_boundaries: bool = False


class ChosenTraining(NamedTuple):
    """This names the winning trial of one search, whose training another search takes."""

    search_id: str
    trial: int


@dataclass(frozen=True)
class Search:
    """A search looks for the best settings in one space, at one place or jointly at several."""

    place: Place
    space_name: RecipeName
    space: SpaceTree
    folds: int
    """One round has this many folds, and hides each known intent once."""
    open_share: float
    metric: str
    digests: list[str]
    trials: int
    seed: int = 0
    """The search sees the known intents of this seed."""
    per_seed: bool = False
    sampler: str = "tpe"
    pruner: str = "race"
    search_seed: int = 0
    """It decides the search's own chance: the trials' folds, the sampler's draws and the boundaries to try."""
    time_limit: str | None = None
    held_rows: int = 0
    """Its folds can hold out this many in-scope rows."""
    given_keys: frozenset[str] = frozenset()
    """The user chose these keys of its definition."""
    id_additions: Mapping[str, Any] = field(default_factory=dict)
    """The study asks to have these in its id, to keep it apart from a stored search."""
    reused: Proposal | None = None
    """An earlier winner is its only trial. This may also have the share of in-scope rows to keep."""
    jointly: Mapping[Place, float] = field(default_factory=dict)
    """One setting is sought for these further places too. Each is mapped to its open share."""
    max_predict_ms: float | None = None
    hints: tuple[Proposal, ...] = ()
    """These are tried right after the starting recipe."""
    revisions: Mapping[str, Revision] = field(default_factory=dict)
    """If its space has had several forms, this has them all by their `own_id`."""
    variant: str = ""
    """It names what a table's line changes in the space."""
    training: ChosenTraining | None = None
    """If another search has chosen its training, it chooses only a boundary."""
    is_short: bool = False
    """If true, it has one round of folds and no fresh ones. The same folds give the model's scores."""

    @property
    def places(self) -> list[Place]:
        """List all places that the search tunes for. Only a joint search has several."""
        return [self.place, *self.jointly]

    @property
    def open_shares(self) -> list[float]:
        """List the share of unknown texts that the search expects at each of its places."""
        return [self.open_share, *self.jointly.values()]

    @property
    def dataset(self) -> str:
        return self.place.dataset

    @property
    def known_ratio(self) -> float:
        return self.place.known_ratio

    @property
    def full_space_name(self) -> str:
        """Return the space's name, with the table's variant if there is one."""
        return str(self.space_name.with_variant(self.variant))

    @property
    def id(self) -> str:
        """Return the id under which its trials are stored, which is that of its first revision."""
        return self.revisions[self.own_id].search_id if self.revisions else self.own_id

    @property
    def revision(self) -> str | None:
        """Return the id of its present revision, or None if that is the first."""
        return None if self.id == self.own_id else self.own_id

    @cached_property
    def own_id(self) -> str:
        """Return the id that its present space gives, whatever revisions came before."""
        scoring = [self.folds, self.open_share, self.metric, *self._optional_id_parts().values()]
        return ids.search_id(
            self.dataset,
            self.known_ratio,
            self.full_space_name,
            self.space.branches[0],
            scoring,
            self.digests,
            self.seed,
        )

    def _optional_id_parts(self) -> dict[str, Any]:
        """Return the options that are part of the id only where they are used, by name."""
        additions: dict[str, Any] = {} if self.sampler == "tpe" else {"sampler": self.sampler}
        if self.pruner != "race":
            additions["pruner"] = self.pruner
        if self.search_seed:
            additions["search seed"] = self.search_seed
        if not self.place.has_all_rows:
            additions["labelled ratio and shots"] = [self.place.labeled_ratio, self.place.shots]
        if len(self.space.branches) > 1 or self.space.strategy.shortlist or self.space.strategy.head_start:
            additions[CHOICES] = ids.choices_digest(self.space)
        if self.jointly:
            additions["jointly"] = [[*place, share] for place, share in self.jointly.items()]
        if self.is_short:
            additions["short"] = True
        additions |= self.id_additions
        if self.reused is not None:
            additions["reused"] = self.reused
        return additions

    @property
    def method(self) -> str:
        """Return the name of its method, or "any method" if the space has several to choose from."""
        return ANY_METHOD if "method" in self.space.branches[0].decided else self.space.start.method

    @property
    def rounds(self) -> int:
        """Count the rounds of folds that a trial runs if it is not stopped."""
        return 1 if self.is_short else REPEATS

    @property
    def fold_count(self) -> int:
        """Count the folds that a trial runs if it is not stopped: those of all rounds."""
        return self.folds * self.rounds

    @property
    def seconds(self) -> float:
        """Return its time limit in seconds, from `--time` or else from the space. 0 is no limit."""
        if self.is_short:
            return 0.0
        return seconds_in(self.time_limit) if self.time_limit else 60 * self.space.strategy.minutes

    @cached_property
    def start(self) -> Settings:
        """Return the settings of its first trial."""
        return self.space.at(self.space.nearest(self.reused or {}))

    @property
    def last_to_try(self) -> Settings:
        """Return the settings of a short search's last trial, which is the one that may train an encoder."""
        return self.space.at(self.hints[0]) if self.trials > 1 else self.start

    def seconds_to_train(self, settings: Settings, estimate: TimeEstimate) -> float:
        """Estimate the seconds to train and run the encoders for one of a trial's folds, at all places."""
        return sum(estimate.fold_encoder(place, settings, self.folds) for place in self.places)

    def seconds_to_judge(self, settings: Settings, estimate: TimeEstimate) -> float:
        """Estimate the seconds to fit and judge the boundaries for one of a trial's folds, at all places."""
        boundaries = self.space.boundary_count(settings.method)
        return sum(estimate.fold_detectors(place, settings, self.folds, boundaries) for place in self.places)

    def head_start_of(self, settings: Settings) -> float:
        """Return the points that are added to these settings' score, if they train an encoder and the start does not.

        With very few rows there are none, as training is then as likely to harm as to help.
        """
        is_due = settings.trained_layers and not self.space.start.trained_layers and self.held_rows >= FEW_ROWS
        return self.space.strategy.head_start if is_due else 0.0

    @property
    def can_rank(self) -> bool:
        """Say whether its folds hold out enough rows to compare settings on."""
        return self.held_rows >= FEWEST_ROWS_TO_RANK

    def __str__(self) -> str:
        method = f"{self.method} ({self.variant})" if self.variant else self.method
        if self.jointly:
            return f"joint search for {method} on {named_together(self.places)}{self.how_searched}"
        kind = "boundary search" if self.training else "search"
        where = f"{self.dataset} at {self.known_ratio:.0%} known{self.place.labelling}"
        return f"{kind} for {method} on {where}{self.how_searched}"

    @property
    def how_searched(self) -> str:
        """Name what differs from TPE, the race and search seed 0, as in " (sampler random)", or give ""."""
        options = self._optional_id_parts()
        named = [f"{name} {options[name]}" for name in ("sampler", "pruner", "search seed") if name in options]
        return f" ({', '.join(named)})" if named else ""

    @property
    def _algorithm_ending(self) -> str:
        """Return what keeps the winners of other samplers and pruners apart by name, such as "-random-asha"."""
        # The winners of grids are stored under the space's plain name.
        parts = [] if self.sampler in ("tpe", "grid") else [self.sampler]
        if self.pruner != "race":
            parts.append("unpruned" if self.pruner == "none" else self.pruner)
        return "".join(f"-{part.rpartition(':')[2]}" for part in parts)

    @property
    def _seed_ending(self) -> str:
        """Return what keeps the winners of further search seeds apart by name, such as "-search2"."""
        return f"-search{self.search_seed}" if self.search_seed else ""

    def definition(self) -> Record:
        """Return the settings, ranges and scoring options that define the search, by dotted key."""
        scoring = {"folds": self.folds, "open_share": self.open_share, "metric": self.metric}
        return self.space.branches[0].describe() | scoring | replace(self, reused=None)._optional_id_parts()

    def columns(self) -> Record:
        """Return the columns that say which search a row of `trials` or `winners` belongs to."""
        columns = {
            "search_id": self.id,
            "space": self.full_space_name,
            "tuned_on": HELD_OUT,
            "search_seed": self.search_seed,
            "sampler": self.sampler,
            "pruner": self.pruner,
            **self.place.columns(),
            "seed": self.seed,
            "metric": self.metric,
            "open_share": self.open_share,
            "revision": self.revision,
            "max_predict_ms": self.max_predict_ms,
        }
        if self.jointly:
            columns["jointly"] = canonical_json(list(self.jointly))
            columns["open_share"] = round(mean(self.open_shares), 6)
        return columns

    def entry(self, inputs: Inputs) -> Entry:
        """Build the search's entry for `study.json`."""
        digests = inputs.digests_by_name(self.dataset, self.space.corners)
        digests["dataset"] = {place.dataset: inputs.datasets[place.dataset].digest for place in self.places}
        entry = entry_of(self.place, self.method, self.space_name, self.definition(), self.given_keys, digests)
        entry["boundaries"] = self._boundaries_digest()
        entry["ranges"] = self.space.ranges_by_method()
        if self.revisions:
            entry |= {"revisions": self.revisions, "revision": self.revision}
        if self.variant:
            entry["variant"] = self.variant
        if self.training:
            # Another search defines it, so the user can't edit it.
            entry |= {"values": None, "training": self.training._asdict()}
        return entry

    def _boundaries_digest(self) -> str:
        """Return a digest of the boundary's ranges in all branches."""
        digests = set()
        for branch in self.space.branches:
            ranges = {key: span.model_dump() for key, span in branch.section("boundary").items()}
            digests.add(key_of(ranges))
        return key_of(sorted(digests))

    def protocol(self, dataset: Dataset, place: Place | None = None) -> Protocol:
        """Return the protocol that gives the search its rows and folds at this place, or else at its first place."""
        learns_marked = any(settings.boundary.marked_weight for settings in self.space.corners)
        protocol = protocol_of(dataset, place or self.place, self.seed, self.space.start)
        return replace(protocol, learns_marked=learns_marked)

    def protocols(self, inputs: Inputs) -> list[Protocol]:
        """Return the protocol of each of its places."""
        return [self.protocol(inputs.datasets[place.dataset], place) for place in self.places]

    def deal(self, protocols: Sequence[Protocol], purpose: Purpose = "search") -> list[tuple[Fold, ...]]:
        """Deal the folds for the trials or the confirmation. Return a tuple for each step, with each place's fold."""
        if self.is_short:
            # The first seeds and `export` take these folds too, so each encoder is trained once.
            purpose = "confirmation"
        # All search seeds are confirmed on the same folds, so that their winners' scores compare.
        shuffle = self.search_seed if purpose == "search" else 0
        folds_by_place = [protocol.folds(self.folds, self.rounds, purpose, shuffle) for protocol in protocols]
        return list(zip(*folds_by_place, strict=True))

    def stored_winner(self, winners: list[Record]) -> Record | None:
        """Return the row of `winners` from when this search ended with as many trials and as much time, if it has."""
        asked = {
            "search_id": self.id,
            "trials_asked": self.trials,
            "time_limit": self.time_limit,
            "revision": self.revision,
        }
        for winner in winners:
            if winner.items() >= asked.items():
                return winner
        return None

    @property
    def tuned_for(self) -> dict[str, Any]:
        """Return the `dataset` and the `known_ratio`, each only if it is the same at all its places."""
        tuned_for: dict[str, Any] = {}
        if all(place.dataset == self.dataset for place in self.places):
            tuned_for["dataset"] = self.dataset
        if all(place.known_ratio == self.known_ratio for place in self.places):
            tuned_for["known_ratio"] = self.known_ratio
        return tuned_for

    def with_training(self, training: ChosenTraining, proposal: Proposal) -> "Search":
        """Return the search of the boundary alone, with the training that another search has chosen."""
        space = self.space.with_training(proposal)
        return replace(self, space=space, training=training, trials=1, reused=None, hints=(), revisions={})

    def recipe_name(self, trial: int) -> RecipeName:
        """Name a winner after the trial that chose its training."""
        number = self.training.trial if self.training else trial
        return self.space_name.ending_in(f"{self._algorithm_ending}{self._seed_ending}-trial{number}")

    def recipe_file(self, winner: Record) -> str:
        """Return a safe name for the YAML file of a winner's recipe."""
        labelling = re.sub("[% ]", "", self.place.labelling).replace(",", "-")
        parts = [
            f"{self.dataset[:40]}-{self.known_ratio:g}{labelling}",
            "jointly" if self.jointly else "",
            winner["method"][:40],
            self.variant,
            f"{self._algorithm_ending}{self._seed_ending}".lstrip("-"),
            f"seed{self.seed}" if self.seed else "",
            f"trial{self.training.trial if self.training else winner['number']}",
        ]
        stem = "-".join(part for part in parts if part)
        return re.sub(r"[^\w.+-]", "_", stem).lstrip(".") + ".yaml"

    def group_of(self, trial: int, settings: Settings) -> RunGroup:
        """Return the group of the runs that have a winner's settings."""
        name = self.recipe_name(trial)
        params = settings.model_dump()
        group = RunGroup(
            self.place, name, params, self.variant, search_id=self.id, tuned_on=HELD_OUT, search_seed=self.search_seed
        )
        if not self.per_seed:
            return group
        budget = self.time_limit or f"{self.trials}-trials"
        name = self.space_name.ending_in(f"{self._algorithm_ending}-per-seed-{budget}{self._seed_ending}")
        params = ids.per_seed_params(self.definition())
        return replace(group, recipe=name, params=params, start=self.space.start, digests=self.digests)

    def at_each_place(self) -> list["Search"]:
        """Split a joint search into one for each of its places."""
        pairs = zip(self.places, self.open_shares, strict=True)
        return [replace(self, place=place, open_share=share, jointly={}) for place, share in pairs]

    def runs_of(self, winner: Record, seeds: Sequence[int], inputs: Inputs) -> list[Run]:
        """Plan the runs of a winner's settings, for each of these seeds at each place."""
        runs = []
        for place, share in zip(self.places, self.open_shares, strict=True):
            settings = settings_of(winner)
            if self.jointly:
                boundary = settings.boundary.model_copy(update={"open_share": share})
                settings = settings.model_copy(update={"boundary": boundary})
            group = replace(self.group_of(winner["number"], settings), place=place)
            runs += [group.run(seed, settings, inputs) for seed in seeds]
        return runs
