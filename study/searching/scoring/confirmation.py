"""The best trial meets the starting recipe on folds that chose nothing, and the better of the two wins."""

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
    return " and the ".join(SIDE_NAMES[side] for side in job.sides)


class FreshAnswers(NamedTuple):
    answers: FoldAnswers
    sources: np.ndarray
    """Each row's intent, hidden or not. A row that is marked as out of scope has a number of its own."""
    intents: int


class FreshResult(NamedTuple):
    answers: dict[str, list[FreshAnswers]]
    """By side, for each place."""
    columns: Record


class Confirmation:
    def __init__(self, search: Search, trials: list[Record], contender: Record, folds: int) -> None:
        self.folds = folds
        self.search, self.tried, self.contender = search, trials[-1]["number"] + 1, contender["number"]
        self.sides = {"contender": settings_of(contender)}
        self.start = (start := start_among(trials))["number"]
        if start["state"] == "COMPLETE" and start["start_params"]:
            self.sides["start"] = Settings.model_validate_json(start["start_params"])
            if self.sides["start"] == self.sides["contender"]:
                del self.sides["contender"]
        first, *others = self.sides.values()
        alike = all(
            (other.method, other.model, other.encoder) == (first.method, first.model, first.encoder) for other in others
        )
        groups = [self.sides] if alike else [{side: settings} for side, settings in self.sides.items()]
        self.waiting = deque(FreshFold(search, sides, fold) for fold in range(folds) for sides in groups)
        self.folds_left = len(self.waiting)
        self.answers: dict[str, dict[int, list[FreshAnswers]]] = {side: {} for side in self.sides}
        self.reason: str | None = None
        self.times = {"seconds": 0.0, "busy_seconds": 0.0}

    def on_fold(self, job: FreshFold, result: FreshResult) -> None:
        for side in job.sides:
            self.answers[side][job.fold] = result.answers[side]
        self.times = {name: seconds + result.columns[name] for name, seconds in self.times.items()}
        self.folds_left -= 1

    def on_failure(self, job: FreshFold, reason: str) -> None:
        self.reason = f"The {sides_named(job)} failed on a fresh fold: {reason}"
        self.folds_left -= 1

    def winner(self) -> Record | None:
        """Its row of `winners`, once all folds are in. None if both sides failed."""
        search, count = self.search, self.folds
        whole = {side: got for side, got in self.answers.items() if len(got) == count}
        sides = {side: [own for fold in range(count) for own in got[fold]] for side, got in whole.items()}
        if not sides:
            return None
        name = next(iter(sides))
        scorer = MeanScorer.of(search.metric, search.open_shares, [own.intents for own in whole[name][0]])
        values = {side: scorer([fold.answers for fold in folds]) for side, folds in sides.items() if search.can_rank}
        gains = {}
        if len(values) == 2:
            gain, margin = values["contender"] - values["start"], _margin(scorer, sides["contender"], sides["start"])
            gains = {"gain": gain, "gain_low": gain - margin, "gain_high": gain + margin}
            shown = gains["gain_low" if search.held_rows < FEW_ROWS else "gain"]
            ahead = search.head_start_of(self.sides["contender"]) - search.head_start_of(self.sides["start"])
            name = "contender" if shown + ahead > 0 else "start"
        return {
            **search.columns(),
            **gains,
            **self.times,
            **_rates(joined([fold.answers for fold in sides[name]]), search.can_rank),
            "method": self.sides[name].method,
            "trials_asked": search.trials,
            "time_limit": search.time_limit,
            "trials_tried": self.tried,
            "start": self.start,
            "number": self.start if name == "start" else self.contender,
            "params": canonical_json(self.sides[name].model_dump()),
            "contender": self.contender,
            "start_stays": name == "start",
            "value": values.get(name),
            "start_value": values.get("start"),
            "reason": self.reason,
            "fresh_folds": count,
        }


def _margin(scorer: MeanScorer, first: list[FreshAnswers], second: list[FreshAnswers]) -> float:
    """Half the 95% interval of the difference, by a jackknife over intents. Folds share rows, so they can't give it."""
    from scipy.special import stdtrit

    groups = min(*(each.intents for each in scorer.scorers), _MOST_GROUPS)

    def without(group: int, folds: list[FreshAnswers]) -> float:
        return scorer([fold.answers.select(fold.sources % groups != group) for fold in folds])

    differences = [without(group, first) - without(group, second) for group in range(groups)]
    return float(stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * np.var(differences)))


def _rates(rows: FoldAnswers, has_known_rows: bool) -> Record:
    predicted, known = rows.predicted(), rows.labels != UNKNOWN
    rates = {"false_accepts": predicted[~known] != UNKNOWN}
    if has_known_rows:
        rates |= {"false_rejects": predicted[known] == UNKNOWN, "in_scope_accuracy": (predicted == rows.labels)[known]}
    return {name: 100 * float(flags.mean()) for name, flags in rates.items()}
