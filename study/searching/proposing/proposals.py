"""What to try next: the starting recipe, the space's shortlist, and then the sampler's choices, each only once."""

import json
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import optuna
from optuna.samplers import RandomSampler, TPESampler

from search_spaces.tree import Proposal
from study.searching.definition.search import Search
from study.searching.proposing.parameters import Parameters
from study.searching.standings import leader, ranked_lead
from study.store.reader import Record
from trainers.errors import BadInput
from trainers.settings import Settings
from trainers.settings.encoder import is_view

_RANDOM_TRIALS = 6
_TPE_DRAWS, _RANDOM_DRAWS = 6, 50
# The others try another view or detector on an encoder that is paid for.
_TRIALS_FOR_A_TRAINING = 2
# When time is up, all are too dear, and a space may have millions.
_MOST_OFFERS = 250


class _Facts(NamedTuple):
    effective: str
    training: str | None
    """Equal for proposals that share an encoder's weights. None for a frozen one."""


class Proposer:
    def __init__(self, search: Search) -> None:
        self.search, self.space, self.parameters = search, search.space, Parameters(search.space)
        self._has_frozen = not all(settings.encoder.epochs for settings in self.space.corners)
        self._has_views = any(is_view(key) for branch in self.space.branches for key in branch.decided | branch.ranges)
        self._known: dict[str, _Facts | None] = {}

    def propose(
        self,
        number: int,
        ended: Sequence[Record],
        running: Sequence[Proposal],
        is_affordable: Callable[[Settings], bool] = lambda _: True,
    ) -> Proposal | None:
        """None if nothing is worth trying, at least until a running trial ends."""
        tried = [json.loads(trial["proposal"]) for trial in ended] + list(running)
        seen = {None, *map(self._facts, tried)}
        # A trial that shared an encoder with one that is still training it would only wait.
        under_way = set(map(self._training, running)) - {None, *map(self._training, tried[: len(ended)])}
        new = (
            offer
            for offer in self._offers(number, ended, tried, bool(under_way))
            if self._facts(offer) not in seen and not (self._has_frozen and self._training(offer) in under_way)
        )
        return next((o for o in islice(new, _MOST_OFFERS) if not number or is_affordable(self.space.at(o))), None)

    def _training(self, proposal: Proposal) -> str | None:
        facts = self._facts(proposal)
        return facts.training if facts else None

    def _facts(self, proposal: Proposal) -> _Facts | None:
        """None for values that are each allowed but not together, such as shares that add up to 1."""
        if (key := json.dumps(proposal, sort_keys=True)) not in self._known:
            self._known[key] = None
            with suppress(BadInput):
                self._known[key] = _Facts(self.space.effective(proposal), self.space.at(proposal).training_key())
        return self._known[key]

    def _offers(
        self, number: int, ended: Sequence[Record], tried: list[Proposal], is_training: bool
    ) -> Iterator[Proposal]:
        yield self.space.nearest(self.search.reused or {})
        yield from self.search.hints
        if self.search.sampler == "grid":
            yield from self.space.grid()
            return
        best = leader(ended)
        leading = json.loads(best["proposal"]) if best else {}
        yield from self._listed(leading, tried)
        # A third of the trials wait for an encoder that is being trained, or quick ones would use up the budget.
        if self._has_frozen and is_training and 3 * number > 2 * self.search.trials:
            return
        # The weights of these are in the cache, so other views of them cost as little as a frozen trial.
        paid_for = {None, *map(self._training, tried)}
        sampled = partial(self._sampled, number, ended, best)
        if len(paid_for) * _TRIALS_FOR_A_TRAINING <= number + 1:
            yield from (offer for offer in sampled() if self._training(offer) not in paid_for)
        for offer in sampled() if self._has_views else ():
            views = {key: value for key, value in offer.items() if is_view(key)}
            yield offer if self._training(offer) in paid_for else self.space.nearest(views, leading)
        yield from chain(sampled(), self.space.grid())

    def first_to_train(self) -> Settings | None:
        return next((self.space.at(offer) for offer in self._listed({}, []) if self._training(offer)), None)

    def _listed(self, leading: Proposal, tried: Sequence[Proposal]) -> Iterator[Proposal]:
        """The shortlist's entries that are still to be tried. One that only changes views is tried on each leader."""
        for listed in self.space.strategy.shortlist:
            # A small model that leads must not stand in for the large one that there was no time for.
            entry = {"model": self.space.start.model} | listed if "encoder.trained_layers" in listed else listed
            offer = self.space.nearest(entry, leading)
            now, before = (self.space.branch_of(each).start for each in (offer, leading))
            if (now.model, now.trained_layers) != (before.model, before.trained_layers):
                # The leader's learning rate and views do not suit another encoder.
                offer = self.space.nearest(entry, {"method": now.method, "model": now.model})
            if all(map(is_view, entry)) or not any(self.space.nearest(entry, each) == each for each in tried):
                yield offer

    def _sampled(self, number: int, ended: Sequence[Record], best: Record | None) -> Iterator[Proposal]:
        """From a study of its own, so that the journal has only what is tried, and dropped trials count too."""
        study = optuna.create_study(direction="maximize")
        for trial in ended if best else ():
            if best and trial["state"] != "FAIL":
                values = json.loads(trial["proposal"])
                params, distributions = self.parameters.params(values), self.parameters.distributions(values)
                study.add_trial(
                    optuna.create_trial(params=params, distributions=distributions, value=ranked_lead(trial, best))
                )
        # Seeded by the trial, or a restarted search would propose its first trials again.
        seed = (1_000_003 * self.search.seed + number) % 2**32
        with warnings.catch_warnings(category=optuna.exceptions.ExperimentalWarning, action="ignore"):
            tpe = TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True, group=True)
        samplers = [tpe] * _TPE_DRAWS * (self.search.sampler == "tpe") + [RandomSampler(seed)] * _RANDOM_DRAWS
        for study.sampler in samplers:
            asked = study.ask()
            yield self.space.walk(lambda key, span, _: self.parameters.suggest(asked, key, span))  # noqa: B023
