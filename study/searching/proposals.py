"""What to try next: the starting recipe, the space's shortlist, and then the sampler's choices, each only once."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import optuna
from optuna.samplers import RandomSampler, TPESampler

from search_spaces.tree import Proposal
from study.plan.searches import Search
from study.searching.parameters import Parameters
from study.store.reader import Record
from study.store.trials import lead, leader
from trainers.errors import BadInput

_RANDOM_TRIALS = 6
_TPE_DRAWS, _RANDOM_DRAWS = 6, 50
# Where a space has both, so many frozen trials come first. Then so many train, and more only if one survives its race.
_FROZEN_FIRST, _TRAINED_ON_TRUST = 8, 3


class Proposer:
    def __init__(self, search: Search) -> None:
        self.search, self.space, self.parameters = search, search.space, Parameters(search.space)
        self._has_frozen = not all(settings.encoder.epochs for settings in self.space.corners)
        self._known: dict[str, tuple[str, bool]] = {}

    def propose(self, number: int, ended: Sequence[Record], running: Sequence[Proposal]) -> Proposal | None:
        """None if nothing is worth trying, at least until a running trial ends."""
        tried = [json.loads(trial["proposal"]) for trial in ended] + list(running)
        seen = {self._facts(proposal)[0] for proposal in tried}
        for proposal in self._offers(number, ended, tried):
            # Values that are each allowed may not be together, as with shares that add up to 1.
            with suppress(BadInput):
                if self._facts(proposal)[0] not in seen:
                    # Training starts from the best frozen views, so it waits for them.
                    waits = self.trains(proposal) and not any(map(self.trains, tried)) and running
                    return None if waits and self.search.sampler != "grid" else proposal
        return None

    def trains(self, proposal: Proposal) -> bool:
        return self._facts(proposal)[1]

    def _facts(self, proposal: Proposal) -> tuple[str, bool]:
        if (key := json.dumps(proposal, sort_keys=True)) not in self._known:
            self._known[key] = self.space.effective(proposal), self.space.at(proposal).encoder.epochs > 0
        return self._known[key]

    def _offers(self, number: int, ended: Sequence[Record], tried: list[Proposal]) -> Iterator[Proposal]:
        yield self.space.nearest()
        if self.search.sampler == "grid":
            yield from self.space.grid()
            return
        best = leader(ended)
        for entry in self.space.shortlist:
            if not any(self.space.nearest(entry, proposal) == proposal for proposal in tried):
                yield self.space.nearest(entry, json.loads(best["proposal"]) if best else {})
        for kinds in self._kinds_worth_trying(ended, tried):
            for proposal in chain(self._sampled(number, ended, best), self.space.grid()):
                with suppress(BadInput):
                    if self.trains(proposal) in kinds:
                        yield proposal

    def _kinds_worth_trying(self, ended: Sequence[Record], tried: list[Proposal]) -> list[set[bool]]:
        """Values of `trains`, in order of preference."""
        trained = sum(map(self.trains, tried))
        if not self._has_frozen:
            return [{True}]
        if len(tried) - trained < min(_FROZEN_FIRST, self.search.trials // 2):
            return [{False}, {True}]
        if trained < _TRAINED_ON_TRUST and any(settings.encoder.epochs for settings in self.space.corners):
            return [{True}, {False}]
        survived = any(self.trains(json.loads(t["proposal"])) for t in ended if t["state"] == "COMPLETE")
        return [{False, survived}]

    def _sampled(self, number: int, ended: Sequence[Record], best: Record | None) -> Iterator[Proposal]:
        """From a study of its own, so that the journal has only what is tried, and dropped trials count too."""
        study = optuna.create_study(direction="maximize")
        for trial in ended if best else ():
            if best and trial["state"] != "FAIL":
                values = json.loads(trial["proposal"])
                params, distributions = self.parameters.params(values), self.parameters.distributions(values)
                study.add_trial(
                    optuna.create_trial(params=params, distributions=distributions, value=lead(trial, best))
                )
        # Seeded by the trial, or a restarted search would propose its first trials again.
        seed = 1_000_003 * self.search.seed + number
        with warnings.catch_warnings(category=optuna.exceptions.ExperimentalWarning, action="ignore"):
            tpe = TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True, group=True)
        for study.sampler in [tpe] * _TPE_DRAWS * (self.search.sampler == "tpe") + [
            RandomSampler(seed)
        ] * _RANDOM_DRAWS:
            asked = study.ask()
            yield self.space.walk(lambda key, span, _: self.parameters.suggest(asked, key, span))  # noqa: B023
