"""What to try next: the starting recipe, the space's shortlist, and then the sampler's choices, each only once."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import optuna
from optuna.samplers import RandomSampler, TPESampler

from search_spaces.tree import Proposal
from study.searching.parameters import Parameters
from study.searching.search import Search
from study.searching.standings import lead, leader
from study.store.reader import Record
from trainers.common.keys import key_of
from trainers.errors import BadInput
from trainers.settings.encoder import AFTER_TRAINING

_RANDOM_TRIALS = 6
_TPE_DRAWS, _RANDOM_DRAWS = 6, 50
# One trial in so many may train a new encoder: where the space has frozen candidates too, and where it has none.
_TRIALS_FOR_A_TRAINING = {True: 7, False: 2}


class _Facts(NamedTuple):
    effective: str
    training: str | None
    """Equal for proposals that share an encoder's weights. None for a frozen one."""


class Proposer:
    def __init__(self, search: Search) -> None:
        self.search, self.space, self.parameters = search, search.space, Parameters(search.space)
        self._has_frozen = not all(settings.encoder.epochs for settings in self.space.corners)
        self._known: dict[str, _Facts | None] = {}

    def propose(self, number: int, ended: Sequence[Record], running: Sequence[Proposal]) -> Proposal | None:
        """None if nothing is worth trying, at least until a running trial ends."""
        tried = [json.loads(trial["proposal"]) for trial in ended] + list(running)
        seen = {None, *map(self._facts, tried)}
        offers = self._offers(number, ended, tried, running)
        return next((offer for offer in offers if self._facts(offer) not in seen), None)

    def trains(self, proposal: Proposal) -> bool:
        return self._training(proposal) is not None

    def _training(self, proposal: Proposal) -> str | None:
        facts = self._facts(proposal)
        return facts.training if facts else None

    def _facts(self, proposal: Proposal) -> _Facts | None:
        """None for values that are each allowed but not together, such as shares that add up to 1."""
        if (key := json.dumps(proposal, sort_keys=True)) not in self._known:
            self._known[key] = None
            with suppress(BadInput):
                settings = self.space.at(proposal)
                training = key_of(settings.training_inputs()) if settings.encoder.epochs else None
                self._known[key] = _Facts(self.space.effective(proposal), training)
        return self._known[key]

    def _offers(
        self, number: int, ended: Sequence[Record], tried: list[Proposal], running: Sequence[Proposal]
    ) -> Iterator[Proposal]:
        yield self.space.nearest(self.search.reused or {})
        if self.search.sampler == "grid":
            yield from self.space.grid()
            return
        best = leader(ended)
        leading = json.loads(best["proposal"]) if best else {}
        # The weights of these are in the cache, so other views of them cost as little as a frozen trial.
        paid_for = {None, *map(self._training, tried)}
        # Beside frozen candidates, a second encoder is trained only if one has survived its race.
        survived = any(self.trains(json.loads(t["proposal"])) for t in ended if t["state"] == "COMPLETE")
        is_worth_it = survived or not self._has_frozen or len(paid_for) == 1
        for entry in self.space.shortlist:
            offer = self.space.nearest(entry, leading)
            is_new = not any(self.space.nearest(entry, proposal) == proposal for proposal in tried)
            if is_new and (is_worth_it or self._training(offer) in paid_for):
                yield offer
        # A third of the trials wait for an encoder that is being trained, or quick ones would use up the budget.
        under_way = set(map(self._training, running)) - {None, *map(self._training, tried[: len(ended)])}
        if self._has_frozen and under_way and 3 * number > 2 * self.search.trials:
            return
        if is_worth_it and len(paid_for) * _TRIALS_FOR_A_TRAINING[self._has_frozen] <= number + 1:
            yield from (offer for offer in self._sampled(number, ended, best) if self._training(offer) not in paid_for)
        for offer in self._sampled(number, ended, best):
            views = {key: value for key, value in offer.items() if key.removeprefix("encoder.") in AFTER_TRAINING}
            yield offer if self._training(offer) in paid_for else self.space.nearest(views, leading)
        for offer in chain(self._sampled(number, ended, best), self.space.grid()):
            if is_worth_it or self._training(offer) in paid_for:
                yield offer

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
        seed = (1_000_003 * self.search.seed + number) % 2**32
        with warnings.catch_warnings(category=optuna.exceptions.ExperimentalWarning, action="ignore"):
            tpe = TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True, group=True)
        samplers = [tpe] * _TPE_DRAWS * (self.search.sampler == "tpe") + [RandomSampler(seed)] * _RANDOM_DRAWS
        for study.sampler in samplers:
            asked = study.ask()
            yield self.space.walk(lambda key, span, _: self.parameters.suggest(asked, key, span))  # noqa: B023
