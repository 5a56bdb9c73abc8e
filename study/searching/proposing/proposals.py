"""What to try next: the starting recipe, the space's shortlist, and then the sampler's choices, each only once."""

import json
import warnings
from collections.abc import Callable, Iterator, Sequence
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
_TPE_DRAWS = 6
_RANDOM_DRAWS = 50
# The others try another view or detector on an encoder that is paid for.
_TRIALS_FOR_A_TRAINING = 2
# When time is up, all are too dear, and a space may have millions.
_MOST_OFFERS = 250


class _Keys(NamedTuple):
    """These keys tell which proposals are the same in effect, and which share a training."""

    effective: str
    training: str | None
    """It is equal for proposals that share an encoder's weights, and None for a frozen encoder."""


class Proposer:
    """It chooses the settings of a search's next trial."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.space = search.space
        self.parameters = Parameters(search.space)
        self._has_frozen = not all(settings.encoder.epochs for settings in self.space.corners)
        searched_keys: set[str] = set()
        for branch in self.space.branches:
            searched_keys.update(branch.decided, branch.ranges)
        self._has_views = any(map(is_view, searched_keys))
        self._keys_known: dict[str, _Keys | None] = {}

    def propose(
        self,
        number: int,
        ended: Sequence[Record],
        running: Sequence[Proposal],
        is_affordable: Callable[[Settings], bool] = lambda _: True,
    ) -> Proposal | None:
        """Return a new and affordable proposal for the trial of this number.

        Return None if nothing is worth trying, at least until a running trial ends.
        """
        ended_proposals = [json.loads(trial["proposal"]) for trial in ended]
        tried = ended_proposals + list(running)
        # None stands for a proposal that is not allowed.
        seen = {None, *map(self._keys_of, tried)}
        already_trained = {None, *map(self._training_key, ended_proposals)}
        in_training = set(map(self._training_key, running)) - already_trained

        def is_new(offer: Proposal) -> bool:
            """Say whether this offer is allowed, has not been tried, and can start without waiting."""
            if self._keys_of(offer) in seen:
                return False
            # A trial that shared an encoder with one that is still training it would only wait.
            return not (self._has_frozen and self._training_key(offer) in in_training)

        new_offers = filter(is_new, self._offers(number, ended, tried, bool(in_training)))
        for offer in islice(new_offers, _MOST_OFFERS):
            if number == 0 or is_affordable(self.space.at(offer)):
                return offer
        return None

    def _training_key(self, proposal: Proposal) -> str | None:
        """Return a key that is equal for proposals that share a trained encoder. A frozen or invalid one has None."""
        keys = self._keys_of(proposal)
        return keys.training if keys else None

    def _keys_of(self, proposal: Proposal) -> _Keys | None:
        """Return a proposal's keys, or None if its values are not allowed together, as shares that add up to 1."""
        text = json.dumps(proposal, sort_keys=True)
        if text not in self._keys_known:
            try:
                self._keys_known[text] = _Keys(self.space.effective(proposal), self.space.at(proposal).training_key())
            except BadInput:
                self._keys_known[text] = None
        return self._keys_known[text]

    def _offers(
        self, number: int, ended: Sequence[Record], tried: list[Proposal], is_training: bool
    ) -> Iterator[Proposal]:
        """Yield proposals in the order in which they are wanted. Some may have been tried, or be invalid."""
        yield self.space.nearest(self.search.reused or {})
        yield from self.search.hints
        if self.search.sampler == "grid":
            yield from self.space.grid()
            return
        best = leader(ended)
        leading = json.loads(best["proposal"]) if best else {}
        yield from self._shortlisted(leading, tried)
        # A third of the trials wait for an encoder that is being trained, or quick ones would use up the budget.
        if self._has_frozen and is_training and 3 * number > 2 * self.search.trials:
            return
        # The weights of these are in the cache, so other views of them cost as little as a frozen trial.
        paid_for = {None, *map(self._training_key, tried)}
        sampled = partial(self._sampled, number, ended, best)
        if len(paid_for) * _TRIALS_FOR_A_TRAINING <= number + 1:
            yield from (offer for offer in sampled() if self._training_key(offer) not in paid_for)
        if self._has_views:
            for offer in sampled():
                if self._training_key(offer) in paid_for:
                    yield offer
                else:
                    views = {key: value for key, value in offer.items() if is_view(key)}
                    yield self.space.nearest(views, leading)
        yield from chain(sampled(), self.space.grid())

    def first_to_train(self) -> Settings | None:
        """Return the settings of the shortlist's first entry that trains an encoder, or None if none does."""
        for offer in self._shortlisted({}, []):
            if self._training_key(offer):
                return self.space.at(offer)
        return None

    def _shortlisted(self, leading: Proposal, tried: Sequence[Proposal]) -> Iterator[Proposal]:
        """Yield the shortlist's entries that are still to be tried, filled in with the leader's other values.

        An entry that only changes views is tried again on each new leader.
        """
        for listed in self.space.strategy.shortlist:
            # A small model that leads must not stand in for the large one that there was no time for.
            entry = {"model": self.space.start.model} | listed if "encoder.trained_layers" in listed else listed
            offer = self.space.nearest(entry, leading)
            now = self.space.branch_of(offer).start
            before = self.space.branch_of(leading).start
            if (now.model, now.trained_layers) != (before.model, before.trained_layers):
                # The leader's learning rate and views do not suit another encoder.
                offer = self.space.nearest(entry, {"method": now.method, "model": now.model})
            changes_only_views = all(map(is_view, entry))
            if changes_only_views or not any(self.space.nearest(entry, earlier) == earlier for earlier in tried):
                yield offer

    def _sampled(self, number: int, ended: Sequence[Record], best: Record | None) -> Iterator[Proposal]:
        """Yield the sampler's proposals for this trial: a few by TPE if that is the sampler, and then random ones."""
        study = self._optuna_study_of(ended, best)
        # Seeded by the trial, or a restarted search would propose its first trials again.
        seed = (1_000_003 * self.search.seed + number) % 2**32
        if self.search.sampler == "tpe":
            with warnings.catch_warnings(category=optuna.exceptions.ExperimentalWarning, action="ignore"):
                study.sampler = TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True, group=True)
            for _ in range(_TPE_DRAWS):
                yield self._draw(study)
        study.sampler = RandomSampler(seed)
        for _ in range(_RANDOM_DRAWS):
            yield self._draw(study)

    def _optuna_study_of(self, ended: Sequence[Record], best: Record | None) -> optuna.Study:
        """Build an Optuna study in memory, in which each ended trial has its lead over the best as its value.

        It is not the journal's study, so that the journal has only what is tried, and pruned trials count too.
        """
        study = optuna.create_study(direction="maximize")
        if not best:
            return study
        for trial in ended:
            if trial["state"] != "FAIL":
                values = json.loads(trial["proposal"])
                params = self.parameters.params(values)
                distributions = self.parameters.distributions(values)
                lead = ranked_lead(trial, best)
                study.add_trial(optuna.create_trial(params=params, distributions=distributions, value=lead))
        return study

    def _draw(self, study: optuna.Study) -> Proposal:
        """Draw one proposal from the study's present sampler."""
        trial = study.ask()
        return self.space.walk(lambda key, span, _: self.parameters.suggest(trial, key, span))
