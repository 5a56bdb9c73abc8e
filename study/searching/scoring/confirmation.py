"""The best trial meets the starting recipe on folds that chose nothing, and the better of the two wins.

In a short search they meet on the folds that both have run, whose encoders are in the cache.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from study.searching.definition.search import FEW_ROWS, Search
from study.searching.scoring.scorer import FoldAnswers, MeanScorer, joined
from study.searching.scoring.trials import FreshFold
from study.searching.standings import settings_of, start_among
from study.store.reader import Record
from trainers.common.keys import canonical_json
from trainers.features import UNKNOWN
from trainers.settings import Settings

_MOST_GROUPS = 20
SIDE_NAMES = {"start": "starting recipe", "contender": "best trial"}


def sides_named(job: FreshFold) -> str:
    """Name the sides that a fresh fold scores, for the user: the starting recipe, the best trial, or both."""
    return " and the ".join(SIDE_NAMES[side] for side in job.sides)


class FreshAnswers(NamedTuple):
    """These are one side's answers on a fresh fold at one place, with what is needed to leave out intents."""

    answers: FoldAnswers
    sources: np.ndarray
    """It has each row's intent, hidden or not. A row that is marked as out of scope has a number of its own."""
    intents: int


class FreshResult(NamedTuple):
    """A worker sends this back for one fresh fold."""

    answers: dict[str, list[FreshAnswers]]
    """Each side has its answers at each place."""
    columns: Record


class Confirmation:
    """It lists the fresh folds for a search's two sides, `start` and `contender`, and decides which wins."""

    def __init__(self, search: Search, trials: list[Record], contender: Record, folds: int) -> None:
        """Plan so many fresh folds for the contender, and for the starting recipe if that is complete and differs."""
        self.search = search
        self.folds = folds
        self.tried = trials[-1]["number"] + 1
        self.contender = contender["number"]
        start = start_among(trials)
        self.start = start["number"]
        self.sides = {"contender": settings_of(contender)}
        if start["state"] == "COMPLETE" and start["start_params"]:
            self.sides["start"] = Settings.model_validate_json(start["start_params"])
            if self.sides["start"] == self.sides["contender"]:
                del self.sides["contender"]
        self.waiting: deque[FreshFold] = deque()
        for fold in range(folds):
            self.waiting.extend(FreshFold(search, sides, fold) for sides in _sides_by_job(self.sides))
        self.folds_left = len(self.waiting)
        self.answers: dict[str, dict[int, list[FreshAnswers]]] = {side: {} for side in self.sides}
        self.reason: str | None = None
        self.times = {"seconds": 0.0, "busy_seconds": 0.0}
        self.cores: int | None = None

    def on_fold(self, job: FreshFold, result: FreshResult) -> None:
        """Keep a fresh fold's answers, and add up its time."""
        for side in job.sides:
            self.answers[side][job.fold] = result.answers[side]
        self.times = {name: seconds + result.columns[name] for name, seconds in self.times.items()}
        self.cores = result.columns["cores"]
        self.folds_left -= 1

    def on_failure(self, job: FreshFold, reason: str) -> None:
        """Note that a fresh fold has failed. The sides that it was for can no longer win."""
        self.reason = f"The {sides_named(job)} failed on a fresh fold: {reason}"
        self.folds_left -= 1

    def winner(self) -> Record | None:
        """Decide between the sides once all folds are in. Return the row of `winners`, or None if both failed."""
        search = self.search
        answers = self._complete_answers()
        if not answers:
            return None
        winning_side = next(iter(answers))
        intents_by_place = [at_place.intents for at_place in self.answers[winning_side][0]]
        scorer = MeanScorer.of(search.metric, search.open_shares, intents_by_place)
        values = {}
        if search.can_rank:
            for side, folds in answers.items():
                values[side] = scorer([fold.answers for fold in folds])
        gains = {}
        if len(values) == 2:
            gain = values["contender"] - values["start"]
            margin = _margin(scorer, answers["contender"], answers["start"])
            gains = {"gain": gain, "gain_low": gain - margin, "gain_high": gain + margin}
            trusted_gain = gains["gain_low"] if search.held_rows < FEW_ROWS else gain
            head_start = search.head_start_of(self.sides["contender"]) - search.head_start_of(self.sides["start"])
            winning_side = "contender" if trusted_gain + head_start > 0 else "start"
        settings = self.sides[winning_side]
        return {
            **search.columns(),
            **gains,
            **self.times,
            **_rates_of(joined([fold.answers for fold in answers[winning_side]]), search.can_rank),
            "cores": self.cores,
            "method": settings.method,
            "trials_asked": search.trials,
            "time_limit": search.time_limit,
            "trials_tried": self.tried,
            "start": self.start,
            "number": self.start if winning_side == "start" else self.contender,
            "params": canonical_json(settings.model_dump()),
            "contender": self.contender,
            "start_stays": winning_side == "start",
            "value": values.get(winning_side),
            "start_value": values.get("start"),
            "reason": self.reason,
            "fresh_folds": 0 if search.is_short else self.folds,
        }

    def _complete_answers(self) -> dict[str, list[FreshAnswers]]:
        """Return the answers of each side that has run all folds, fold by fold, with the places taking turns."""
        complete: dict[str, list[FreshAnswers]] = {}
        for side, by_fold in self.answers.items():
            if len(by_fold) == self.folds:
                complete[side] = []
                for fold in range(self.folds):
                    complete[side] += by_fold[fold]
        return complete


def _sides_by_job(sides: dict[str, Settings]) -> list[dict[str, Settings]]:
    """Share out the sides among a fold's jobs: one job for all if they have the same features, or else one each."""
    features = [(settings.method, settings.model, settings.encoder) for settings in sides.values()]
    if all(other == features[0] for other in features[1:]):
        return [sides]
    return [{side: settings} for side, settings in sides.items()]


def _margin(scorer: MeanScorer, first: list[FreshAnswers], second: list[FreshAnswers]) -> float:
    """Return half the 95% interval of the difference between two sides' scores.

    It comes from a jackknife over groups of intents. Folds share rows, so they can't give it.
    """
    from scipy.special import stdtrit

    groups = min(*(at_place.intents for at_place in scorer.scorers), _MOST_GROUPS)

    def score_without(group: int, folds: list[FreshAnswers]) -> float:
        return scorer([fold.answers.select(fold.sources % groups != group) for fold in folds])

    differences = [score_without(group, first) - score_without(group, second) for group in range(groups)]
    return float(stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * np.var(differences)))


def _rates_of(rows: FoldAnswers, has_known_rows: bool) -> Record:
    """Return the percentages of false accepts, and of false rejects and right answers if there are known rows."""
    predicted = rows.predicted()
    is_known = rows.labels != UNKNOWN
    flags_by_rate = {"false_accepts": predicted[~is_known] != UNKNOWN}
    if has_known_rows:
        flags_by_rate["false_rejects"] = predicted[is_known] == UNKNOWN
        flags_by_rate["in_scope_accuracy"] = predicted[is_known] == rows.labels[is_known]
    return {name: 100 * float(flags.mean()) for name, flags in flags_by_rate.items()}
