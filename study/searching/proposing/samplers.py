"""Optuna's samplers by the names of `--sampler`, and the study in memory from which one draws."""

import inspect
import json
import warnings
from collections.abc import Callable, Sequence
from pkgutil import resolve_name

import optuna
from optuna.samplers import BaseSampler, GPSampler, RandomSampler, TPESampler
from optuna.trial import TrialState

from search_spaces.tree import Proposal
from study.searching.proposing.parameters import Parameters
from study.searching.standings import head_start, leader, rankings_of
from study.store.reader import Record
from trainers.common.keys import canonical_json

_RANDOM_TRIALS = 6

SAMPLERS: dict[str, Callable[[int], BaseSampler]] = {
    "tpe": lambda seed: TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True, group=True),
    "gp": lambda seed: GPSampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, warn_independent_sampling=False),
    "random": RandomSampler,
}


def make_sampler(name: str, seed: int) -> BaseSampler:
    """Build the sampler with this name, or the user's MODULE:CLASS. That gets the seed if it takes one."""
    with warnings.catch_warnings(category=optuna.exceptions.ExperimentalWarning, action="ignore"):
        if name in SAMPLERS:
            return SAMPLERS[name](seed)
        sampler_class = resolve_name(name)
        takes_a_seed = "seed" in inspect.signature(sampler_class).parameters
        return sampler_class(seed=seed) if takes_a_seed else sampler_class()


class Sampling:
    """It shows a sampler the ended trials, and draws proposals from it.

    Its study is not the journal's, so that the journal has only what is tried, and pruned trials count here too.
    """

    def __init__(self, parameters: Parameters, sampler: BaseSampler) -> None:
        self.parameters = parameters
        self.study = optuna.create_study(direction="maximize", sampler=sampler)
        # These are Optuna's trials that have no result yet, by their proposals' JSON.
        self._drawn: dict[str, optuna.Trial] = {}
        self._told_numbers: set[int] = set()

    def catch_up(self, ended: Sequence[Record], running: Sequence[Proposal]) -> None:
        """Tell the sampler the scores that it has not seen, and give up its draws that were never tried."""
        # Scores compare only once a trial has run all folds.
        rankings = rankings_of(ended) if leader(ended) else {}
        for trial in ended:
            if trial["number"] in rankings and trial["number"] not in self._told_numbers:
                self._tell(trial, rankings[trial["number"]] + head_start(trial))
        awaited = {canonical_json(proposal) for proposal in running}
        awaited |= {trial["proposal"] for trial in ended if trial["state"] != "FAIL"}
        for proposal in self._drawn.keys() - awaited:
            self.study.tell(self._drawn.pop(proposal), state=TrialState.FAIL)

    def _tell(self, trial: Record, value: float) -> None:
        """Give the sampler an ended trial's value, whether or not it had drawn that trial."""
        self._told_numbers.add(trial["number"])
        if trial["proposal"] in self._drawn:
            self.study.tell(self._drawn.pop(trial["proposal"]), value)
            return
        values = json.loads(trial["proposal"])
        params = self.parameters.params(values)
        distributions = self.parameters.distributions(values)
        self.study.add_trial(optuna.create_trial(params=params, distributions=distributions, value=value))

    def draw(self) -> Proposal:
        """Draw one proposal from the sampler."""
        trial = self.study.ask()
        proposal = self.parameters.space.walk(lambda key, span, _: self.parameters.suggest(trial, key, span))
        if self._drawn.setdefault(canonical_json(proposal), trial) is not trial:
            self.study.tell(trial, state=TrialState.FAIL)
        return proposal
