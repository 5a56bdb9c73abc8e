"""What to try next: the starting recipe, the space's shortlist, and then the sampler's choices, each only once."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, islice
from typing import NamedTuple

from search_spaces.tree import Proposal
from study.searching.definition.search import Search
from study.searching.proposing.parameters import Parameters
from study.searching.proposing.samplers import SAMPLERS, Sampling, make_sampler
from study.searching.standings import leader
from study.store.reader import Record
from trainers.common.keys import key_of
from trainers.errors import BadInput
from trainers.settings import Settings
from trainers.settings.encoder import is_view

# These samplers follow the space's shortlist, and prefer cheap trials. All others' draws are tried as they come.
_STEERED_SAMPLERS = ("tpe", "gp")
_STEERED_DRAWS = 6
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
        self.is_steered = search.sampler in _STEERED_SAMPLERS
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
            return not (self.is_steered and self._has_frozen and self._training_key(offer) in in_training)

        offers: Iterator[Proposal] = iter([self.space.nearest(self.search.reused or {}), *self.search.hints])
        if self.is_steered:
            offers = chain(offers, self._steered_offers(number, ended, running, bool(in_training)))
        else:
            offers = chain(offers, self._plain_offers(number, ended, running))
        new_offers = filter(is_new, offers)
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

    def _plain_offers(self, number: int, ended: Sequence[Record], running: Sequence[Proposal]) -> Iterator[Proposal]:
        """Yield the sampler's own draws, and then the grid, so that a small space is tried in full."""
        if self.search.sampler != "grid":
            # After a restart, a user's sampler may first draw the ended trials again.
            yield from self._draws(self.search.sampler, number, ended, running, _RANDOM_DRAWS + number)
        yield from self.space.grid()

    def _steered_offers(
        self, number: int, ended: Sequence[Record], running: Sequence[Proposal], is_training: bool
    ) -> Iterator[Proposal]:
        """Yield proposals in the order in which they are wanted. Some may have been tried, or be invalid."""
        tried = [json.loads(trial["proposal"]) for trial in ended] + list(running)
        best = leader(ended)
        leading = json.loads(best["proposal"]) if best else {}
        yield from self._shortlisted(leading, tried)
        yield from self._untried_methods(tried)
        # A third of the trials wait for an encoder that is being trained, or quick ones would use up the budget.
        if self._has_frozen and is_training and 3 * number > 2 * self.search.trials:
            return
        # The weights of these are in the cache, so other views of them cost as little as a frozen trial.
        paid_for = {None, *map(self._training_key, tried)}
        sampled = partial(self._sampled, number, ended, running)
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

    def _untried_methods(self, tried: Sequence[Proposal]) -> Iterator[Proposal]:
        """Yield the starting settings of each method that has had no trial, as a sampler may never come to it."""
        methods = {self.space.branch_of(self.space.nearest(proposal)).start.method for proposal in tried}
        for branch in self.space.branches:
            if branch.start.method not in methods:
                methods.add(branch.start.method)
                yield self.space.nearest({key: branch.values[key] for key in branch.decided})

    def _sampled(self, number: int, ended: Sequence[Record], running: Sequence[Proposal]) -> Iterator[Proposal]:
        """Yield a few of the sampler's proposals for this trial, and then random ones."""
        yield from self._draws(self.search.sampler, number, ended, running, _STEERED_DRAWS)
        yield from self._draws("random", number, [], [], _RANDOM_DRAWS)

    def _draws(
        self, sampler: str, number: int, ended: Sequence[Record], running: Sequence[Proposal], count: int
    ) -> Iterator[Proposal]:
        """Yield so many draws of this sampler for the trial of this number."""
        if sampler in SAMPLERS:
            # It is seeded by the trial, so a restart or another number of workers changes no random draw.
            sampling = Sampling(self.parameters, make_sampler(sampler, self._seed_for(number)))
        else:
            sampling = self._users_sampling
        sampling.catch_up(ended, running)
        for _ in range(count):
            yield sampling.draw()

    @cached_property
    def _users_sampling(self) -> Sampling:
        """Build the user's sampler. It lasts for the whole search, as it may keep a state of its own."""
        return Sampling(self.parameters, make_sampler(self.search.sampler, self._seed_for(0)))

    def _seed_for(self, number: int) -> int:
        """Return the sampler's seed for a trial. Each method and each seed of the search has draws of its own."""
        search = self.search
        return int(key_of(search.search_seed, search.seed, search.method, number)[:8], 16)
