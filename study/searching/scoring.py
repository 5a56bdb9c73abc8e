"""From a detector's answers on folds to a ranking, a threshold and the search's metric."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from search_spaces.ranges import Interval
from search_spaces.tree import Proposal
from study.data.protocols import Protocol
from study.data.split import Fold
from study.searching.importances import effects
from study.searching.search import Search
from study.searching.trials import Standing
from trainers.boundary import checked
from trainers.common.arrays import Array, on_host
from trainers.features import UNKNOWN
from trainers.scores import accuracy, auroc, macro_f1, oscr, ranking_areas, tallies_by_shift, tally

KEEP = "boundary.keep"
_KEEPS_TRIED, _SHIFTS_TRIED = 50, 80
# Times the rule of thumb for a kernel's width.
_BLUR = 0.7
# With no in-scope row to hold out, the threshold accepts this share of the hidden intents' rows.
_ACCEPTED_WITHOUT_EVIDENCE = 0.25


class Answers(NamedTuple):
    """A detector's, on one fold's held-out rows. Intents are numbered among all known ones."""

    labels: np.ndarray
    nearest: np.ndarray
    scores: np.ndarray

    def predicted(self, shift: float = 0.0) -> np.ndarray:
        return np.where(self.scores > shift, UNKNOWN, self.nearest)

    def select(self, rows: np.ndarray) -> "Answers":
        return Answers(*(column[rows] for column in self))


class Judged(NamedTuple):
    """The answers of several candidates, as [candidates, rows]. Intents are numbered as the fold shows them."""

    fold: Fold
    nearest: Array
    scores: Array

    def answers(self) -> list[Answers]:
        places = self.fold.places.astype(np.int32)
        labels, rows = places[self.fold.labels], zip(places[on_host(self.nearest)], checked(self.scores), strict=True)
        return [Answers(labels, nearest, scores) for nearest, scores in rows]


def joined(folds: Sequence[Answers]) -> Answers:
    return Answers(*map(np.concatenate, zip(*folds, strict=True)))


class Scorer(NamedTuple):
    """Scores all folds' rows together.

    A mean of the folds' F1s would choose too wide a boundary: a fold's few unknown intents are mistaken for only a
    few known ones, and leave the others' F1 whole.
    """

    metric: str
    open_share: float
    intents: int

    def counts(self, fold: Answers, shift: float = 0.0) -> np.ndarray:
        """They add up over folds. A fold that lacks known or unknown rows counts for nothing."""
        known = np.count_nonzero(fold.labels != UNKNOWN)
        is_mixed = 0 < known < len(fold.labels)
        if self.metric in ("f1", "accuracy"):
            return is_mixed * tally(fold.labels, fold.predicted(shift), self.intents, self.open_share)
        if not is_mixed:
            return np.zeros(2)
        return known * np.array([auroc(fold.labels, fold.scores) if self.metric == "auroc" else oscr(*fold), 1])

    def counts_of_each(self, judged: Judged, answers: Sequence[Answers]) -> np.ndarray:
        """Areas are computed for all candidates at once, where their scores are."""
        labels = judged.fold.labels
        if self.metric in ("f1", "accuracy") or not 0 < (known := np.count_nonzero(labels != UNKNOWN)) < len(labels):
            return np.array(list(map(self.counts, answers)))
        areas = on_host(ranking_areas(labels, judged.scores, None if self.metric == "auroc" else judged.nearest))
        return known * np.column_stack([areas, np.ones(len(areas))])

    def by_shift(self, folds: Sequence[Answers], shifts: np.ndarray) -> np.ndarray:
        """F1 or accuracy at each of these ascending shifts."""
        mixed = [fold for fold in folds if 0 < np.count_nonzero(fold.labels != UNKNOWN) < len(fold.labels)]
        counts = sum(tallies_by_shift(*fold, shifts, self.intents, self.open_share) for fold in mixed)
        return (macro_f1 if self.metric == "f1" else accuracy)(np.asarray(counts)) if mixed else np.zeros(len(shifts))

    def of_counts(self, counts: np.ndarray) -> float:
        if not counts.any():
            return 0.0
        return float(
            counts[0] / counts[1] if counts.ndim == 1 else (macro_f1 if self.metric == "f1" else accuracy)(counts)
        )

    def __call__(self, folds: Sequence[Answers], shift: float = 0.0) -> float:
        return self.of_counts(np.sum([self.counts(fold, shift) for fold in folds], axis=0))


class TrialScores:
    """Ranks a trial's boundary candidates without a threshold, and then sets the best one's.

    If the space leaves `boundary.keep` null, each candidate has a threshold of its own, and the metric ranks them.
    """

    def __init__(self, search: Search, proposal: Proposal, protocol: Protocol) -> None:
        self.search, self.branch, self.keeps_dev = search, search.space.branch_of(proposal), protocol.keeps_dev
        self.keeps = self._keeps()
        candidates = search.space.boundary_candidates(proposal, without=KEEP if self.keeps else "")
        self.candidates = candidates if search.can_rank else candidates[:1]
        unshifted = {KEEP: None, "boundary.shift": 0.0} if self.keeps else {}
        self.settings = self.branch.with_boundaries(proposal, [values | unshifted for values in self.candidates])
        self.scorer = Scorer(search.metric, search.open_share, len(protocol.split.intents))
        self.ranker = self.scorer._replace(metric="oscr") if self.keeps and search.metric != "auroc" else self.scorer
        self.answers: list[list[Answers]] = [[] for _ in self.candidates]
        self.counts: Any = 0

    def _keeps(self) -> list[float]:
        span, start = self.branch.ranges.get(KEEP), self.branch.start.boundary.keep
        if span and span.holds(kept := (self.search.reused or {}).get(KEEP, 0)):
            return [kept]
        if isinstance(span, Interval):
            return np.linspace(span.low, span.high, _KEEPS_TRIED).round(4).clip(span.low, span.high).tolist()
        keeps: list[Any] = span.choices if span else [start]
        return [] if None in keeps else keeps

    def add(self, judged: Judged) -> Standing:
        """A fold's answers with each of `settings`."""
        for so_far, answers in zip(self.answers, of_each := judged.answers(), strict=True):
            so_far.append(answers)
        self.counts += self.ranker.counts_of_each(judged, of_each)
        rankings = list(map(self.ranker.of_counts, self.counts))
        best, mattered = int(np.argmax(rankings)), effects(self.candidates, rankings)
        boundary, start, shift = self.candidates[best], self.candidates[0], 0.0
        if self.keeps:
            (keep, shift, spread), span = self._threshold(best, self.keeps), self.branch.ranges.get(KEEP)
            boundary, mattered = boundary | self._written(keep, shift), mattered | ({KEEP: spread} if span else {})
            own = self.branch.start.boundary.keep
            start = start | self._written(
                *self._threshold(0, [own] if own and span and span.holds(own) else self.keeps)[:2]
            )
        if not self.keeps_dev:
            boundary, start = (values | {"boundary.open_share": self.search.open_share} for values in (boundary, start))
        value = self.scorer(self.answers[best], shift) if self.search.can_rank else None
        return Standing(rankings[best], value, boundary, start, mattered)

    def _threshold(self, candidate: int, keeps: list[float]) -> tuple[float | None, float, float]:
        """The best share to keep, the shift that keeps it, and the points that lie between the best and the worst."""
        folds = self.answers[candidate]
        rows = joined(folds)
        known = rows.scores[rows.labels != UNKNOWN]
        if not self.search.can_rank or not len(known):
            return None, float(np.quantile(rows.scores[rows.labels == UNKNOWN], _ACCEPTED_WITHOUT_EVIDENCE)), 0.0
        shifts = np.quantile(known, keeps, method="weibull")
        scorer = self.scorer._replace(metric="accuracy") if self.scorer.metric == "auroc" else self.scorer
        if not isinstance(self.branch.ranges.get(KEEP), Interval) or len(keeps) == 1:
            best = int((scores := np.array([scorer(folds, shift) for shift in shifts])).argmax())
            return keeps[best], float(shifts[best]), float(np.ptp(scores))
        shift, spread = best_shift(scorer, folds, shifts[0], shifts[-1], _BLUR * known.std() / len(known) ** 0.2)
        return round(float(np.interp(shift, shifts, keeps)), 4), shift, spread

    def _written(self, keep: float | None, shift: float) -> dict[str, Any]:
        """A run finds its threshold on dev, if it has one."""
        return {KEEP: keep} | ({} if self.keeps_dev else {"boundary.shift": round(shift, 6)})


def best_shift(scorer: Scorer, folds: Sequence[Answers], low: float, high: float, blur: float) -> tuple[float, float]:
    """The one that does best if all scores move by about `blur`, and the points between the best and the worst.

    The final model's scores do move so, and the highest point of a noisy curve is mostly noise.
    """
    tried = np.linspace(low - 3 * blur, high + 3 * blur, _SHIFTS_TRIED)
    scores, shifts = scorer.by_shift(folds, tried), np.linspace(low, high, 2 * _SHIFTS_TRIED)
    weights = np.exp(-0.5 * ((shifts[:, None] - tried) / max(blur, tried[1] - tried[0], 1e-9)) ** 2)
    blurred = weights @ scores / weights.sum(1)
    return float(shifts[blurred.argmax()]), float(np.ptp(blurred))
