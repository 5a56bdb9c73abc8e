"""A trial's boundary candidates: ranking them, and finding the best one's threshold."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from search_spaces.ranges import Interval
from search_spaces.tree import Proposal
from study.data.protocols import Protocol
from study.searching.definition.search import Search
from study.searching.scoring.scorer import FoldAnswers, JudgedCandidates, MeanScorer, joined
from study.searching.scoring.trials import Standing
from trainers.features import UNKNOWN

KEEP = "boundary.keep"
_KEEPS_TRIED, _SHIFTS_TRIED = 50, 80
# Times the rule of thumb for a kernel's width.
_BLUR = 0.7
# With no in-scope row to hold out, the threshold accepts this share of the hidden intents' rows.
_ACCEPTED_WITHOUT_EVIDENCE = 0.25


class TrialScores:
    """Ranks a trial's boundary candidates without a threshold, and then sets the best one's.

    If the space leaves `boundary.keep` null, each candidate has a threshold of its own, and the metric ranks them.
    """

    def __init__(self, search: Search, proposal: Proposal, protocols: Sequence[Protocol]) -> None:
        self.search, self.branch, self.keeps_dev = search, search.space.branch_of(proposal), protocols[0].keeps_dev
        self.keeps = self._keeps()
        candidates = search.space.boundary_candidates(proposal, without=KEEP if self.keeps else "")
        self.candidates = candidates if search.can_rank else candidates[:1]
        unshifted = {KEEP: None, "boundary.shift": 0.0} if self.keeps else {}
        self.settings = self.branch.with_boundaries(proposal, [values | unshifted for values in self.candidates])
        self.scorer = MeanScorer.of(search.metric, search.open_shares, [len(p.split.intents) for p in protocols])
        self.ranker = self.scorer.by("oscr") if self.keeps and search.metric != "auroc" else self.scorer
        self.answers: list[list[FoldAnswers]] = [[] for _ in self.candidates]
        self.counts: list[Any] = [0] * len(protocols)
        self.folds = 0

    def _keeps(self) -> list[float]:
        span, start = self.branch.ranges.get(KEEP), self.branch.start.boundary.keep
        if span and span.holds(kept := (self.search.reused or {}).get(KEEP, 0)):
            return [kept]
        if isinstance(span, Interval):
            return np.linspace(span.low, span.high, _KEEPS_TRIED).round(4).clip(span.low, span.high).tolist()
        keeps: list[Any] = span.choices if span else [start]
        return [] if None in keeps else keeps

    def add(self, places: Sequence[JudgedCandidates]) -> Standing:
        """For each place, a fold's answers with each of `settings`."""
        by_place = []
        for place, (judged, ranker) in enumerate(zip(places, self.ranker.scorers, strict=True)):
            for so_far, answers in zip(self.answers, of_each := judged.answers(), strict=True):
                so_far.append(answers)
            self.counts[place] += ranker.counts_of_each(judged, of_each)
            by_place.append(list(map(ranker.of_counts, self.counts[place])))
        self.folds += 1
        best = int((rankings := np.mean(by_place, axis=0)).argmax())
        boundary, value = self._with_threshold(best)
        # The starting recipe's threshold is tuned too, or the gain would count what a good threshold is worth.
        start = self._with_threshold(0)[0] if self.keeps and best else boundary
        tried = {key: [each[key] for each in self.candidates] for key in self.candidates[0]}
        is_whole = self.folds % self.search.folds == 0 and len(self.candidates) > 1
        return Standing(
            float(rankings[best]),
            value,
            boundary,
            start,
            tried | {"ranking": rankings.round(4).tolist()} if is_whole else {},
        )

    def _with_threshold(self, candidate: int) -> tuple[dict[str, Any], float | None]:
        """Its settings, and the search's metric with them. A run finds its threshold on dev, if it has one."""
        values, folds, shift = dict(self.candidates[candidate]), self.answers[candidate], 0.0
        if self.keeps:
            folds = self._on_one_scale(folds) if self.keeps_dev and self.search.jointly else folds
            values[KEEP], shift = self._threshold(folds, self.keeps)
            values |= {} if self.keeps_dev else {"boundary.shift": round(shift, 6)}
        values["boundary.open_share"] = self.search.open_share
        return values, self.scorer(folds, shift) if self.search.can_rank else None

    def _on_one_scale(self, folds: list[FoldAnswers]) -> list[FoldAnswers]:
        """Each score as the share of its place's known rows below it, so that one shift keeps one share in all."""
        rows = [joined(own) for _, own in self.scorer.by_place(folds)]
        known = [np.sort(own.scores[own.labels != UNKNOWN]) for own in rows]
        return [
            fold._replace(scores=own.searchsorted(fold.scores) / len(own)) for fold, own in zip(folds, cycle(known))
        ]

    def _threshold(self, folds: list[FoldAnswers], keeps: list[float]) -> tuple[float | None, float]:
        """The best share to keep, and the shift that keeps it."""
        rows = joined(folds)
        known = rows.scores[rows.labels != UNKNOWN]
        if not self.search.can_rank or not len(known):
            return None, float(np.quantile(rows.scores[rows.labels == UNKNOWN], _ACCEPTED_WITHOUT_EVIDENCE))
        shifts = np.quantile(known, keeps, method="weibull")
        scorer = self.scorer.by("accuracy") if self.search.metric == "auroc" else self.scorer
        if not isinstance(self.branch.ranges.get(KEEP), Interval) or len(keeps) == 1:
            best = int(np.argmax([scorer(folds, shift) for shift in shifts])) if len(keeps) > 1 else 0
            return keeps[best], float(shifts[best])
        shift = best_shift(scorer, folds, shifts[0], shifts[-1], _BLUR * known.std() / len(known) ** 0.2)
        return round(float(np.interp(shift, shifts, keeps)), 4), shift


def best_shift(scorer: MeanScorer, folds: Sequence[FoldAnswers], low: float, high: float, blur: float) -> float:
    """The one that does best if all scores move by about `blur`.

    The final model's scores do move so, and the highest point of a noisy curve is mostly noise.
    """
    tried = np.linspace(low - 3 * blur, high + 3 * blur, _SHIFTS_TRIED)
    scores, shifts = scorer.by_shift(folds, tried), np.linspace(low, high, 2 * _SHIFTS_TRIED)
    weights = np.exp(-0.5 * ((shifts[:, None] - tried) / max(blur, tried[1] - tried[0], 1e-9)) ** 2)
    return float(shifts[(weights @ scores / weights.sum(1)).argmax()])
