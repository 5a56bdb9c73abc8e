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
from study.searching.scoring.shifts import best_keep, best_shift, blur_of, normal_shift
from study.searching.scoring.trials import Standing
from trainers.features import UNKNOWN

KEEP = "boundary.keep"
_KEEPS_TRIED = 50
# With no in-scope row to hold out, the threshold accepts this share of the hidden intents' rows.
_ACCEPTED_WITHOUT_EVIDENCE = 0.25
# One blur suits the whole range of these detectors' scores. Others, such as probabilities, may crowd at its ends.
_EVENLY_SCORING = ("adb", "adbes", "ellipsoids", "kernel", "neighbours")


class TrialScores:
    """It ranks a trial's boundary candidates without a threshold, and then sets the best one's.

    If the space leaves `boundary.keep` null, each candidate has a threshold of its own, and the metric ranks them.
    """

    def __init__(self, search: Search, proposal: Proposal, protocols: Sequence[Protocol]) -> None:
        self.search = search
        self.branch = search.space.branch_of(proposal)
        self.keeps_dev = protocols[0].keeps_dev
        self.keeps = self._keeps_to_try(proposal)
        candidates = search.space.boundary_candidates(proposal, KEEP if self.keeps else "", search.search_seed)
        self.candidates = candidates if search.can_rank else candidates[:1]
        unshifted = {KEEP: None, "boundary.shift": 0.0} if self.keeps else {}
        self.settings = self.branch.with_boundaries(proposal, [values | unshifted for values in self.candidates])
        intents_by_place = [len(protocol.split.intents) for protocol in protocols]
        self.scorer = MeanScorer.of(search.metric, search.open_shares, intents_by_place)
        self.ranker = self.scorer.by("oscr") if self.keeps and search.metric != "auroc" else self.scorer
        self.answers: list[list[FoldAnswers]] = [[] for _ in self.candidates]
        self.counts: list[Any] = [0] * len(protocols)
        self.folds = 0

    def _keeps_to_try(self, proposal: Proposal) -> list[float]:
        """List the shares of known rows that a threshold may accept. List none if each candidate has its own."""
        span = self.branch.ranges.get(KEEP)
        given_keep = proposal.get(KEEP) or (self.search.reused or {}).get(KEEP, 0)
        if span and span.holds(given_keep):
            return [given_keep]
        if isinstance(span, Interval):
            return np.linspace(span.low, span.high, _KEEPS_TRIED).round(4).clip(span.low, span.high).tolist()
        keeps: list[Any] = span.choices if span else [self.branch.start.boundary.keep]
        return [] if None in keeps else keeps

    def add(self, places: Sequence[JudgedCandidates]) -> Standing:
        """Add one more fold, and return the trial's standing on all its folds so far.

        `places` has, for each place, that fold's answers with each of `settings`.
        """
        rankings_by_place = []
        for place, (judged, ranker) in enumerate(zip(places, self.ranker.scorers, strict=True)):
            by_candidate = judged.answers()
            for so_far, answers in zip(self.answers, by_candidate, strict=True):
                so_far.append(answers)
            self.counts[place] += ranker.counts_of_each(judged, by_candidate)
            rankings_by_place.append([ranker.of_counts(counts) for counts in self.counts[place]])
        self.folds += 1
        rankings = np.mean(rankings_by_place, axis=0)
        best = int(rankings.argmax())
        boundary, value = self._with_threshold(best)
        start = boundary
        if self.keeps and best != 0:
            # The starting recipe's threshold is tuned too, or the gain would count what a good threshold is worth.
            start, _ = self._with_threshold(0)
        tried = {}
        ends_a_round = self.folds % self.search.folds == 0
        if ends_a_round and len(self.candidates) > 1:
            for key in self.candidates[0]:
                tried[key] = [candidate[key] for candidate in self.candidates]
            tried["ranking"] = rankings.round(4).tolist()
        return Standing(float(rankings[best]), value, boundary, start, tried)

    def _with_threshold(self, candidate: int) -> tuple[dict[str, Any], float | None]:
        """Tune a candidate's threshold. Return its values with that threshold, and the search's metric with them."""
        values = dict(self.candidates[candidate])
        folds = self.answers[candidate]
        shift = 0.0
        if self.keeps:
            if self.keeps_dev and self.search.jointly:
                folds = self._on_one_scale(folds)
            values[KEEP], shift = self._best_threshold(folds, self.keeps)
            # A run that has dev rows finds its own shift on them, from the share to keep.
            if not self.keeps_dev:
                values["boundary.shift"] = round(shift, 6)
        values["boundary.open_share"] = self.search.open_share
        score = self.scorer(folds, shift) if self.search.can_rank else None
        return values, score

    def _on_one_scale(self, folds: list[FoldAnswers]) -> list[FoldAnswers]:
        """Replace each score by the share of its place's known rows below it, so one shift keeps one share in all."""
        known_scores_by_place = []
        for _, place_folds in self.scorer.by_place(folds):
            rows = joined(place_folds)
            known_scores_by_place.append(np.sort(rows.scores[rows.labels != UNKNOWN]))
        rescaled = []
        for fold, known_scores in zip(folds, cycle(known_scores_by_place)):
            shares = known_scores.searchsorted(fold.scores) / len(known_scores)
            rescaled.append(fold._replace(scores=shares))
        return rescaled

    def _best_threshold(self, folds: list[FoldAnswers], keeps: list[float]) -> tuple[float | None, float]:
        """Return the best share of known rows to accept, and the shift that accepts that share.

        The share is None if there are too few known rows to choose one.
        """
        rows = joined(folds)
        known = rows.scores[rows.labels != UNKNOWN]
        if not self.search.can_rank or not len(known):
            return None, float(np.quantile(rows.scores[rows.labels == UNKNOWN], _ACCEPTED_WITHOUT_EVIDENCE))
        shifts = np.quantile(known, keeps, method="weibull")
        scorer = self.scorer.by("accuracy") if self.search.metric == "auroc" else self.scorer
        if not isinstance(self.branch.ranges.get(KEEP), Interval) or len(keeps) == 1:
            best = int(np.argmax([scorer(folds, shift) for shift in shifts])) if len(keeps) > 1 else 0
            return keeps[best], float(shifts[best])
        if self.settings[0].parts.detector not in _EVENLY_SCORING:
            keep = round(best_keep(scorer, self._on_one_scale(folds), keeps[0], keeps[-1]), 4)
            return keep, float(np.quantile(known, keep, method="weibull"))
        if self._has_normal_scores(scorer):
            shift = normal_shift(folds, self.search.open_share, shifts[0], shifts[-1])
        else:
            shift = best_shift(scorer, folds, shifts[0], shifts[-1], blur_of(known))
        return round(float(np.interp(shift, shifts, keeps)), 4), shift

    def _has_normal_scores(self, scorer: MeanScorer) -> bool:
        """Say whether the aim is one dataset's accuracy, with scores that are near normal, as `kernel`'s are."""
        settings = self.settings[0]
        # Out-of-scope rows that were learnt lift their like into a group of its own.
        is_plain_kernel = settings.parts.detector == "kernel" and not settings.boundary.marked_weight
        return is_plain_kernel and [place.metric for place in scorer.scorers] == ["accuracy"]
